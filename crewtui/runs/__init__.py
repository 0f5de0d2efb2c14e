"""Runs, spans and plans as plain data, with no storage and no processes.

`run` is what happened and `plan` is what was asked for. `hashing` makes the keys that replay matches on.
"""
