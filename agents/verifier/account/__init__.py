"""The account of a change: which of the definitions that it touches are proved to be the same."""
