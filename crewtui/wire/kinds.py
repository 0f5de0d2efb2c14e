"""What each kind of span is like. Code asks this table, and doesn't list kinds of its own."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import payloads


class Kind(NamedTuple):
    request: Any  # the type of its request
    result: Any  # the type of its result
    text: tuple[str, ...] = ()  # the fields of its request that a person reads as its input
    container: bool = False  # it holds the real steps, and always runs
    frame: bool = False  # stepping looks through it, so that `next` goes from task to task across crews
    served: bool = False  # a replay can give it a recorded result in place of running it
    sealed: bool = False  # it is recorded whole, so the requests and file changes inside it are no spans
    quiet: bool = False  # plumbing: steps pass over it, and lists leave it out unless it matters
    has_agent_loop: bool = False  # an agent works inside it, calling its model and its tools in turn
    called_by_model: bool = False  # it answers a model's tool call. Those of one reply run side by side
    looks_up: bool = False  # it may read the world, so a failure is tried again and a write can outdate it
    may_write: bool = False  # it may change the world, so it must not be repeated unasked
    local: bool = False  # it touches only this machine's files, so it may run under --offline
    choice: str = ""  # the field of its request that names it; its place stays the same when that changes
    editable: tuple[str, ...] = ()  # the fields of its request that a person may change
    answerable: bool = False  # a person may supply its result


KINDS: dict[str, Kind] = {
    "flow": Kind(payloads.FlowRequest, Any, container=True, frame=True),
    "crew": Kind(payloads.CrewRequest, payloads.CrewResult, ("inputs",), container=True, frame=True),
    "task": Kind(
        payloads.TaskRequest,
        payloads.TaskResult,
        ("description", "expected_output", "context"),
        container=True,
        has_agent_loop=True,
        editable=("context",),
    ),
    "delegation": Kind(
        payloads.DelegationRequest,
        str,
        ("task", "context"),
        container=True,
        has_agent_loop=True,
        called_by_model=True,
        choice="coworker",
        editable=("coworker", "task", "context"),
        answerable=True,
    ),
    # A model's parameters can't be edited, since an edited endpoint would carry the user's key elsewhere.
    "model": Kind(
        payloads.ModelRequest,
        payloads.ModelResult,
        ("messages",),
        served=True,
        sealed=True,
        choice="model",
        editable=("messages", "model"),
        answerable=True,
    ),
    "tool": Kind(
        payloads.ToolRequest,
        str,
        ("arguments",),
        served=True,
        called_by_model=True,
        looks_up=True,
        may_write=True,
        editable=("arguments",),
        answerable=True,
    ),
    "human": Kind(payloads.HumanRequest, str, ("shown", "prompt"), served=True, sealed=True, answerable=True),
    "memory": Kind(
        payloads.MemoryRequest, list[payloads.Passage] | None, served=True, sealed=True, looks_up=True, answerable=True
    ),
    "file": Kind(payloads.FileRequest, None, ("content",), served=True, sealed=True, local=True),
    "callback": Kind(payloads.CallbackRequest, None, ("output",)),
    "condition": Kind(payloads.ConditionRequest, bool, ("output",), answerable=True),
    "guardrail": Kind(payloads.GuardrailRequest, payloads.GuardrailResult, ("output",), answerable=True),
    # For these three, a result of None in place of a real one means: do nothing, and report success.
    "request": Kind(
        payloads.OutsideRequest,
        payloads.OutsideResult | None,
        ("action", "body"),
        served=True,
        sealed=True,
        quiet=True,
        looks_up=True,
        may_write=True,
    ),
    "disk": Kind(
        payloads.DiskRequest,
        payloads.DiskResult | None,
        ("content",),
        served=True,
        sealed=True,
        quiet=True,
        may_write=True,
        local=True,
    ),
    "state": Kind(payloads.StateRequest, Any, ("data",), served=True, sealed=True, quiet=True, local=True),
}
