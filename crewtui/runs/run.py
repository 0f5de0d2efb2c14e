"""A run as plain data: a tree of spans, the order in which they began and ended, and the tasks they belong to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ..wire.kinds import KINDS, Kind
from ..wire.names import one_line
from ..wire.protocol import Json, Observed
from .errors import DebuggerError
from .plan import Plan
from .task_ref import TaskRef

FORMAT = 3  # of the journal and of recordings
KEY_FORMAT = 2  # the format that brought in today's keys and stamps
Source = Literal["live", "reused", "cached", "given", "skipped"]
Status = Literal["running", "finished", "failed", "stopped", "interrupted"]
_CONTAINERS = {name for name, kind in KINDS.items() if kind.container}


@dataclass(slots=True)
class Detail:
    """The part of a span that lists don't need."""

    place: str  # where it stands in the run, whatever its request: write#1/delegation#1/model#2
    key: str  # what replay matches on
    digest: str  # of the request alone
    request: str  # this and the next two refer to stored values
    outcome: str | None = None  # {result, error} as the crew got it
    original: str | None = None  # the outcome before an edit replaced it
    origin: int = 0  # the run in which it really happened
    info: Json = field(default_factory=dict)


class Store(Protocol):
    @property
    def value(self) -> Callable[[str], Any]: ...

    @property
    def detail(self) -> Callable[[int, int], Detail]: ...  # by the ids of the run and of the span


@dataclass(slots=True, eq=False, repr=False)
class Span:
    run: Run
    id: int  # counts from 1, in the order of entry
    parent_id: int | None
    kind: str
    name: str
    agent: str | None
    entered: int  # an index into `Run.moments`
    exited: int | None = None
    started: float | None = None  # seconds of running time; None until the debugger lets it go
    ended: float | None = None
    source: Source = "live"
    edited: bool = False
    failed: bool = False
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None
    own_detail: Detail | None = None  # while its run is made; a stored run's are read as needed

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]

    @property
    def detail(self) -> Detail:
        return self.own_detail or self.run.store.detail(self.run.id, self.id)

    @property
    def info(self) -> Json:
        return (self.own_detail or self.detail).info

    @property
    def request(self) -> Json:
        request: Json = self.run.store.value(self.detail.request)
        return request

    @property
    def outcome(self) -> Json:
        reference = (self.own_detail or self.detail).outcome
        outcome: Json = self.run.store.value(reference) if reference else {"result": None, "error": None}
        return outcome

    @property
    def result(self) -> Any:
        reference = (self.own_detail or self.detail).outcome
        return self.run.store.value(reference)["result"] if reference else None

    @property
    def recorded_outcome(self) -> Json:
        """The outcome as it was recorded, before any edit."""
        detail = self.own_detail or self.detail
        reference = detail.original or detail.outcome
        outcome: Json = self.run.store.value(reference) if reference else {"result": None, "error": None}
        return outcome

    @property
    def observed(self) -> Observed:
        observed: Observed = self.recorded_outcome.get("observed", {})
        return observed

    @property
    def is_step(self) -> bool:
        """Whether stepping stops at it."""
        return not (self.traits.frame or self.traits.quiet)

    @property
    def is_method(self) -> bool:
        """Whether it is a call of a Flow's method, recorded with its state."""
        return self.kind == "flow" and "kickoff" in self.info.get("facts", ())

    @property
    def is_plumbing(self) -> bool:
        """Whether lists can leave it out: a request or a file change that went through with nothing to report."""
        if not self.traits.quiet or self.failed or self.edited or self.exited is None:
            return False
        return not self.info.get("notes")

    @property
    def error(self) -> Json | None:
        error: Json | None = self.outcome["error"] if self.failed else None
        return error

    @property
    def parent(self) -> Span | None:
        return self.run.spans[self.parent_id - 1] if self.parent_id else None

    @property
    def children(self) -> list[Span]:
        return self.run.children.get(self.id, [])

    @property
    def task(self) -> TaskEntry | None:
        """The innermost task that this span is, or lies in."""
        return self.run.task_of[self.id - 1]

    @property
    def label(self) -> str:
        if self.kind == "task":
            return self.name
        return f"delegation → {self.name}" if self.kind == "delegation" else f"{self.kind} {self.name}"

    @property
    def shown_source(self) -> str:
        """As reports put it: live, reused, cached, edited or skipped."""
        return "edited" if self.edited and self.source != "skipped" else self.source

    @property
    def tokens(self) -> int:
        return (self.prompt_tokens or 0) + (self.completion_tokens or 0)

    @property
    def tool_names(self) -> list[str]:
        """The names of the tools that a model call offers."""
        return [str((tool.get("function") or tool).get("name")) for tool in self.request["tools"]]

    @property
    def seconds(self) -> float | None:
        return None if self.started is None or self.ended is None else self.ended - self.started

    def add_note(self, text: str) -> None:
        self.info.setdefault("notes", []).append(text)

    def ancestors(self) -> Iterator[Span]:
        span = self.parent
        while span:
            yield span
            span = span.parent

    def enclosing(self, *kinds: str) -> Span | None:
        """This span, or else the nearest one around it, of one of these kinds."""
        return next((span for span in (self, *self.ancestors()) if span.kind in kinds), None)

    def descendants(self) -> Iterator[Span]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def done_by(self, moment: int) -> bool:
        return self.exited is not None and self.exited <= moment

    def __repr__(self) -> str:
        return f"<Span {self.id} {self.label}>"


