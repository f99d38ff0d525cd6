"""The write path: a view of the project, and the transaction that changes it."""
