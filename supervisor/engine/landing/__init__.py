"""From ready changes to a verdict and a branch."""
