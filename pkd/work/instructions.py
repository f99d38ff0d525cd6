"""What an agent is told when it connects. Clients may show only the first line."""

INSTRUCTIONS = """\
Project memory and work tracker: get_briefing first (resume_work after lost context), then claim_workitem, \
add_comment, close_workitem. Never edit context/ by hand.
- claim_workitem (no id: the best ready item) gives its text and criteria; check_criteria ticks them.
- get_code_context gives the decisions that govern the files you will edit.
- Stopping early? add_comment with handover=true.
- search_entities before you create_workitem or record_decision.
- Plan an epic in one apply_batch: each create_workitem takes parent, blocked_by ("$0" is the first one's id) and \
acceptance_criteria.
- undo_events takes back a write. get_report sums up for people.
A hand edit shows in `notices`: ask the user before you revert theirs.
An id's token (such as BoldSwiftCrow) works as the id. Errors carry a remedy: follow it.
list_gateway_tools finds unlisted tools: call them through read_gateway_tool, or call_gateway_tool if they write."""
