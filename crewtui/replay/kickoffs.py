"""Telling the kickoffs of a loop apart, so that one customer never gets another's result."""

from __future__ import annotations

import functools

from ..runs.hashing import request_digest
from ..runs.run import Run, Span, TaskEntry
from ..wire.protocol import Json


class Kickoffs:
    """Each method compares a span of the new run with one of an earlier run."""

    def __init__(self) -> None:
        self._inputs = functools.cache(_inputs)
        self._description = functools.cache(lambda task, run: _portable({"text": wording(task)}, run))
        self._loops = functools.cache(lambda run: any(count > 1 for count in run.occurrences.values()))

    def are_different_turns(self, span: Span, earlier: Span) -> bool:
        return (_is_in_a_loop(span) or _is_in_a_loop(earlier)) and not self._are_the_same(span, earlier)

    def may_replace(self, span: Span, earlier: Span) -> bool:
        """Whether `span` may be a changed version of `earlier`.

        A call between a loop's kickoffs never counts, since it may belong to any of them.
        """
        is_between = earlier.enclosing("crew") is None and self._loops(earlier.run)
        return not is_between and self._are_the_same(span, earlier)

    def _are_the_same(self, span: Span, earlier: Span) -> bool:
        """Whether the spans belong to the same kickoff, judged by its inputs.

        Inputs from the command line are ignored, since all kickoffs share them.
        """
        given = frozenset([*span.run.plan.inputs, *earlier.run.plan.inputs])
        inputs = self._inputs(span.enclosing("crew"), given)
        if inputs != self._inputs(earlier.enclosing("crew"), given):
            return False
        if span.task and earlier.task and not inputs and (_is_in_a_loop(span) or _is_in_a_loop(earlier)):
            # With no inputs, a loop's kickoffs differ only in the text of their tasks.
            return self._description(span.task, span.run) == self._description(earlier.task, earlier.run)
        return True


def wording(task: TaskEntry) -> tuple[str, str | None]:
    return task.name, task.outline.get("description")


def _inputs(crew: Span | None, without: frozenset[str]) -> str:
    """A hash of the crew's inputs, or an empty string if it has none."""
    inputs = {name: value for name, value in crew.request["inputs"].items() if name not in without} if crew else {}
    return _portable(inputs, crew.run) if crew and inputs else ""


def _portable(data: Json, run: Run) -> str:
    """A hash that is the same in a moved project, and in an export."""
    return request_digest("crew", data, run.folder)[0]


def _is_in_a_loop(span: Span) -> bool:
    return span.task is not None and span.run.occurrences[span.task.name] > 1
