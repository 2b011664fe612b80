"""The coder: one subtask, in a workspace of its own."""
