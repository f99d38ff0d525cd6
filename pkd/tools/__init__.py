"""The tools, one module a domain."""
