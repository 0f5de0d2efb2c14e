"""Exceptions as data, and back again."""

from __future__ import annotations

import traceback

from .project_files import is_project_file, project_path
from .protocol import ErrorInfo


class Refusal(Exception):
    """The crew can't run as it is written. The message explains why, so no traceback is shown."""

    def __init__(self, message: str, missing_inputs: list[str] | None = None) -> None:
        super().__init__(message)
        self.missing_inputs = missing_inputs or []


def describe_error(error: BaseException) -> ErrorInfo:
    """An exception as data, with the user's own frames only."""
    recorded: ErrorInfo | None = getattr(error, "crewtui_error", None)
    if recorded:
        return recorded
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_project_file(frame.filename)]
    described: ErrorInfo = {
        "type": type(error).__name__,
        "module": type(error).__module__,
        "message": str(error),
        "frames": [(project_path(frame.filename), frame.lineno or 0, frame.name, frame.line) for frame in frames],
    }
    # A failed model call notes where it was sent. The program's own exception keeps its text.
    address = next(filter(None, (getattr(each, "crewtui_address", None) for each in causes_of(error))), "")
    if address not in described["message"]:
        described["message"] += f" (from {address})"
    if isinstance(error, Refusal):
        described |= {"refused": True, "missing_inputs": error.missing_inputs, "frames": []}
    return described


def causes_of(error: BaseException) -> list[BaseException]:
    """The error, and then each one that lies behind it."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain


def rebuild_error(described: ErrorInfo) -> Exception:
    """An exception with a recorded one's name, module and text, which is what retry logic looks at."""
    lookalike = type(described["type"], (Exception,), {"__module__": described["module"], "crewtui_error": described})
    error: Exception = lookalike(described["message"])
    return error
