"""The journal: events, and the task state derived from them."""
