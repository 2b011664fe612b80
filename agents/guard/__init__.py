"""What must not reach a model, a log or a commit, and which commands must not run unasked."""
