"""What an agent is told when it connects."""

INSTRUCTIONS = """\
pkd is this project's memory: work items, decisions and their history, as Markdown in git.
1. Start with get_briefing. Search (search_entities) before you create or decide anything.
2. Take work with claim_workitem (no id: the best ready item), then read get_briefing(id).
3. Move it with transition_workitem: review, then done. Moving to backlog releases it.
4. File what you discover with create_workitem, and link_entities (blocks, parent). Use apply_batch for many.
5. Record choices with record_decision; replace one with supersede_decision. Use log_event for handovers.
Change files under context/ only through these tools. A hand edit shows in `notices`: see list_drift, and ask \
the user before you revert theirs.
An id's token (such as BoldSwiftCrow) works as the id. Errors carry a remedy: follow it.
list_gateway_tools finds the tools that are not listed."""
