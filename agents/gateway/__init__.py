"""Calls to models: which ones, at what price, over which protocol, and what to do when they fail."""
