"""The planner: reads the repository and submits a plan."""
