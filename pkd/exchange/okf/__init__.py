"""Open Knowledge Format bundles: reading, checking, exporting and importing them."""
