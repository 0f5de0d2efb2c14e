"""Storing runs and reading them back.

`journal` is a project's SQLite database of runs, built on `database`, `values`, `notes` and `migrations`. `writer` adds
one run to it, and `pruning` deletes old ones. `recording_writer` and `recording_reader` handle .crewrun files.
"""
