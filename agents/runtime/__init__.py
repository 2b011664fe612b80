"""What the roles with a model share: the loop, its tools, and the watch on progress."""
