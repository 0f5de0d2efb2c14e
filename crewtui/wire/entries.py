"""How one request, job or cell can be run again without the server that ran it."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

How = Literal["function", "class", "widgets", "cell", "none"]


class _Details(TypedDict, total=False):
    module: str  # the name under which `file` was imported
    # A function's parameters, a class's inputs, a page's widgets, or the variables that a cell read.
    # `capture.entry.data` says how the values are written.
    arguments: dict[str, Any]
    context: dict[str, Any]  # what else the code read: its closure, its class's settings, or the page's session
    app: tuple[str, str, str]  # the file, module and function that made the web app
    argv: list[str]  # for a file that was run as a script
    request: dict[str, Any]  # the web request, or a page's address
    changed: list[str]  # arguments that the function had changed before they could be recorded
    cell: dict[str, str]  # its id and its text. They only find the cell in the notebook, and are never run
    advice: str  # for `none`: what would make the next run replayable


class Entry(_Details):
    how: How
    file: str  # inside the project, with forward slashes. Empty if no file of the project was involved
    name: str  # of the function or the class; otherwise what people would call it, such as "cell 3"
