"""What the debugger asks of this process. Outside the debugger, it asks nothing."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from ..wire.protocol import Json, Start


@dataclass
class Overrides:
    """`wire.protocol.Start` explains the fields."""

    started: bool = False  # the user's program is running, and its boundary is watched
    recording: bool = False  # it is a real service, which must not be made to wait or to act differently
    model: str | None = None
    inputs: Json = field(default_factory=dict)
    memory_folder: str | None = None
    memory_as_of: float | None = None
    replay: bool = False
    script_seed: str = ""
    offline: bool = False
    sandboxed: bool = False
    checking: bool = False
    price_list: str | None = None
    real_clock: bool = False
    format_1: bool = False
    salt: str = ""
    kept: dict[str, list[Any]] = field(default_factory=dict)
    watchlist: dict[str, list[str]] = field(default_factory=dict)

    def take(self, start: Start) -> None:
        vars(self).update({each.name: dict(start)[each.name] for each in fields(self) if each.name in start})


overrides = Overrides()
