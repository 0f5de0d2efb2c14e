"""What a run can't decide for itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..runs.errors import DebuggerError
from ..runs.plan import Edit
from ..runs.run import Span

WRITE_CHOICES = ("reuse", "rerun", "stub")
CHOICES = {
    "tool": (*WRITE_CHOICES, "pure", "reads", "writes"),
    "edit": ("keep", "drop"),
    "budget": ("lift",),
    "offline": ("lift",),
}  # a person's answer is any text


@dataclass(frozen=True)
class Question:
    """The run waits before `span` until this is answered. `tool` stands for any write, be it a tool or a request."""

    about: Literal["tool", "edit", "human", "budget", "offline"]
    span: Span
    text: str
    record: Span | None = None  # the earlier call that this one would repeat, or that it differs from
    edit: Edit | None = None
    undeclared: bool = False  # nobody has said that it writes, so the user may yet declare that it only reads
    subject: str = ""  # the tool, address or command under which an answer is kept in crewtui.toml
    table: str = ""  # the table of crewtui.toml in which its effect is declared: tools or requests


def check_write_choice(tools: str | None) -> None:
    if tools not in (None, *WRITE_CHOICES):
        raise DebuggerError(f"tools is one of {', '.join(WRITE_CHOICES)}, not {tools!r}.")
