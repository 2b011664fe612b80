"""Checks that read the changed source code."""
