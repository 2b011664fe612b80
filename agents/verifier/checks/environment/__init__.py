"""Checks that the commands ran on the change itself, and not on an old build or old dependencies."""
