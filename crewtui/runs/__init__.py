"""Runs, spans and plans as plain data, and the few helpers that every layer above needs."""
