"""Fitting pkd into the files of other programs: MCP clients, git and systemd."""
