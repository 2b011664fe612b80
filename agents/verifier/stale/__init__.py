"""Finds what still points at the files and names that a change moved or removed."""
