"""A task's `output_file`: restore it when that is safe, and never lose what a person wrote in it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal

from .journal import Journal
from .keys import request_digest
from .run import Span


def file_state(span: Span, journal: Journal) -> Literal["missing", "same", "ours", "hand-edited"]:
    """What the file holds now. `ours` is some other run's output."""
    try:
        content = journal.pieces.scrub(Path(span.info["path"]).read_bytes().decode(errors="replace"))
    except OSError:
        return "missing"
    if content == span.request["content"].encode(errors="replace").decode():
        return "same"
    digest = request_digest("file", span.request | {"content": content})
    return "ours" if digest in journal.digests("file", span.name) else "hand-edited"


def back_up(span: Span, journal: Journal) -> str:
    """Copy the file beside the journal, and say where."""
    assert journal.folder
    path = Path(span.info["path"])
    copy = journal.folder / "overwritten" / f"run-{span.run.id}-{span.id}-{path.name}"
    copy.parent.mkdir(exist_ok=True)
    copy.write_bytes(path.read_bytes())
    return os.path.relpath(copy)
