"""Pure functions of recorded runs: diffs, findings, totals, reports, and tracing a text to its source.

They work the same for both engines, and the screen and the commands share them.
"""
