"""What Oxherd knows about each programming language: one module for each, listed in `registry`."""
