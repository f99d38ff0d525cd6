"""What may change and how: plain functions from entities to a change set."""
