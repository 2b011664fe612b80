"""The tools that models are offered."""
