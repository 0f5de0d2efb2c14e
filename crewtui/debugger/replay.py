"""The rules of replay, as one pure function from the facts about a call to what becomes of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Facts:
    kind: str
    recorded: bool = False  # an ancestor has a result under this key, and no cut rejects it
    effect: str = "writes"
    cached: bool = False  # the crew's own cache would answer
    unrecordable: bool = False  # the record only describes the value that the program needs
    code_changed: bool = False
    failed_under_other_env: bool = False
    written_before: str | None = None  # the writes tool that came before it, and is newer than the record
    used_differently: bool = False  # by a later run
    repeats: str = ""  # how it would do again what an earlier run has done
    unfinished: bool = False  # it entered in the base run and never exited
    in_sample: bool = False


@dataclass(frozen=True)
class Decision:
    action: Literal["serve", "live", "ask"]
    reason: str = ""


def decide(facts: Facts) -> Decision:
    if facts.kind == "callback":
        return Decision("serve" if facts.recorded and not facts.code_changed else "live")
    if facts.kind != "tool":
        return Decision("serve" if facts.recorded else "live")
    doubt = _doubt(facts) if facts.recorded else ""
    if facts.effect != "writes" or facts.cached:
        return Decision("serve" if facts.recorded and not doubt else "live", doubt)
    if facts.unfinished:
        return Decision("ask", "it began in an earlier run and never finished, so it may have taken effect")
    if facts.recorded:
        return Decision("ask", doubt) if doubt else Decision("serve")
    if facts.repeats:
        return Decision("ask", facts.repeats)
    return Decision("ask", "each sample would run it") if facts.in_sample else Decision("live")


def _doubt(facts: Facts) -> str:
    if facts.unrecordable:
        return "a recording can't hold the value that it returns"
    if facts.code_changed:
        return "its code has changed since it was recorded"
    if facts.failed_under_other_env:
        return "it had failed, and .env has changed since"
    if facts.effect != "pure" and facts.written_before:
        return f"{facts.written_before}, which comes before it, has changed things since it was recorded"
    if facts.effect == "writes" and facts.used_differently:
        return "a later run has used it differently"
    return ""
