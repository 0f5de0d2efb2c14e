"""What can be wrong with a crew, and how to say it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..wire.system import relative_path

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


def shown_path(path: Path) -> str:
    """Relative to the working directory, if it is inside it."""
    return relative_path(path) if path.is_relative_to(Path.cwd()) else str(path)


def in_file_order(problems: Iterable[Problem]) -> list[Problem]:
    """The problems in the order of their files and lines, without repeats."""
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.file or "", problem.line or 0))


def suggest(word: object, choices: Iterable[str]) -> str:
    """A hint to add to the message about an unknown name: the closest choice, or all of them if they are few."""
    import difflib

    choices = list(choices)
    if close := difflib.get_close_matches(str(word), choices, n=1):
        return f" Did you mean {close[0]!r}?"
    return f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= 8 else ""
