"""The messages between the debugger and its child: one JSON object per line, told apart by `type`.

A span waits for a verdict when it enters and again when it exits. In an unattended run no exit waits. The next span
still does, so nothing starts before that exit has been stored.
"""

import json
from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from .payloads import ModelResult, Where

Json = dict[str, Any]
ToolEffect = Literal["pure", "reads", "writes"]
# What a result depends on beside its request, by names such as `file:prices.csv`. `stamps` lists the names.
# A value is a short hash, or None for something that is absent.
Stamps = dict[str, str | None]

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
FORK_SERVER = "--fork-server"  # the last argument of a runtime that is to fork a child for each run


class _ErrorOptions(TypedDict, total=False):
    frames: list[tuple[str, int, str, str | None]]  # the user's own: file, line, function and code
    refused: bool  # the crew can't run as it is written
    missing_inputs: list[str]


class ErrorInfo(_ErrorOptions):
    type: str
    module: str
    message: str


class Format1Identity(TypedDict, total=False):
    """How format 1 knew this call, where that differs from today. Sent only if `Start.format_1` is set."""

    name: str
    request: Json
    volatile: list[str]  # text that its hash left out
    fingerprint: str


class SpanInfo(TypedDict, total=False):
    """All that a runtime says about a span beside its request. None of it is part of the span's key."""

    agent: str | None  # the role at work; inherited from the parent span when absent
    where: Where  # the definition of a tool, a callback or a check
    stamps: Stamps  # a recorded result is served only while these are as they were
    format_1: Format1Identity
    start_up: bool  # a service made it as it started, before the request that is being replayed
    facts: Json  # anything else that a finding or a view needs
    # crew
    sources: list[str]  # the project's files that the run has read
    libraries: list[str]  # slow imports that the run has made, for the next `Warm`
    # delegation
    offered: list[str]  # the roles that could have been chosen
    # model
    forced: bool  # tools were withdrawn to force an answer
    # tool, request
    effect: ToolEffect | None  # a tool's, as declared; a request's, as it looks
    opaque: bool  # what it does can't be watched, so it counts as `writes` unless it is declared
    cached: bool  # running it will answer from the crew's cache
    retry: bool  # the framework is repeating a call that failed; the model asked only once
    unservable: bool  # no recorded result can stand in for running it
    target: str  # a request's address without its query, or its command. The user can declare it `reads`
    host: str  # a live write to a host makes later reads of it live
    # file, disk
    path: str  # where it is on this machine


class Observed(TypedDict, total=False):
    """What was seen while a span ran live. It is stored with the result, and comes back when that is served."""

    read: Stamps  # as it was when first read
    wrote: dict[
        str, str
    ]  # the project's files that a tool or a process wrote, as base64, to put back if they go missing
    changed_objects: bool  # a tool changed the program's own objects, so a replay runs it again
    left: dict[str, dict[str, str]]  # by variable and by part of it, a stamp of what a tool left there
    kept: dict[str, list[Any]]  # the clock and chance that a tool read, for when it runs again
    unservable: bool  # its result could not be stored
    opaque: bool  # a tool called native code that can't be watched
    reply: ModelResult  # a model's reply that counts as a failure, such as a refusal; it was paid for all the same
    failed: bool  # it returned, but with a failure that may pass, such as HTTP 503


# To the child


class Warm(TypedDict):
    """Import the runtime's libraries now, and none of the user's code."""

    type: Literal["warm"]
    models: list[str]
    libraries: list[str]
    offline: bool
    live: bool  # a live model call is likely


class Start(TypedDict):
    type: Literal["start"]
    target: Json  # {kind, path, entry}
    argv: list[str]
    inputs: Json  # beat those that the program passes
    model: str | None  # for every agent
    watched: bool  # a screen shows streamed text
    unattended: bool
    memory_folder: str
    memory_as_of: float | None
    replay: bool
    script_seed: str  # for the rules of a scripted model that have a `chance`; empty in a first run
    offline: bool
    sandboxed: bool  # the project's files must be left as they are
    checking: bool  # `crewtui check` wants the crew's `facts` to list its endpoints
    price_list: str | None  # the path of the one that is installed with crewtui
    real_clock: bool  # `--clock now`
    format_1: bool  # runs of that format may serve this one
    salt: str  # the journal's key for hashing credentials
    kept: dict[str, list[Any]]  # what earlier runs asked to `Keep`, by key and in order
    watchlist: dict[str, list[str]]  # by span name, what its recorded calls read that only the child can stamp


class _VerdictOptions(TypedDict, total=False):
    request: Json  # as edited
    result: Any
    error: ErrorInfo
    observed: Observed  # of the recorded call whose result this is
    redo: bool  # run the work as well, for what it does to the program's objects, but keep this outcome


class VerdictMessage(_VerdictOptions):
    type: Literal["verdict"]
    id: int
    action: Literal["go", "use", "raise", "accept"]


# To the debugger


class _EnterOptions(TypedDict, total=False):
    past: bool  # it has happened already, before the first kickoff of a watched request, so it gets no verdict
    continues: bool  # a model's request leaves out what the last one had; see `conversations`


class Enter(_EnterOptions):
    """Waits for go, use or raise."""

    type: Literal["enter"]
    id: int
    parent: int | None
    kind: str
    name: str
    request: Json
    info: SpanInfo


class _ExitOptions(TypedDict, total=False):
    past: bool
    result: Any
    error: ErrorInfo | None
    observed: Observed
    same: bool  # the outcome is the one that the verdict handed over
    facts: Json  # added to the span's `info.facts`


class Exit(_ExitOptions):
    """Waits for accept, or for go, use or raise again."""

    type: Literal["exit"]
    id: int


class Text(TypedDict):
    """A `chunk` is streamed text. A `note` is something that a person would want to know, such as a retry."""

    type: Literal["chunk", "note"]
    id: int
    text: str


class Keep(TypedDict):
    """Values that the program took from outside any span, such as the time, for a replay to be given."""

    type: Literal["keep"]
    key: str
    values: list[Any]


class Secret(TypedDict):
    """Never store or show this."""

    type: Literal["secret"]
    value: str


class BorrowTerminal(TypedDict):
    """Waits for `use` with the path of a terminal, or with None."""

    type: Literal["terminal"]
    id: int


class ReturnTerminal(TypedDict):
    type: Literal["resume"]


class Done(TypedDict):
    """The program has ended."""

    type: Literal["done"]
    error: ErrorInfo | None


FromChild = Enter | Exit | Text | Keep | Secret | BorrowTerminal | ReturnTerminal | Done


# ASCII escapes carry lone surrogates, which UTF-8 can't.
_as_json = json.JSONEncoder(default=str, separators=(",", ":")).encode
_from_json = json.JSONDecoder().raw_decode  # for a short line, twice as quick as `json.loads`


def decode(line: str) -> Any:
    return _from_json(line)[0]


def encode(message: Mapping[str, Any]) -> bytes:
    return _as_json(message).encode() + b"\n"
