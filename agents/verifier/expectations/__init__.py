"""Reads what tests expect, whatever their language and style.

`terms` turns a syntax tree into a few kinds of term. `reader` starts a `walk` through each test, which follows its
`variables`, `control_flow` and `calls` to `values`. `assertions` says what each assertion demands of those.
"""
