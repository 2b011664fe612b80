"""Lock files: which ones a change makes stale, and how each package manager brings its own up to date."""
