"""Values that the program takes from outside any span, such as the time. A replay is given the same ones again."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from . import scopes, spans
from .overrides import overrides

_turns = scopes.per_run(lambda: defaultdict[str, "itertools.count[int]"](itertools.count))


def kept(key: str, make: Callable[[], Any], fresh: bool = False) -> Any:
    """The next recorded value under this key. Past the last one, or with `fresh`, `make` gives it, as JSON data."""
    recorded, turn = overrides.kept.get(key, ()), next(_turns()[key])
    value = recorded[turn] if turn < len(recorded) and not fresh else make()
    spans.link_here().tell({"type": "keep", "key": key, "values": [value]})
    return value
