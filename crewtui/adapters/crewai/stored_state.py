"""What CrewAI stores between runs: a persisted Flow's state, checkpoints and artifacts.

A replay reads each as the run first found it, and doesn't store finished work again. The wrappers keep CrewAI's own
parameter names, since it passes some by keyword.
"""

from __future__ import annotations

import base64
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...capture import scopes
from ...capture.boundary import unwatched
from ...capture.context import carried, setting
from ...capture.patching import Original
from ...wire.protocol import Json
from .scope import as_data
from .state_spans import Slots, arecorded, digest, recorded

_NOT_STORED = "not-stored"  # where a checkpoint or an artifact is said to be when a sample has skipped its save

_flows, _paused_flows, _artifacts = Slots("flow state"), Slots("paused flow"), Slots("artifact")
_artifact_versions = scopes.per_run(Counter[str])
_trigger: Any = carried("checkpoint trigger", None)


def set_up(original: Original, *args: Any, **kwargs: Any) -> Any:
    """Opening a store creates its tables if they are missing. That is no write to ask the user about."""
    with unwatched():
        return original(*args, **kwargs)


# Persisted Flows


def load_flow(original: Original, store: Any, flow_uuid: str, *args: Any, **kwargs: Any) -> Any:
    def load() -> Any:
        return original(store, flow_uuid, *args, **kwargs)

    return _flows.load(_slot(store, flow_uuid), {"id": flow_uuid}, load)


def save_flow(original: Original, store: Any, flow_uuid: str, method_name: str, state_data: Any, **kwargs: Any) -> Any:
    def save() -> Any:
        return original(store, flow_uuid, method_name, state_data, **kwargs)

    state = _state_as_data(state_data)
    return _flows.save(_slot(store, flow_uuid), state, {"id": flow_uuid, "method": method_name, "state": state}, save)


def load_paused_flow(original: Original, store: Any, flow_uuid: str) -> Any:
    from crewai.flow.async_feedback.types import PendingFeedbackContext

    return _paused_flows.load(
        _slot(store, flow_uuid),
        {"id": flow_uuid},
        lambda: original(store, flow_uuid),
        write=lambda found: found and as_data([found[0], found[1].to_dict()]),
        read=lambda found: found and (as_data(found[0]), PendingFeedbackContext.from_dict(as_data(found[1]))),
    )


def save_paused_flow(original: Original, store: Any, flow_uuid: str, context: Any, state_data: Any) -> Any:
    """The context also holds the time and ids for tracing, which differ in each run, so the request leaves it out."""
    state, question = _state_as_data(state_data), as_data(context.to_dict())
    data = {"id": flow_uuid, "method": context.method_name, "output": question.get("method_output"), "state": state}
    return _paused_flows.save(
        _slot(store, flow_uuid), [state, question], data, lambda: original(store, flow_uuid, context, state_data)
    )


def clear_paused_flow(original: Original, store: Any, flow_uuid: str) -> Any:
    return _paused_flows.save(_slot(store, flow_uuid), None, {"id": flow_uuid}, lambda: original(store, flow_uuid))


def _slot(store: Any, flow_id: str) -> str:
    """Two objects may stand for one database."""
    return f"{type(store).__name__} {getattr(store, 'db_path', '')} {flow_id}"


def _state_as_data(state: Any) -> Any:
    """A Flow's state as JSON data.

    Pydantic's JSON mode is avoided, since it orders a set differently in each process.
    """
    return as_data(state.model_dump() if hasattr(state, "model_dump") else state)


# Checkpoints


def note_trigger(original: Original, state: Any, config: Any, event: Any = None, *args: Any, **kwargs: Any) -> Any:
    with setting(_trigger, event):
        return original(state, config, event, *args, **kwargs)


def save_checkpoint(original: Original, store: Any, data: str, location: str, *args: Any, **kwargs: Any) -> str:
    def save() -> Any:
        return original(store, data, location, *args, **kwargs)

    return recorded("save", "checkpoint", _checkpoint_request(data, location, kwargs), save) or _nowhere(location)


async def asave_checkpoint(original: Original, store: Any, data: str, location: str, *args: Any, **kwargs: Any) -> str:
    def save() -> Any:
        return original(store, data, location, *args, **kwargs)

    request = _checkpoint_request(data, location, kwargs)
    return await arecorded("save", "checkpoint", request, save) or _nowhere(location)


def prune_checkpoints(original: Original, store: Any, location: str, max_keep: int, **kwargs: Any) -> int:
    request = {"location": location, "keep": max_keep, "after": _describe_trigger()}
    return recorded("save", "checkpoint", request, lambda: original(store, location, max_keep, **kwargs)) or 0


def load_checkpoint(original: Original, store: Any, location: str) -> Any:
    return recorded("load", "checkpoint", {"location": location}, lambda: original(store, location))


async def aload_checkpoint(original: Original, store: Any, location: str) -> Any:
    return await arecorded("load", "checkpoint", {"location": location}, lambda: original(store, location))


def _checkpoint_request(data: str, location: str, options: Json) -> Json:
    """A checkpoint is full of new ids, so it is known by the work that it holds.

    One that an event triggers is taken on another thread, and may hold later work too. It is known by that event.
    """
    work = _describe_trigger() or digest(list(_progress(json.loads(data).get("entities"))))
    return {"location": location, "branch": options.get("branch"), "work": work}


def _describe_trigger() -> str | None:
    if (event := _trigger.get()) is None:
        return None
    output = getattr(event, "output", None) or getattr(event, "result", None)
    return f"{event.type} {digest([getattr(event, 'method_name', None), getattr(output, 'raw', output)])}"


def _progress(saved: Any) -> Iterator[Any]:
    """The outputs of tasks and the states of Flows in a checkpoint."""
    for key, value in saved.items() if isinstance(saved, dict) else enumerate(saved or ()):
        if key in ("raw", "checkpoint_state"):
            yield value
        elif isinstance(value, (dict, list)):
            yield from _progress(value)


def _nowhere(location: str) -> str:
    return f"{location}#{_NOT_STORED}"  # the form from which both of CrewAI's stores can take an id


# Artifacts


def save_artifact(
    original: Original,
    store: Any,
    artifact_id: str,
    execution_id: str,
    artifact: Any,
    data: bytes,
    extension: str,
    content_type: str,
) -> Any:
    from crewai.artifacts import SavedArtifact

    slot, content = f"{execution_id} {artifact.identifier}", _encoded(data)
    _artifact_versions()[slot] += 1
    version = _artifact_versions()[slot]
    unsaved = {"id": artifact_id, "version": version, "content_type": content_type, "size": len(data)}
    return _artifacts.save(
        f"{slot} {version}",
        content,
        {"artifact": artifact, "content": digest(content)},
        lambda: original(store, artifact_id, execution_id, artifact, data, extension, content_type),
        read=lambda saved: SavedArtifact(**saved or artifact.model_dump() | unsaved | {"url": _NOT_STORED}),
    )


def load_artifact(original: Original, store: Any, execution_id: str, identifier: str, version: Any = None) -> Any:
    slot = f"{execution_id} {identifier}"
    return _artifacts.load(
        f"{slot} {version or _artifact_versions()[slot]}",
        {"identifier": identifier, "version": version},
        lambda: original(store, execution_id, identifier, version),
        write=_encoded,
        read=base64.b64decode,
    )


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
