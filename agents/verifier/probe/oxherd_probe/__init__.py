"""Records what pytest and unittest run.

The project's own Python runs it, so it keeps to old syntax and imports next to nothing. While a runner
is at work the environment is as the user made it, and whatever the tests themselves start is not recorded.
"""
