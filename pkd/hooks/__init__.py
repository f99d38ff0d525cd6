"""What an agent is told through its client's hooks: at its start, and when it edits a file."""
