"""What an expectation can look at in a run, and whether it holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from ..replay.history import live_seconds
from ..runs.costs import is_paid_for, total_cost
from ..runs.errors import DebuggerError
from ..runs.result import final_result, run_inputs
from ..runs.run import Run, Span
from ..wire.protocol import Json
from .expressions import Expression


class _Finding(Protocol):
    @property
    def code(self) -> str: ...


FindFindings = Callable[[Run], Iterable[_Finding]]  # `analysis.findings.findings`, which lies above the debugger


class TaskOutput(str):
    json_dict: Json | None = None


class TaskOutputs(dict[str, TaskOutput]):
    """By name, and by number from 1."""

    def __init__(self, run: Run) -> None:
        self._numbered: dict[object, TaskOutput] = {}
        for task in run.tasks:
            if task.span and task.span.exited is not None and not task.span.failed:
                output = self[task.label] = self._numbered[task.number] = TaskOutput(task.span.result["raw"])
                output.json_dict = task.span.result.get("json_dict") or task.span.info.get("facts", {}).get("pydantic")

    def __missing__(self, key: object) -> TaskOutput:
        if key not in self._numbered:
            raise LookupError(f"no task {key!r} has an output. These have: {', '.join(self)}")
        return self._numbered[key]


def _structured_result(run: Run) -> Json | None:
    """A task with `output_pydantic` leaves the result's own `json_dict` empty."""
    result = final_result(run)
    same_text = (output.json_dict for output in reversed(TaskOutputs(run).values()) if output == result["raw"])
    return next(same_text, None) if result.get("json_dict") is None else dict(result["json_dict"])


def _model_calls(run: Run) -> list[Span]:
    """Reused calls count as live ones do, so that a verdict doesn't depend on what happened to be recorded."""
    return list(filter(is_paid_for, run.spans))


def _tool_calls(run: Run) -> list[Span]:
    return [span for span in run.spans if span.kind == "tool" and span.started is not None]


def cost_of(run: Run) -> float | None:
    """What the run costs when nothing is reused. None if a model's price is unknown."""
    return total_cost(span.cost for span in _model_calls(run))


def outer_calls(run: Run) -> list[Span]:
    """Those that a replay has too, since a served tool has no calls inside it."""
    calls = (span for span in run.spans if span.traits.served and not span.traits.local)
    return [span for span in calls if not any(each.traits.served for each in span.ancestors())]


def seconds_of(run: Run) -> float:
    """The time that the run's calls took when they were live, added up."""
    return round(sum(live_seconds(span) for span in outer_calls(run) if span.kind != "human"), 3)


def _known_cost(run: Run) -> float:
    if (cost := cost_of(run)) is None:
        raise DebuggerError("a model's price is unknown, so `cost` is too. Use `tokens`.")
    return cost


_READINGS: dict[str, Callable[[Run], Any]] = {
    "result": lambda run: final_result(run)["raw"],
    "json_dict": _structured_result,
    "tasks": TaskOutputs,
    "inputs": run_inputs,
    "tools": lambda run: [span.name for span in _tool_calls(run)],
    "tool_calls": lambda run: [
        {"name": span.name, "arguments": span.request["arguments"], "result": span.result} for span in _tool_calls(run)
    ],
    "calls": lambda run: len(_model_calls(run)),
    "tokens": lambda run: sum(span.tokens for span in _model_calls(run)),
    "cost": _known_cost,
    "seconds": seconds_of,
}
NAMES = [*_READINGS, "findings"]


@dataclass(frozen=True)
class Checked:
    expectation: str
    passed: bool
    detail: str = ""  # the values that it looked at beside `result`, the error that it raised, or a judge's reason
    broken: bool = False  # it could not be worked out, which counts as a failure


class Expectation:
    def __init__(self, text: str) -> None:
        """Raises DebuggerError for all that can be seen to be wrong without a run."""
        self._expression = Expression(text, NAMES)
        self._expression.refuse_bare_value()
        self.text = self._expression.text
        self.names = self._expression.names  # those of NAMES that it looks at

    def check(self, run: Run, findings: FindFindings) -> Checked:
        readings = _READINGS | {"findings": lambda run: [finding.code for finding in findings(run)]}
        try:
            values = {name: readings[name](run) for name in self.names}
            if self._expression.holds(values):
                return Checked(self.text, True)
        except DebuggerError as error:
            return Checked(self.text, False, str(error), broken=True)
        seen = self._expression.parts(values).items()
        return Checked(self.text, False, "; ".join(f"{part} is {value!r}" for part, value in seen if part != "result"))
