"""Drift: telling hand edits from the tools' and git's work, alerting on them, and ending them."""
