"""What an agent is told when it connects. Clients may show only the first line."""

INSTRUCTIONS = """\
Project memory and work tracker: start with get_briefing, or resume_work if you lost your context.
- claim_workitem (no id: the best ready item) gives its text and criteria.
- check_criteria ticks them; close_workitem closes from any open state.
- get_code_context gives the decisions that govern the files you will edit.
- add_comment notes findings. Stopping early? Add one with handover=true.
- search_entities before you create_workitem or record_decision.
- Plan an epic in one apply_batch: each create_workitem takes parent, blocked_by ("$0" is the first one's id) and \
acceptance_criteria.
- undo_events takes back a write. get_report sums up for people.
Change context/ only through these tools. A hand edit shows in `notices`: ask the user before you revert theirs.
An id's token (such as BoldSwiftCrow) works as the id. Errors carry a remedy: follow it.
list_gateway_tools finds the tools that are not listed."""
