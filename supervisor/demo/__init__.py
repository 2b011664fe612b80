"""The bundled demo: a small project, and recorded replies that refactor it."""
