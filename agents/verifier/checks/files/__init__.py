"""Checks on files of any kind: their names, types and secrets."""
