"""The kinds that the tools of other kinds refer to."""

WORK_ITEM = "WorkItem"
