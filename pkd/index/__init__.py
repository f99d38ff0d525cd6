"""The SQLite index, derived from the files."""
