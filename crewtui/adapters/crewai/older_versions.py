"""All that only older versions of CrewAI need. Each piece says which versions it is for."""

from __future__ import annotations

import sys
from concurrent.futures import Future
from typing import Any

from ...capture.patching import Original, find, wrap_method
from ...wire.payloads import MemoryRequest
from ...wire.protocol import Json, SpanInfo
from ...wire.stamps import stamp
from . import memory_spans, older_memories
from .models_format_1 import INJECTED_DATE

EVENT_BUS = "crewai.utilities.events.crewai_event_bus:CrewAIEventsBus"  # where it was up to 0.175
KNOWLEDGE_TEXT = "context"  # up to 0.186, the key of a search result's text


def settle_future(original: Original, task: Any, agent: Any, context: Any, tools: Any, future: Future[Any]) -> None:
    """In 1.6 and before, a crew waits for ever on an async task that has failed."""
    try:
        original(task, agent, context, tools, future)
    except Exception as error:
        future.set_exception(error)


def skip_waiting_for_the_tree() -> None:
    """In 1.6, each task waits five seconds for a tree that only `verbose` draws, and the run's end waits for that."""
    listener = find("crewai.events.event_listener:event_listener")
    if drawn := getattr(listener, "_crew_tree_lock", None):

        def wait_for(predicate: Any, timeout: float | None = None) -> Any:
            return type(drawn).wait_for(drawn, predicate, timeout if listener.formatter.verbose else 0)

        drawn.wait_for = wait_for


def restore_module_names() -> None:
    """1.14 copies one module's globals into several others, its name included. Callers are known by those names."""
    for name in ("crewai.agent.core", "crewai.crew", "crewai.task", "crewai.flow.flow"):
        if module := sys.modules.get(name):
            module.__name__ = name


# In 1.6 and before, memory is several stores. They are read together, and written one by one.


def recall(original: Original, memory: Any, task: Any, context: str) -> str:
    if not _has_stores(memory):
        return str(original(memory, task, context))
    request, info = _recall_request(task, context)
    return _joined(memory_spans.look_up("recall", request, lambda: _passages(original(memory, task, context)), info))


async def arecall(original: Original, memory: Any, task: Any, context: str) -> str:
    if not _has_stores(memory):
        return str(await original(memory, task, context))

    async def find() -> list[Json]:
        return _passages(await original(memory, task, context))

    request, info = _recall_request(task, context)
    return _joined(await memory_spans.alook_up("recall", request, find, info))


def save(original: Original, executor: Any, output: Any) -> None:
    store = original.__name__.removeprefix("_create")  # such as _short_term_memory
    if getattr(executor.crew, store, None):
        older_memories.saves().add(stamp(output.text))
        memory_spans.save(f"save {store.split('_')[1]}", output.text, lambda: original(executor, output))
    else:
        original(executor, output)


def build_embedder(original: Original, *args: Any, **kwargs: Any) -> Any:
    """In 0.203 and 1.6, making a crew sends a trial request to its embedder. That would happen in each replay too."""

    def embed(original: Original, embedder: Any, *args: Any, **kwargs: Any) -> Any:
        is_trial = memory_spans.calling_module() == "crewai.memory.storage.rag_storage"
        return None if is_trial else original(embedder, *args, **kwargs)

    embedder = original(*args, **kwargs)
    wrap_method(type(embedder), "__call__", embed)
    return embedder


def _has_stores(memory: Any) -> bool:
    return any(getattr(memory, key, None) for key in ("stm", "ltm", "em", "exm"))


def _recall_request(task: Any, context: str) -> tuple[MemoryRequest, SpanInfo]:
    undated = f"{INJECTED_DATE.sub('', task.description)} {context}".strip()
    return {"query": f"{task.description} {context}".strip()}, {"format_1": {"request": {"query": undated}}}


def _passages(text: str) -> list[Json]:
    return [{"task": "earlier tasks", "text": text}] if text else []


def _joined(passages: list[Json]) -> str:
    return "\n".join(passage["text"] for passage in passages)
