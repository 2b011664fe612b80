"""Model-written checks that each goal was met. Each is a function named after its case."""
