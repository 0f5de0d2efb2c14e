"""CrewAI builds its agent loop and its memory out of Flows. Those are not the program's, and get no spans."""

from __future__ import annotations

import functools


@functools.lru_cache(maxsize=256)
def is_internal_flow(cls: type) -> bool:
    """One that is read from a file is a plain Flow, and so is not."""
    is_flow = any(base.__name__ == "Flow" for base in cls.__mro__)
    return is_flow and cls.__module__.startswith("crewai.") and not cls.__module__.startswith("crewai.flow.")
