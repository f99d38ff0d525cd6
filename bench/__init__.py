"""Benchmarks. Every answer is checked, and everything runs through the installed command."""
