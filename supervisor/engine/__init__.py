"""Driving one run, from its baseline to its branch."""
