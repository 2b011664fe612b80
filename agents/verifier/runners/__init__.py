"""How Oxherd gets a result for each test out of each test runner: one module for each, listed in `registry`."""
