"""Changing many files at once: a Migration's operations, and the upgrade of old trees."""
