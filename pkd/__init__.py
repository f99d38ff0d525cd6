"""pkd: one trustworthy project memory for coding agents and their people."""

__version__ = "0.2.0"
