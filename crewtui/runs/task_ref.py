"""The ways of naming a task."""

from __future__ import annotations

from dataclasses import dataclass

from ..wire.names import one_line


@dataclass(frozen=True)
class TaskRef:
    """`write` is every task of that name, `write#2` is the second of them, and `3` is the third task of the run."""

    name: str = ""
    occurrence: int | None = None
    number: int | None = None

    @classmethod
    def parse(cls, reference: str | int, may_be_number: bool = True) -> TaskRef:
        text = one_line(reference)
        name, _, occurrence = text.rpartition("#")
        if may_be_number and _is_number(text):
            return cls(number=int(text))
        return cls(name, int(occurrence)) if name and _is_number(occurrence) else cls(text)

    def __str__(self) -> str:
        if self.number is not None:
            return str(self.number)
        return self.name if self.occurrence is None else f"{self.name}#{self.occurrence}"


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 18 and str(int(text)) == text
