"""Signs that a run went wrong, each with the span to look at and what to try. A file holds one subject's checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...runs.run import Run, Span
from ...wire.kinds import KINDS
from .. import words
from .check import Check, Sign
from .flows import DeadEnds
from .lost_messages import WithheldResults, WrittenCalls
from .memory import MemoryErrors
from .models import ModelLimits
from .stand_ins import StandInResults
from .tasks import Tasks
from .tool_calls import ToolCalls
from .tool_offers import ToolOffers

_CHECKS = (
    WrittenCalls,
    ModelLimits,
    ToolCalls,
    WithheldResults,
    ToolOffers,
    Tasks,
    MemoryErrors,
    DeadEnds,
    StandInResults,
)


@dataclass(frozen=True)
class Finding:
    code: str
    span: Span
    message: str
    advice: str
    moment: int  # from when it can be known


class Findings:
    """Reads a run moment by moment, so it can follow a live one, and a long one a little at a time."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.found: list[Finding] = []
        self._checks: list[Check] = [check() for check in _CHECKS]
        self._on_entry, self._on_exit = self._hooks("entered"), self._hooks("exited")
        self._on_parent_exit = self._hooks("closed", "exited")
        self._moment = 0
        self._reported: set[tuple[str, Span]] = set()

    @property
    def backlog(self) -> int:
        """A finished run has one more moment to read: its end."""
        return self.run.now + 1 + (self.run.status == "finished") - self._moment

    def read(self, moments: int | None = None) -> list[Finding]:
        end = self._moment + (self.backlog if moments is None else min(self.backlog, moments))
        spans, parents = self.run.spans, self.run.children
        for moment, signed in enumerate(self.run.moments[self._moment : end], self._moment):
            if signed > 0:
                span, hooks = spans[signed - 1], self._on_entry
            elif signed:
                span, hooks = spans[-signed - 1], self._on_parent_exit if -signed in parents else self._on_exit
            else:
                continue
            for hook in hooks[span.kind]:
                if signs := hook(span):
                    self._add(signs, moment)
        if self._moment <= self.run.now + 1 < end:
            for check in self._checks:
                self._add(check.finished(), self.run.now)
        self._moment = end
        return self.found

    def _hooks(self, *names: str) -> dict[str, list[Callable[[Span], Iterable[Sign]]]]:
        """By kind, the methods of these names that the checks have for it."""
        hooks = [(check, name) for check in self._checks for name in names if name in vars(type(check))]
        return {
            kind: [getattr(check, name) for check, name in hooks if name == "closed" or kind in check.kinds]
            for kind in KINDS
        }

    def _add(self, signs: Iterable[Sign], moment: int) -> None:
        for code, span, message, advice in signs:
            if (code, span) not in self._reported:
                self._reported.add((code, span))
                where = f"{span.task.label}: " if span.task else ""
                self.found.append(Finding(code, span, words.preview(where + message, 400), advice, moment))


def findings(run: Run) -> list[Finding]:
    return Findings(run).read()
