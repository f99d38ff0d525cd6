"""A page is a function from a visit to the values for the template of its name."""
