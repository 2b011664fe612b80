"""Read-only views of the journal, shared by the terminal, the pages and the API."""
