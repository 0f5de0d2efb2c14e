"""Debugging a run: stepping, breakpoints, edits and samples.

Front ends use only `workspace`, `session`, `state`, `sampling`, `breakpoints`, `edit_forms` and `check`.
They read a frozen `State`, and send commands to a `Session`.
"""
