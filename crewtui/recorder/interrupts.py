"""Keeping ctrl+c, or the exit of a signal's handler, when it comes while one of our finalizers is running.

Python drops an exception there and goes on. Each job is closed in a finalizer, so a busy worker would often not end.
"""

from __future__ import annotations

import functools
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

_OURS = (__name__.partition(".")[0], "weakref", "_weakrefset")  # those two clean up our weak collections


def install() -> None:
    sys.unraisablehook = functools.partial(_on_dropped, sys.unraisablehook)


def _on_dropped(earlier_hook: Callable[[Any], object], dropped: Any) -> None:
    if isinstance(dropped.exc_value, (KeyboardInterrupt, SystemExit)):
        modules = [str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_tb(dropped.exc_traceback)]
        if any(module.partition(".")[0] in _OURS for module in modules):
            sys.setprofile(functools.partial(_raise_again, dropped.exc_value.with_traceback(None)))
            return
    earlier_hook(dropped)


def _raise_again(interrupt: BaseException, frame: FrameType, *_event: Any) -> None:
    """As a profile function, this raises it at the program's next call or return, and Python then removes it."""
    if frame.f_code is not _on_dropped.__code__:
        raise interrupt
