"""The commands with which other trackers give their data. pkd names them, and never runs one."""

_GITHUB_FIELDS = "number,title,body,url,state,stateReason,createdAt,updatedAt,closedAt,author,assignees,labels"

FROM_BEADS = "bd export --include-memories | pkd import beads -"
FROM_GITHUB = f"gh issue list --state all --limit 100000 --json {_GITHUB_FIELDS},milestone,comments | pkd import github"
