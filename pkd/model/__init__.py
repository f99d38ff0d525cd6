"""Entities as values: their text, ids, times, lifecycles and errors. Nothing here touches a disk."""
