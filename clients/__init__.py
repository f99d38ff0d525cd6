"""Real agent programs, run against pkd with a mock model."""
