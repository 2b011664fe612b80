"""Files that are copied into the sandbox and run by the project's own shell and Python."""
