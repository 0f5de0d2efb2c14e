"""What a run is asked to do. A plan is stored with its run, and a replay starts from its base run's plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..wire.entries import Entry
from ..wire.protocol import Json
from .task_ref import TaskRef

Engine = Literal["builtin", "crewai"]
TargetKind = Literal["crew_file", "script", "function", "jsonc", "notebook", "entry"]
NEXT_RUN = -1  # an edit to the past belongs to the run that it is about to start
STEERING = ("state", "state_after", "route")  # the edits of a Flow's method
ToolPolicy = Literal["reuse", "rerun", "stub"]  # what to do about a write that might be a repeat


@dataclass(frozen=True)
class Target:
    kind: TargetKind
    path: str  # relative to `folder`, or module:function
    folder: str  # the child's working directory
    engine: Engine
    python: str | None = None  # only if the user named one
    argv: tuple[str, ...] = ()
    entry: Entry | None = field(default=None, hash=False)  # for the kind `entry`: one recorded request, job or cell


@dataclass(frozen=True)
class Edit:
    """`skip` and `output` are pinned to a task. `request` and `result` are pinned to the request under `key`.

    Those in `STEERING` are pinned to the call of a Flow's method at `place`.
    """

    what: Literal["skip", "output", "request", "result", "state", "state_after", "route"]
    task: TaskRef
    value: Any = None  # for `request`, just the fields that were changed
    original: Any = None
    place: str = ""
    key: str = ""
    label: str = ""  # the span, as people know it
    run: int = 0  # the first run to have it; 0 until its task is found, or NEXT_RUN

    @property
    def slot(self) -> tuple[str, str]:
        """A new edit replaces an earlier one that has the same slot."""
        return ("task", str(self.task)) if self.what in ("skip", "output") else (self.what, self.place)

    def __str__(self) -> str:
        task = str(self.task).removesuffix("#1")
        if self.what in ("skip", "output"):
            return f"{task}: {'skipped' if self.what == 'skip' else 'output supplied'}"
        if self.what == "route":
            return f"{self.label}: " + (f'route "{self.value}" chosen' if self.value else "no route chosen")
        if self.what in STEERING:
            return f"{self.label}: {' and '.join(self.value)} edited {'before' if self.what == 'state' else 'after'} it"
        changed = " and ".join(self.value) if self.what == "request" else "result"
        place = f" in {self.label}" if self.place != str(self.task) else ""
        chosen = f", now {self.value['coworker']}" if changed == "coworker" else ""
        return f"{task}: {changed} edited{place}{chosen}"


@dataclass(frozen=True)
class Cut:
    """A fresh try. Of the results recorded before it, only those of these tasks and keys may still be served."""

    label: str
    kept_tasks: frozenset[str]
    kept_keys: frozenset[str]

    def keeps(self, task: str, key: str) -> bool:
        return task in self.kept_tasks or key in self.kept_keys


@dataclass(frozen=True)
class Sample:
    task: str  # its place
    model: str | None
    earlier: list[str]  # the places of the tasks before it; all others are skipped


@dataclass(frozen=True)
class Plan:
    target: Target
    inputs: Json = field(default_factory=dict)
    model: str | None = None
    edits: tuple[Edit, ...] = ()
    base: int | None = None
    cut: Cut | None = None
    sample: Sample | None = None
    batch: str | None = None  # names the suite's case or the bisection that it is a run of

    @property
    def is_batch(self) -> bool:
        """Whether it is one of many tries, which stay out of `runs` and `last`."""
        return self.sample is not None or self.batch is not None

    @property
    def is_bisection(self) -> bool:
        return self.batch is not None and self.batch.startswith("bisect ")

    @classmethod
    def from_json(cls, data: Json) -> Plan:
        cut = data["cut"]
        return cls(
            Target(**data["target"] | {"argv": tuple(data["target"]["argv"])}),
            data["inputs"],
            data["model"],
            tuple(Edit(**edit | {"task": TaskRef.parse(edit["task"], not edit["run"])}) for edit in data["edits"]),
            data["base"],
            cut and Cut(cut["label"], frozenset(cut["kept_tasks"]), frozenset(cut["kept_keys"])),
            data["sample"] and Sample(**data["sample"]),
            data.get("batch"),
        )

    def scrubbed(self, scrub: Callable[[Any], Any]) -> Plan:
        """A copy with the secrets hidden in everything that the user has typed."""
        target = replace(self.target, argv=tuple(scrub(self.target.argv)), entry=scrub(self.target.entry))
        edits = tuple(replace(edit, value=scrub(edit.value), original=scrub(edit.original)) for edit in self.edits)
        return replace(self, target=target, inputs=scrub(self.inputs), edits=edits)

    def to_json(self) -> Json:
        cut = self.cut and {key: value if key == "label" else sorted(value) for key, value in vars(self.cut).items()}
        return vars(self) | {
            "target": vars(self.target),
            "edits": [vars(edit) | {"task": str(edit.task)} for edit in self.edits],
            "cut": cut,
            "sample": self.sample and vars(self.sample),
        }


@dataclass
class Policy:
    """How one session treats its runs. Unlike a plan, it isn't stored."""

    offline: bool = False
    tools: ToolPolicy | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    watched: bool = False  # a person is at the screen: stream replies, and pause when a model call fails
    unattended: bool = False  # it only ever continues, so no exit need wait for a verdict
    sandboxed: bool = False  # the project's files are left as they are; a sample is always so
    checking: bool = False  # `crewtui check` is loading the crew, and wants to be told where each model is
    keeps_warm: bool = False  # keep the runtime imported, so that each replay starts at once
    unpriced_is_free: bool = False  # a call whose price is unknown counts only against `max_tokens`
    real_clock: bool = False  # a replay reads today's clock, not the recorded one
    answers: dict[str, ToolPolicy] = field(default_factory=dict)  # by tool or address, until the run ends
    settled: dict[str, ToolPolicy] = field(default_factory=dict)  # by a write's key, so that no reload asks again
