"""Real refactors of real packages, judged by checks that no model is shown."""
