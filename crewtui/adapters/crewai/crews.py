"""A crew's kickoff and its planning, as spans."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ...capture import spans
from ...capture.boundary import unwatched
from ...capture.files.paths import directly
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...wire.names import PLACEHOLDER, name_tasks, one_line
from ...wire.protocol import Json, SpanInfo
from . import kickoff_order, source_lines, warm
from .endpoints import endpoints
from .outline import outline, written_role
from .scope import RunningCrew, as_data, coverage, here, within


class CrewAIKickoff(RunningCrew):
    """One run of a crew."""

    def __init__(self, crew: Any, span_class: type[spans.OpenSpan]) -> None:
        super().__init__(crew)
        self._span_class = span_class

    def open(self) -> None:
        crew = self.crew
        self.names = dict(zip(map(id, crew.tasks), task_names(crew.tasks), strict=True))
        sources = source_lines.Sources()
        request = outline(crew, self.names, sources)
        info: SpanInfo = {"sources": sources.files, "libraries": warm.slow_imports()}
        if facts := _facts(crew):
            info["facts"] = facts
        self.span = self._span_class("crew", crew.name or "crew", request, **info)
        spans.current.set(self.span)

    def note_gaps(self) -> None:
        """The notice is in the log as well, which the screen shows only on request."""
        if coverage.notice:
            self.span.note(one_line(coverage.notice.removeprefix("crewtui: ")))

    @contextmanager
    def running(self) -> Iterator[None]:
        token = spans.current.set(spans.current.get())
        try:
            with within(kickoff=self, task=None, agent=None, dispatch=None, failures=None):
                yield
        finally:
            spans.current.reset(token)


def task_names(tasks: list[Any]) -> list[str]:
    return name_tasks((task.name, task.agent and written_role(task.agent)) for task in tasks)


def kickoff(original: Original, crew: Any, inputs: Any = None, *args: Any, **kwargs: Any) -> Any:
    run = CrewAIKickoff(crew, kickoff_order.CrewSpan)
    outcome: Any
    try:
        with run.running():
            outcome = original(crew, _with_overrides(inputs), *args, **kwargs)
    except Exception as error:
        outcome = error
    if run.span:
        run.note_gaps()
        run.span.run(lambda _request: _summary(outcome))
    return _returned(outcome)


async def akickoff(original: Original, crew: Any, inputs: Any = None, *args: Any, **kwargs: Any) -> Any:
    run = CrewAIKickoff(crew, spans.AsyncOpenSpan)
    outcome: Any
    try:
        with run.running():
            outcome = await original(crew, _with_overrides(inputs), *args, **kwargs)
    except Exception as error:
        outcome = error

    async def work(_request: Json) -> Json:
        return _summary(outcome)

    if run.span:
        run.note_gaps()
        await run.span.run_async(work)
    return _returned(outcome)


def inputs_are_filled(original: Original, crew: Any) -> None:
    """Wraps the first method that a kickoff calls after its hooks have run and its inputs are filled in."""
    original(crew)
    if isinstance(run := here().kickoff, CrewAIKickoff) and run.crew is crew and not run.span:
        run.open()


def fill_inputs(original: Original, crew: Any, inputs: Json) -> None:
    try:
        original(crew, inputs)
    except (KeyError, ValueError) as error:
        # The program still gets CrewAI's error. If that ends the program, the debugger can ask for these inputs.
        error.missing_inputs = missing_inputs(crew, inputs)  # type: ignore[union-attr]
        raise


def missing_inputs(crew: Any, inputs: Json) -> list[str]:
    fields = [(task, key) for task in crew.tasks for key in ("description", "expected_output", "output_file")]
    fields += [(agent, key) for agent in crew.agents for key in ("role", "goal", "backstory")]
    texts = [getattr(owner, f"_original_{key}", None) or getattr(owner, key) or "" for owner, key in fields]
    return [name for name in dict.fromkeys(PLACEHOLDER.findall("\n".join(texts))) if name not in inputs]


def plan(original: Original, crew: Any) -> None:
    with within(planning=True):
        spans.OpenSpan("flow", "planning", {}).run(lambda _request: original(crew))


def leave_replay_store_alone(_original: Original, *_args: Any, **_kwargs: Any) -> None:
    """Does nothing, so that `crewai replay` still finds the last run that the user made without the debugger."""


def keep_replay_store(original: Original, *args: Any, **kwargs: Any) -> Any:
    """A recorded service keeps it up as usual. That is housekeeping, which the boundary need not look into."""
    with unwatched(), directly():
        return original(*args, **kwargs)


def _facts(crew: Any) -> Json:
    facts: Json = {"endpoints": endpoints(crew)} if overrides.checking else {}
    limited = {"": crew} | {one_line(agent.role): agent for agent in [*crew.agents, crew.manager_agent] if agent}
    if rates := {role: each.max_rpm for role, each in limited.items() if getattr(each, "max_rpm", None)}:
        facts["max_rpm"] = rates  # a batch keeps these across all its runs
    return facts | ({"unrecorded": coverage.unrecorded} if coverage.unrecorded else {})


def _with_overrides(inputs: Any) -> Any:
    if overrides.inputs and (inputs is None or isinstance(inputs, Mapping)):
        return {**(inputs or {}), **overrides.inputs}
    return inputs


def _summary(outcome: Any) -> Json:
    output = _returned(outcome)  # an after-kickoff hook may return anything in place of a CrewOutput
    structured = as_data(getattr(output, "json_dict", None))
    raw = "" if output is None else str(getattr(output, "raw", output))
    return {"raw": raw, "json_dict": structured if isinstance(structured, dict) else None}


def _returned(outcome: Any) -> Any:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
