"""Checks that the work kept to the approved plan."""
