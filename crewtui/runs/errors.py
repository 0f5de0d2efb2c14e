"""Errors whose message is all that a person needs to see."""


class DebuggerError(Exception):
    """A request that can't be carried out. Nothing has changed."""


class JournalError(DebuggerError):
    """The journal can't be read or written."""


class JournalFull(JournalError):
    """There is no room to write to the journal."""
