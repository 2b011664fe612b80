"""The Ray backend. Only `driver` imports Ray, and it runs in a process of its own."""
