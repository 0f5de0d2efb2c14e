"""The date and the time. Libraries, live tools and reads beyond the recording get the real ones."""

from __future__ import annotations

import functools
import os
import sys
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from types import FrameType
from typing import Any, NamedTuple

from ...wire.notices import RECORDED_CLOCK
from .. import scopes
from ..native_functions import replace, set_in_native_class
from ..overrides import overrides
from ..patching import Original
from . import deadlines, readers, signing

_EPOCH = datetime(1970, 1, 1)
_real_nanoseconds, _real_local_time, _real_utc_time = time.time_ns, time.localtime, time.gmtime

# A deadline set by the recorded clock would have passed long ago by the real one. So where the recording ends, reads
# that measure time go on from the last one. This is how far they are from the real clock, for each way to read it.
_shifts = scopes.per_run(dict[str, int])
# The same, by the variable that holds a moment. Even a live tool must measure that against the clock that set it.
_shift_of = scopes.per_run(dict[str, int])
_announced: list[Moment] = []


class Moment(NamedTuple):
    nanoseconds: int
    offset: int  # of local time from UTC, in seconds, since a recording may be replayed in another zone

    @property
    def seconds(self) -> float:
        return self.nanoseconds / 1e9

    def local(self) -> time.struct_time:
        here = _real_local_time(self.seconds)
        return here if here.tm_gmtoff == self.offset else _real_utc_time(self.seconds + self.offset)

    def naive(self, cls: Any, offset: int) -> Any:
        plain = _EPOCH + timedelta(seconds=offset, microseconds=self.nanoseconds // 1000)
        return cls(*plain.timetuple()[:6], plain.microsecond)


def install() -> None:
    replace(time, "time", _time)
    replace(time, "time_ns", _time_ns)
    replace(time, "perf_counter", _stopwatch)
    conversions: dict[str, tuple[int, Callable[[Moment], Any]]] = {
        "localtime": (0, Moment.local),
        "gmtime": (0, lambda moment: _real_utc_time(moment.seconds)),
        "ctime": (0, lambda moment: time.asctime(moment.local())),
        "asctime": (0, lambda moment: time.asctime(moment.local())),
        "strftime": (1, Moment.local),
    }
    for name, (position, convert) in conversions.items():
        replace(time, name, functools.partial(_unless_given, position, convert))
    _replace_class_method(datetime, "now", _now)
    _replace_class_method(datetime, "utcnow", _utcnow)
    _replace_class_method(date, "today", _today)


def _moment(frame: FrameType | None, what: str) -> Moment | None:
    """The time that the caller is given. None if the caller is a library."""
    if (found := readers.find(frame, "clock")) is None:
        return None
    reader, frame = found
    shifts, shift_of = _shifts(), _shift_of()
    use = deadlines.uses_in(frame.f_code.co_filename).get(frame.f_lineno, deadlines.Use())
    measures = use.measures and not reader.tool
    real, code = _real_nanoseconds(), frame.f_code
    own = set(code.co_varnames[code.co_argcount :]) if reader.tool else set()
    shift = next((shift_of[name] for name in sorted(use.against - own) if name in shift_of), None)
    going_on = real + (shift if shift is not None else shifts.get(what, 0) if measures else 0)
    if what == "time" and not reader.tool and signing.is_signed_with(frame):
        return None
    new = [going_on, _real_local_time(going_on / 1e9).tm_gmtoff]
    # Once time has been measured by the real clock, a recorded moment would be a step back.
    fresh = overrides.real_clock or (measures and shifts.get(what) == 0)
    value = reader.read(f"{what} measured" if measures else what, lambda: new, fresh)
    moment = Moment(*value)
    if measures:
        shifts[what] = moment.nanoseconds - real
    if not reader.tool or (shift is None and not use.sets & own):
        shift_of.update(dict.fromkeys(use.sets, moment.nanoseconds - real))
    if what == "time" and not reader.tool:
        signing.note_read(frame, moment.nanoseconds)
    if value is not new:
        _announce(moment)
    return moment


def _announce(moment: Moment) -> None:
    if not _announced:
        _announced.append(moment)
        when = time.strftime("%Y-%m-%d %H:%M:%S", moment.local())
        os.write(2, f"{RECORDED_CLOCK}, {when}. `--clock now` gives it today's.\n".encode())


def _time(original: Original) -> Any:
    return moment.seconds if (moment := _moment(sys._getframe().f_back, "time")) else original()


def _time_ns(original: Original) -> Any:
    return moment.nanoseconds if (moment := _moment(sys._getframe().f_back, "time")) else original()


def _stopwatch(original: Original) -> Any:
    """A timer's reading. Only differences matter, so it continues from the project's last recorded reading."""
    real = original()
    if (found := readers.find(sys._getframe().f_back, "clock")) is None:
        return real
    shifts = _shifts()
    fresh = overrides.real_clock or shifts.get("stopwatch") == 0
    value = found[0].read("stopwatch", lambda: real + shifts.get("stopwatch", 0) / 1e9, fresh)
    shifts["stopwatch"] = round((value - real) * 1e9)
    return value


def _unless_given(position: int, convert: Callable[[Moment], Any], original: Original, *args: Any) -> Any:
    """These read the clock only where the argument at `position` is left out."""
    if args[position:] not in ((), (None,)) or not (moment := _moment(sys._getframe().f_back, "local time")):
        return original(*args)
    return original(*args[:position], convert(moment)) if position else convert(moment)


def _now(original: Original, frame: FrameType | None, cls: Any, tz: Any = None) -> Any:
    if not (moment := _moment(frame, "datetime")):
        return original(cls, tz)
    if tz is None:
        return moment.naive(cls, moment.offset)
    return cls.fromtimestamp(moment.nanoseconds // 1000 / 1e6, tz)


def _utcnow(original: Original, frame: FrameType | None, cls: Any) -> Any:
    return moment.naive(cls, 0) if (moment := _moment(frame, "datetime")) else original(cls)


def _today(original: Original, frame: FrameType | None, cls: Any) -> Any:
    if not (moment := _moment(frame, "today")):
        return original(cls)
    return moment.naive(cls, moment.offset) if issubclass(cls, datetime) else cls(*moment.local()[:3])


def _replace_class_method(owner: type, name: str, wrapper: Original) -> None:
    original = vars(owner)[name]

    @functools.wraps(original)
    def method(cls: Any, *args: Any, **kwargs: Any) -> Any:
        if (frame := sys._getframe().f_back) and frame.f_globals.get("__name__") in readers.libraries:
            return original(cls, *args, **kwargs)
        return wrapper(original, frame, cls, *args, **kwargs)

    set_in_native_class(owner, name, classmethod(method))
