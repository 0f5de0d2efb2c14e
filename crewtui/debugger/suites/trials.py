"""One case with one model, tried once, and what came of it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...replay.questions import Question
from ...runs.plan import Target
from ...runs.run import Run
from ...wire.protocol import Json
from ..expectations import Checked
from .cases import Case


@dataclass(frozen=True)
class Outcome:
    passed: bool
    was: bool | None = None  # its verdict the time before
    stopped: bool = False  # it needs a decision, or a call that it may not make, so it has no verdict of its own
    run_id: int | None = None
    raw: str | None = None
    checks: tuple[Checked, ...] = ()
    problem: str = ""  # why the run, or its judge, did not get to its end
    cost: float | None = 0.0  # this and the next are the run's with nothing reused, and without its judge
    seconds: float = 0.0

    @property
    def verdict(self) -> bool | None:
        """The latest that it has had."""
        return self.was if self.stopped else self.passed


@dataclass(eq=False)
class Trial:
    case: Case
    model: str | None  # None for the crew's own
    repeat: int  # from 1
    target: Target
    inputs: Json
    outcome: Outcome | None = None
    question: Question | None = None  # the one that it stopped at
    runs: list[Run] = field(default_factory=list)  # its own and then its judge's, if they were made just now

    @property
    def passed(self) -> bool:
        return bool(self.outcome and self.outcome.passed)

    @property
    def key(self) -> str:
        return f"{self.case.name}\n{self.model or ''}\n{self.repeat}"

    def input_named_in(self, prompt: str) -> str | None:
        """The value of the one input that a prompt such as "Which city?" names."""
        values = {str(value) for name, value in self.inputs.items() if _as_words(name) in _as_words(prompt)}
        return values.pop() if len(values) == 1 else None


def _as_words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", f" {text.casefold()} ")
