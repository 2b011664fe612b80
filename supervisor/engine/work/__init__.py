"""From a plan to changes that are ready to merge."""
