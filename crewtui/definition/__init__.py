"""The definition of a crew: its data models, their rules, and reading them from files with line numbers.

`crew_source` reads the files as plain data, `loader` builds the objects of `models`, and `check` reports problems.
"""
