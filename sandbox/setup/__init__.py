"""Commands that install a project's dependencies, with a network that reaches only package mirrors."""
