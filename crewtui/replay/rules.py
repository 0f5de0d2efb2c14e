"""The rules of replay, as one pure function from the facts about a call to what becomes of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(slots=True)
class Facts:
    writes: bool = False  # running it may change the world
    recorded: bool = False  # some run of the tree has a result for this very call
    doubt: str = ""  # why that result may no longer hold
    unfinished: bool = False  # an earlier run began this call and never finished it
    may_repeat: str = ""  # why it might do again what an earlier run has done


@dataclass(slots=True)
class Decision:
    action: Literal["serve", "live", "ask"]
    reason: str = ""


def decide(facts: Facts) -> Decision:
    if facts.writes and facts.unfinished:
        return Decision("ask", "it began in an earlier run and never finished, so it may have taken effect")
    if facts.recorded and not facts.doubt:
        return Decision("serve")
    if facts.recorded:
        return Decision("ask" if facts.writes else "live", facts.doubt)
    if facts.writes and facts.may_repeat:
        return Decision("ask", facts.may_repeat)
    return Decision("live")
