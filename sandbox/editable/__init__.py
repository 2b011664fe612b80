"""Editable installs of the project, which follow a change to its layout without being installed again."""
