"""From a goal to an approved plan."""
