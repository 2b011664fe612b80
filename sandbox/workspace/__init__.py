"""Folders that hold a tree's files for a command. Nothing found in one is trusted, followed or run."""
