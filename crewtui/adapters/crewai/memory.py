"""CrewAI's memory: recalling, saving, and the methods that look through the store or change it."""

from __future__ import annotations

import time
import typing
from collections.abc import Callable
from datetime import timezone
from typing import Any

from ...capture import scopes
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...wire.payloads import MemoryRequest
from ...wire.protocol import Json
from . import memory_spans
from .scope import as_data, directly_in
from .state_spans import How, recorded

BROWSING = ("list_scopes", "list_records", "list_categories", "info", "tree")

_saves = scopes.per_run(list[tuple[float, str]])  # this run's, live or served: when, and what


def recall(original: Original, memory: Any, query: str, *args: Any, **kwargs: Any) -> Any:
    if directly_in("memory"):
        return original(memory, query, *args, **kwargs)

    live: list[Any] = []

    def find() -> list[Json]:
        live[:] = (match for match in original(memory, query, *args, **kwargs) if _is_known_by_now(match.record))
        return [_passage(match) for match in live]

    request: MemoryRequest = {"query": query, "options": as_data([args, kwargs])}
    found = memory_spans.look_up("recall", request, find, {})
    return live if overrides.recording else [_match(passage) for passage in found]


def remember(original: Original, memory: Any, content: str, *args: Any, **kwargs: Any) -> Any:
    from crewai.memory.types import MemoryRecord

    def store() -> Any:
        return original(memory, content, *args, **kwargs)

    return _save(content, store, MemoryRecord(content=content))


def remember_many(original: Original, memory: Any, contents: list[str], *args: Any, **kwargs: Any) -> Any:
    def store() -> Any:
        records = original(memory, contents, *args, **kwargs)
        if not overrides.recording:
            memory.drain_writes()  # it saves in the background, and those calls belong inside the span
        return records

    return _save("\n".join(contents), store, [])


def note_failure(original: Original, *args: Any, **kwargs: Any) -> Any:
    """An error in a background save reaches nobody."""
    try:
        return original(*args, **kwargs)
    except Exception as error:
        memory_spans.report_failure(error)
        raise


def browse(original: Original, memory: Any, *args: Any, **kwargs: Any) -> Any:
    return _as_state("load", original, memory, args, kwargs)


def change(original: Original, memory: Any, *args: Any, **kwargs: Any) -> Any:
    return _as_state("save", original, memory, args, kwargs)


def _save(text: str, store: Callable[[], Any], when_served: Any) -> Any:
    if overrides.memory_as_of:
        _saves().append((time.time(), text))
    return memory_spans.save("save", text, store, when_served)


def _is_known_by_now(record: Any) -> bool:
    """A replay must not recall what an earlier run went on to save, such as the answer that is being redone."""
    if not overrides.memory_as_of:
        return True
    created = record.created_at.replace(tzinfo=record.created_at.tzinfo or timezone.utc).timestamp()
    return created <= overrides.memory_as_of or any(created >= at or record.content in text for at, text in _saves())


def _as_state(how: How, original: Original, memory: Any, args: Any, kwargs: Json) -> Any:
    from pydantic import TypeAdapter

    returned = TypeAdapter(typing.get_type_hints(original).get("return", Any))
    return recorded(
        how,
        "memory",
        {"method": original.__name__, "scope": getattr(memory, "root_scope", None), "arguments": [args, kwargs]},
        lambda: original(memory, *args, **kwargs),
        read=lambda result: None if result is None else returned.validate_python(result),
    )


def _passage(match: Any) -> Json:
    native = match.model_dump(mode="json", exclude={"record": {"embedding"}})
    return {"task": match.record.scope, "text": match.record.content, "native": native}


def _match(passage: Json) -> Any:
    """A passage that a person typed has no `native`."""
    from crewai.memory.types import MemoryMatch

    native = passage.get("native") or {"score": 1.0, "record": {}}
    return MemoryMatch.model_validate(native | {"record": native["record"] | {"content": passage["text"]}})
