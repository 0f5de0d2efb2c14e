"""Queries of a crew's or an agent's knowledge. A recorded answer holds for as long as the sources are unchanged."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...capture.boundary import note_read, unwatched
from ...capture.fingerprint import fingerprint
from ...capture.patching import Original
from ...wire.payloads import MemoryRequest
from ...wire.project_files import project_path
from ...wire.protocol import Json, SpanInfo, Stamps
from ...wire.stamps import path_stamp
from . import memory_spans, older_versions
from .scope import as_data
from .state_spans import digest

_FILLED_BY_INDEXING = ("chunks", "chunk_embeddings", "storage")
_unindexed: dict[int, Callable[[], object]] = {}  # by the id of a Knowledge whose sources have yet to be embedded


def add_sources(original: Original, knowledge: Any) -> None:
    """CrewAI embeds a crew's knowledge as the crew is made. Here that waits for the first query that is live."""
    if memory_spans.calling_module().startswith("crewai."):
        _unindexed[id(knowledge)] = lambda: original(knowledge)
    else:
        original(knowledge)


def reset(original: Original, knowledge: Any) -> None:
    """It also removes the sources that CrewAI would have embedded by now."""
    _unindexed.pop(id(knowledge), None)
    with unwatched():
        original(knowledge)


def query(original: Original, knowledge: Any, query: list[str], *args: Any, **kwargs: Any) -> Any:
    def find() -> list[Json]:
        _index(knowledge)
        return [_passage(found) for found in original(knowledge, query, *args, **kwargs)]

    found = memory_spans.look_up("knowledge", _request(knowledge, query, [args, kwargs]), find, _info(knowledge))
    return [_search_result(passage) for passage in found]


async def aquery(original: Original, knowledge: Any, query: list[str], *args: Any, **kwargs: Any) -> Any:
    async def find() -> list[Json]:
        _index(knowledge)
        return [_passage(found) for found in await original(knowledge, query, *args, **kwargs)]

    found = await memory_spans.alook_up("knowledge", _request(knowledge, query, [args, kwargs]), find, _info(knowledge))
    return [_search_result(passage) for passage in found]


def _index(knowledge: Any) -> None:
    """If it fails, the query still runs on whatever the store holds, as it does for a crew without the debugger."""
    if add := _unindexed.get(id(knowledge)):
        try:
            add()
        except Exception as error:
            memory_spans.report_failure(error)
        else:
            _unindexed.pop(id(knowledge), None)


def _request(knowledge: Any, query: list[str], options: Any) -> MemoryRequest:
    """The sources' text is part of it, so that editing a knowledge file means a fresh look-up."""
    contents = [getattr(source, "content", None) for source in knowledge.sources]
    texts = [str(list(each.values()) if isinstance(each, dict) else each) for each in contents]  # keys are paths
    sources = fingerprint(*map(type, knowledge.sources), *texts)
    return {"query": "\n".join(query), "options": as_data(options), "sources": sources}


def _info(knowledge: Any) -> SpanInfo:
    """What else shapes the answer: the sources' settings, and the files of a source that reads them only when added."""
    settings = [value for source in knowledge.sources for value in _settings(source)]
    paths = [path for value in settings if (path := _file_named_by(value))]
    with unwatched():
        files: Stamps = {f"file:{project_path(str(path))}": path_stamp("file", path) for path in paths}
    for name, taken in files.items():
        note_read(name, lambda taken=taken: taken)  # type: ignore[misc]  # a tool that queries depends on them too
    plain = [value for value in settings if not (isinstance(value, Path) or _file_named_by(value))]
    return {"stamps": files | {"code:": digest([plain, _embedder(knowledge)])}}


def _settings(source: Any) -> Iterator[Any]:
    for name, held in vars(source).items():
        if name != "content" and name not in _FILLED_BY_INDEXING and name in source.model_fields_set:
            values = held if isinstance(held, (list, tuple)) else [held]
            yield from (value for value in values if isinstance(value, (str, int, float, Path)))


def _file_named_by(value: Any) -> Path | None:
    """CrewAI looks for a name that is given as text in the project's knowledge folder."""
    places = [Path("knowledge", value), Path(value)] if isinstance(value, (str, Path)) else []
    with unwatched():
        return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113  # it never raises


def _embedder(knowledge: Any) -> Any:
    """The embedder's provider and model. Its key and address are left out, since they may differ in a replay."""
    spec = getattr(knowledge.storage, "embedder", None)
    if not isinstance(spec, dict):
        return None
    return [spec.get("provider"), *((spec.get("config") or {}).get(key) for key in ("model", "model_name"))]


def _passage(found: Json) -> Json:
    text = found.get("content") or found.get(older_versions.KNOWLEDGE_TEXT) or ""
    return {"task": "knowledge", "text": str(text), "native": as_data(found)}


def _search_result(passage: Json) -> Json:
    """A passage that a person typed has no `native` to say which key this version reads, so it gets both."""
    native, keys = passage.get("native", {}), ("content", older_versions.KNOWLEDGE_TEXT)
    return {**native, **{key: passage["text"] for key in keys if key in native or not native}}
