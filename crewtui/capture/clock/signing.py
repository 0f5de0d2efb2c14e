"""Reads of the clock that only date a request's signature. A server would reject an old one, so they stay real.

Such a read is known by its value, which turns up in the part of a request that replay doesn't match on.
"""

from __future__ import annotations

import linecache
import re
from contextvars import ContextVar
from types import FrameType

from ...wire.stamps import stamp
from .. import scopes
from ..kept import kept
from ..overrides import overrides

# A library's own timestamp can fall in the same second as a read that has nothing to do with it.
_ABOUT_SIGNING = re.compile(r"(?i)stamp|sign|nonce|header|jwt|\b(ts|iat|exp)\b")
_last_read: ContextVar[tuple[str, int] | None] = ContextVar("crewtui last read", default=None)
_noted = scopes.per_run(set[str])


def is_signed_with(frame: FrameType) -> bool:
    return overrides.replay and _key(frame) in overrides.kept


def note_read(frame: FrameType, nanoseconds: int) -> None:
    if key := _key(frame):
        _last_read.set((key, nanoseconds // 10**9))


def note_request(unmatched: str, matched: str) -> None:
    key, second = _last_read.get() or ("", 0)
    _last_read.set(None)
    if key and key not in _noted() and str(second) in unmatched and str(second) not in matched:
        _noted().add(key)
        kept(key, lambda: True)


def _key(frame: FrameType) -> str:
    place = f"{frame.f_code.co_name} {linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()}"
    return f"signs with the clock at {stamp(place)}" if _ABOUT_SIGNING.search(place) else ""
