"""The supervisor, its actors and their transports."""
