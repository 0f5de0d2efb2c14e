"""Launching a runtime, and everything decided about it: stepping, breakpoints, edits, replay and the journal."""
