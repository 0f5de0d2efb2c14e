"""What the debugger asks of every crew in this process. Outside the debugger, it asks nothing."""

from __future__ import annotations

from dataclasses import dataclass, field

from .messages import Json


@dataclass
class Overrides:
    model: str | None = None  # for every agent
    inputs: Json = field(default_factory=dict)  # beat those that the program passes
    memory_folder: str | None = None
    memory_as_of: float | None = None


overrides = Overrides()
