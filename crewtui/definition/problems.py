"""What can be wrong with a crew, and how to say it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    message: str
    file: str | None = None
    line: int | None = None
    warning: bool = False  # the crew runs, but probably not as its author meant

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part)
        return f"{place} {'warning: ' if self.warning else ''}{self.message}".strip()


class CrewError(ValueError):
    """A crew that can't run, with every reason found."""

    def __init__(self, *problems: Problem, missing_inputs: Iterable[str] = ()) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems
        self.missing_inputs = list(missing_inputs)


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence to follow "there is no such thing": the near miss, or else the choices if they are few."""
    import difflib

    choices = list(choices)
    if close := difflib.get_close_matches(str(word), choices, n=1):
        return f" Did you mean {close[0]!r}?"
    return f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= 8 else ""
