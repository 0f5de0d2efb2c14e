"""Signs that a run went wrong, each with the span to look at and what to try. A file holds one subject's checks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...runs.run import Run, Span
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
        self._by_kind: dict[str, list[Check]] = {}
        for check in self._checks:
            for kind in check.kinds:
                self._by_kind.setdefault(kind, []).append(check)
        self._moment = 0
        self._reported: set[tuple[str, Span]] = set()

    @property
    def backlog(self) -> int:
        """A finished run has one more moment to read: its end."""
        return self.run.now + 1 + (self.run.status == "finished") - self._moment

    def read(self, moments: int | None = None) -> list[Finding]:
        end = self._moment + (self.backlog if moments is None else min(self.backlog, moments))
        for moment in range(self._moment, end):
            if at := self.run.at(moment):
                span, has_exited = at
                for check in self._by_kind.get(span.kind, ()):
                    self._add(check.exited(span) if has_exited else check.entered(span), moment)
            elif moment > self.run.now:
                for check in self._checks:
                    self._add(check.finished(), self.run.now)
        self._moment = end
        return self.found

    def _add(self, signs: Iterable[Sign], moment: int) -> None:
        for code, span, message, advice in signs:
            if (code, span) not in self._reported:
                self._reported.add((code, span))
                where = f"{span.task.label}: " if span.task else ""
                self.found.append(Finding(code, span, words.preview(where + message, 400), advice, moment))


def findings(run: Run) -> list[Finding]:
    return Findings(run).read()
