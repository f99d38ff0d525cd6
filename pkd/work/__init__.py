"""Work items: the backlog, what is ready, claims and briefings."""
