"""Ignored builds that tests load, such as `dist/` or a compiled extension, once their sources have changed."""
