"""Files that are copied into the sandbox, and run there by the project's own tools."""
