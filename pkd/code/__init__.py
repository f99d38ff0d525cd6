"""What the project remembers about its code: the decisions that govern a file, and the work that made it."""
