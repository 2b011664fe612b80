"""A result as its reviewers need it: in groups of like edits, or as SARIF."""
