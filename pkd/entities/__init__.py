"""The tools that work on entities of any kind."""
