"""Memory and knowledge as spans. Each is recorded whole, since a run changes the store that its replay would read."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ...capture import spans
from ...capture.fingerprint import fingerprint
from ...capture.patching import Original, wrap_method
from ...wire.payloads import MemoryRequest
from ...wire.protocol import Json
from .models import INJECTED_DATE
from .scope import as_data, directly_in, here

_EARLY_STORES = {"short": "_short_term_memory", "long": "_long_term_memory", "external": "_external_memory"}
_unindexed: dict[int, Callable[[], object]] = {}  # by the id of a Knowledge whose sources have yet to be embedded


def recall(original: Original, memory: Any, query: str, *args: Any, **kwargs: Any) -> Any:
    if directly_in("memory"):
        return original(memory, query, *args, **kwargs)
    from crewai.memory.types import MemoryMatch

    def piece(match: Any) -> Json:
        native = match.model_dump(mode="json", exclude={"record": {"embedding"}})
        return {"task": match.record.scope, "text": match.record.content, "native": native}

    def match(piece: Json) -> Any:
        native = piece.get("native") or {"score": 1.0, "record": {}}
        return MemoryMatch.model_validate(native | {"record": native["record"] | {"content": piece["text"]}})

    request: MemoryRequest = {"query": query, "options": as_data([args, kwargs])}
    return _looked_up("recall", request, lambda: original(memory, query, *args, **kwargs), piece, match)


def remember(original: Original, memory: Any, content: str, *args: Any, **kwargs: Any) -> Any:
    from crewai.memory.types import MemoryRecord

    return _saved(content, lambda: original(memory, content, *args, **kwargs), MemoryRecord(content=content))


def remember_many(original: Original, memory: Any, contents: list[str], *args: Any, **kwargs: Any) -> Any:
    def save() -> Any:
        records = original(memory, contents, *args, **kwargs)
        memory.drain_writes()  # it saves in the background, and those calls belong inside the span
        return records

    return _saved("\n".join(contents), save, [])


def recall_as_text(original: Original, memory: Any, task: Any, context: str) -> str:
    """In early versions, memory is several stores that are read together."""
    if not _has_stores(memory):
        return str(original(memory, task, context))
    span = spans.OpenSpan(
        "memory", "recall", _early_request(task, context), format_1={"volatile": list(here().flow_ids)}
    )
    return _joined(span.run(lambda _request: _one_piece(original(memory, task, context))))


async def arecall_as_text(original: Original, memory: Any, task: Any, context: str) -> str:
    if not _has_stores(memory):
        return str(await original(memory, task, context))

    async def work(_request: Json) -> list[Json]:
        return _one_piece(await original(memory, task, context))

    span = spans.AsyncOpenSpan(
        "memory", "recall", _early_request(task, context), format_1={"volatile": list(here().flow_ids)}
    )
    return _joined(await span.run_async(work))


def save_to_store(original: Original, executor: Any, output: Any) -> None:
    kind = original.__name__.split("_")[2]
    if getattr(executor.crew, _EARLY_STORES[kind], None):
        _saved(output.text, lambda: original(executor, output), None, f"save {kind}")
    else:
        original(executor, output)


def build_embedder(original: Original, *args: Any, **kwargs: Any) -> Any:
    """Early versions try out the embedder as a crew is made: a request that nobody asked for, in a replay too."""

    def embed(original: Original, embedder: Any, *args: Any, **kwargs: Any) -> Any:
        is_trial = _caller() == "crewai.memory.storage.rag_storage"
        return None if is_trial else original(embedder, *args, **kwargs)

    embedder = original(*args, **kwargs)
    wrap_method(type(embedder), "__call__", embed)
    return embedder


def add_sources(original: Original, knowledge: Any) -> None:
    """CrewAI embeds a crew's knowledge as the crew is made. That waits for the first query that is live."""
    if _caller().startswith("crewai."):
        _unindexed[id(knowledge)] = lambda: original(knowledge)
    else:
        original(knowledge)


def query_knowledge(original: Original, knowledge: Any, query: list[str], *args: Any, **kwargs: Any) -> Any:
    def look_up() -> Any:
        _index(knowledge)
        return original(knowledge, query, *args, **kwargs)

    request = _knowledge_request(knowledge, query, [args, kwargs])
    return _looked_up("knowledge", request, look_up, _knowledge_piece, _search_result)


async def aquery_knowledge(original: Original, knowledge: Any, query: list[str], *args: Any, **kwargs: Any) -> Any:
    async def work(_request: Json) -> list[Json]:
        _index(knowledge)
        return [_knowledge_piece(found) for found in await original(knowledge, query, *args, **kwargs)]

    span = spans.AsyncOpenSpan("memory", "knowledge", _knowledge_request(knowledge, query, [args, kwargs]))
    return [_search_result(piece) for piece in await span.run_async(work) or []]


def _looked_up(
    name: str,
    request: MemoryRequest,
    look_up: Callable[[], Any],
    piece: Callable[[Any], Json],
    item: Callable[[Json], Any],
) -> Any:
    span = spans.OpenSpan("memory", name, request, format_1={"volatile": list(here().flow_ids)})
    return [item(each) for each in span.run(lambda _request: [piece(found) for found in look_up()]) or []]


def _saved(text: str, save: Callable[[], Any], when_served: Any, name: str = "save") -> Any:
    if directly_in("memory") or not text:
        return save()
    returned = [when_served]
    run = here().task
    span = spans.OpenSpan(
        "memory",
        name,
        {"task": run.span.name if run else "", "text": text},
        format_1={"volatile": list(here().flow_ids)},
    )
    span.run(lambda _request: returned.append(save()))
    return returned[-1]


def _has_stores(memory: Any) -> bool:
    return any(getattr(memory, key, None) for key in ("stm", "ltm", "em", "exm"))


def _early_request(task: Any, context: str) -> MemoryRequest:
    return {"query": f"{INJECTED_DATE.sub('', task.description)} {context}".strip()}


def _one_piece(text: str) -> list[Json]:
    return [{"task": "earlier tasks", "text": text}] if text else []


def _joined(pieces: list[Json] | None) -> str:
    return "\n".join(piece["text"] for piece in pieces or [])


def _caller() -> str:
    """The module that called the wrapped function: past this frame, the wrapper's and `patching`'s."""
    return str(sys._getframe(3).f_globals.get("__name__"))


def _index(knowledge: Any) -> None:
    if add := _unindexed.get(id(knowledge)):
        add()
        _unindexed.pop(id(knowledge), None)


def _knowledge_request(knowledge: Any, query: list[str], options: Any) -> MemoryRequest:
    """The sources' text is part of it, so that editing a knowledge file means a fresh look-up."""
    contents = [getattr(source, "content", None) for source in knowledge.sources]
    texts = [str(list(each.values()) if isinstance(each, dict) else each) for each in contents]  # keys are paths
    sources = fingerprint(*map(type, knowledge.sources), *texts)
    return {"query": "\n".join(query), "options": as_data(options), "sources": sources}


def _knowledge_piece(found: Json) -> Json:
    return {"task": "knowledge", "text": str(found.get("content") or ""), "native": as_data(found)}


def _search_result(piece: Json) -> Json:
    return {**piece.get("native", {}), "content": piece["text"]}
