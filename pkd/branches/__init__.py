"""What the repository's other worktrees, branches and machines have to tell."""
