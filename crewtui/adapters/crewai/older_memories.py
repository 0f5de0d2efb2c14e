"""In 1.6 and before, a replay's live recall leaves out what the tree's earlier runs went on to save.

Most of those stores keep no dates. So each run notes its memories, with the text of the save that made them.
"""

from __future__ import annotations

import inspect
from typing import Any

from ...capture import scopes, spans
from ...capture.kept import kept
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...wire.stamps import stamp

_NOTE = "memory"

saves = scopes.per_run(set[str])  # stamps of the texts that this run has saved, live or served


def save_passage(original: Original, storage: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
    _note(value)
    return original(storage, value, *args, **kwargs)


def save_lesson(
    original: Original, storage: Any, task_description: str, metadata: Any, datetime: str, score: Any
) -> Any:
    _note(datetime)
    return original(storage, task_description, metadata, datetime, score)


def search(original: Original, *args: Any, **kwargs: Any) -> Any:
    return _without_later_saves(original, args, kwargs, "limit")


def load_lessons(original: Original, *args: Any, **kwargs: Any) -> Any:
    return _without_later_saves(original, args, kwargs, "latest_n")


def _note(memory: Any) -> None:
    if (span := spans.current.get()) and span.kind == "memory" and "text" in span.request:
        kept(f"{_NOTE} {stamp(str(memory))} {stamp(span.request['text'])}", lambda: True)


def _without_later_saves(original: Original, args: Any, kwargs: Any, how_many: str) -> Any:
    notes = [key.split()[1:] for key in list(overrides.kept) if key.startswith(f"{_NOTE} ")]
    later = {memory for memory, _ in notes} - {memory for memory, text in notes if text in saves()}
    if not later:
        return original(*args, **kwargs)
    call = inspect.signature(original).bind(*args, **kwargs)
    call.apply_defaults()
    wanted = call.arguments[how_many]
    call.arguments[how_many] += len(notes)
    found = original(*call.args, **call.kwargs) or []
    return [each for each in found if stamp(str(_known_by(each))) not in later][:wanted]


def _known_by(found: dict[str, Any]) -> Any:
    return found.get("datetime") or found.get("content") or found.get("context")
