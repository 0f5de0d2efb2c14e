"""Runs, spans and plans as plain data. Nothing here reads a file or starts a process."""
