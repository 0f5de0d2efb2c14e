"""What every watcher of the process's edge asks: is this being recorded, who is calling, and is a tool at work?"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import FrameType

from ..wire.kinds import KINDS
from ..wire.project_files import is_project_file
from ..wire.protocol import Observed
from ..wire.stamps import stamp
from . import spans
from .context import carried, setting
from .overrides import overrides

_unwatched = carried("unwatched", False)


def watching() -> bool:
    """Whether a request or a file change made right here should become a span."""
    span = spans.current.get()
    is_sealed = span and KINDS[span.kind].sealed and not span.observes  # a custom LLM is watched like a tool
    return overrides.started and not _unwatched.get() and not is_sealed


def unwatched() -> AbstractContextManager[None]:
    """For crewtui's own reads and writes, and for the inside of a call that is being recorded at a higher level."""
    return setting(_unwatched, True)


def observations() -> list[Observed]:
    """Those of each tool that is running around this code, innermost first. Whatever it reads, they all depend on."""
    found = []
    span = None if _unwatched.get() else spans.current.get()
    while span:
        if span.observes:
            found.append(span.observed)
        span = span.parent
    return found


def note_read(name: str, take_stamp: Callable[[], str | None]) -> None:
    """Tell the running tools that they depend on this. It is stamped only the first time that each reads it."""
    if unaware := [each for each in observations() if name not in each.get("read", ())]:
        with unwatched():
            taken = take_stamp()
        for observed in unaware:
            observed.setdefault("read", {})[name] = taken


def ask_for_redo() -> None:
    """Have a replay run the tools around this code again, with their requests served."""
    for observed in observations():
        observed["changed_objects"] = True


def credential_stamp(value: str) -> str:
    return stamp(value, overrides.salt)


def is_project_code(frame: FrameType) -> bool:
    return _is_project_file(frame.f_code.co_filename)


def callers() -> Iterator[FrameType]:
    """The frames of the stack, innermost first, without crewtui's own."""
    ours = f"{__name__.partition('.')[0]}."
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if not str(frame.f_globals.get("__name__")).startswith(ours):
            yield frame
        frame = frame.f_back


_is_project_file = functools.cache(is_project_file)
