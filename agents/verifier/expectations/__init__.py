"""Reads what tests expect, whatever their language and style.

`terms` turns a syntax tree into a few kinds of term. `reader` steps through each test, following its variables,
tables and helpers to `values`, and `assertions` says what each assertion demands of those.
"""
