"""One row of the tables."""

from __future__ import annotations

from typing import NamedTuple

from ....capture.patching import Wrapper


class Seam(NamedTuple):
    path: str
    wrapper: Wrapper
    only_with: str = ""  # a version that lacks this lacks the feature, and so has nothing to wrap
    subclasses: bool = False


def where_present(path: str, wrapper: Wrapper, subclasses: bool = False) -> Seam:
    """For a function that is itself the feature, or without which a recording still has every effect."""
    return Seam(path, wrapper, path, subclasses)