@dataclass(eq=False)
class TaskEntry:
    """A task that a crew announced, whether or not it has begun."""

    place: str  # name#occurrence, since a program may run the same crew again
    name: str
    number: int
    crew: Span | None
    outline: Json
    span: Span | None = None

    @property
    def label(self) -> str:
        return self.place.removesuffix("#1")

    @property
    def ref(self) -> TaskRef:
        return TaskRef.parse(self.place)

    def is_named_by(self, ref: TaskRef) -> bool:
        """Whether `ref` is this task's name or place. A number is turned into a place when its crew begins."""
        return ref.number is None and str(ref) in (self.name, self.place)


@dataclass(eq=False)
class Run:
    id: int
    plan: Plan
    store: Store
    title: str
    created: float
    root: int  # the first run of its tree
    memory_as_of: float
    status: Status = "running"
    error: Json | None = None
    log: str = ""
    format: int = KEY_FORMAT  # how its keys were made
    imported: bool = False  # it was recorded somewhere else
    folder: str = ""  # how its values spell the project's folder
    label: str = ""  # the route, job, cell or test that it was recorded in
    trace_id: str | None = None  # of the traced request that it was recorded in, as 32 hex digits

    spans: list[Span] = field(default_factory=list)
    children: dict[int | None, list[Span]] = field(default_factory=dict)
    # The order of events: a span's id for its entry, and minus its id for its exit. Zero marks an exit that a retry
    # undid.
    moments: list[int] = field(default_factory=list)
    tasks: list[TaskEntry] = field(default_factory=list)
    task_of: list[TaskEntry | None] = field(default_factory=list)
    crews: list[Span] = field(default_factory=list)
    delegations: list[Span] = field(default_factory=list)
    flow_spans: list[Span] = field(default_factory=list)
    _unclaimed: dict[tuple[int | None, str], list[TaskEntry]] = field(default_factory=dict)
    occurrences: Counter[str] = field(default_factory=Counter)  # of each task's name

    @property
    def now(self) -> int:
        return len(self.moments) - 1

    def add(self, span: Span) -> None:
        self.add_all([span])

    def add_all(self, spans: Iterable[Span]) -> None:
        for span in spans:
            task = self.task_of[span.parent_id - 1] if span.parent_id else None
            self.task_of.append(self._claim(span) if span.kind == "task" else task)
            self.spans.append(span)
            self.children.setdefault(span.parent_id, []).append(span)
            if span.kind in _CONTAINERS:
                self._list(span)

    def at(self, moment: int) -> tuple[Span, bool] | None:
        """The span that a moment belongs to, and whether it is that span's exit."""
        signed = self.moments[moment] if 0 <= moment <= self.now else 0
        return (self.spans[abs(signed) - 1], signed < 0) if signed else None

    def neighbour(self, moment: int, direction: int) -> int | None:
        """The next moment in that direction at which stepping can stop."""
        ahead = range(moment + direction, self.now + 1 if direction > 0 else -1, direction)
        return next((each for each in ahead if (at := self.at(each)) and (at[0].is_step or at[0].is_method)), None)

    def find_task(self, reference: str | int) -> TaskEntry:
        """By name, by name#occurrence or by number."""
        wanted = str(TaskRef.parse(reference))
        for attribute in ("name", "place", "number"):
            for task in self.tasks:
                if str(getattr(task, attribute)) == wanted:
                    return task
        names = [task.label for task in self.tasks]
        listed = ", ".join(names[:12]) + (", …" if names[12:] else "")
        raise DebuggerError(f"run {self.id} has no task {wanted!r}. Its tasks are: {listed}")

    def find_tasks(self, reference: str) -> list[TaskEntry]:
        """A bare name means each task that has it."""
        return [task for task in self.tasks if task.name == one_line(reference)] or [self.find_task(reference)]

    def _list(self, span: Span) -> None:
        if span.kind == "delegation":
            self.delegations.append(span)
        elif span.kind == "flow":
            self.flow_spans.append(span)
        elif span.kind == "crew":
            for outline in span.request["tasks"]:
                self._unclaimed.setdefault((span.id, one_line(outline["name"])), []).append(
                    self._announce(span, outline)
                )
            self.crews.append(span)

    def _claim(self, span: Span) -> TaskEntry:
        crew = span.enclosing("crew")
        waiting = self._unclaimed.get((crew.id if crew else None, span.name))
        task = waiting.pop(0) if waiting else self._announce(crew, {"name": span.name})
        task.span = span
        return task

    def _announce(self, crew: Span | None, outline: Json) -> TaskEntry:
        name = one_line(outline["name"])
        self.occurrences[name] += 1
        self.tasks.append(TaskEntry(f"{name}#{self.occurrences[name]}", name, len(self.tasks) + 1, crew, outline))
        return self.tasks[-1]


def task_place(span: Span) -> str:
    return span.task.place if span.task else ""
