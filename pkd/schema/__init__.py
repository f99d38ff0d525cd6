"""What each kind is: composing schema sources, the catalog of contracts, and validation."""
