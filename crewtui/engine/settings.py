"""What the debugger asks of every crew in this process."""

from dataclasses import dataclass


@dataclass
class Overrides:
    model: str | None = None  # for every agent
    inputs: dict[str, object] | None = None  # beat those that the program passes
    memory_folder: str | None = None
    memory_as_of: float | None = None


overrides = Overrides()
