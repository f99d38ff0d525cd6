"""Knowledge in and out of a project."""
