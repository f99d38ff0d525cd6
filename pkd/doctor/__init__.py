"""Doctor and the release gate."""
