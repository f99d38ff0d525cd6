"""Links between commits and entities, derived from git's history."""
