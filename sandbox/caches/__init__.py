"""Build caches that last across commands and runs, and that no change under test can write."""
