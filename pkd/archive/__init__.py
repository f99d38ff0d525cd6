"""The archive: what is due, packing it, and getting it back."""
