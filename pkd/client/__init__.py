"""Finding and talking to a daemon. Standard library only, because every agent and command starts here."""
