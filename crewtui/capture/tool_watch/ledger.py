"""How each of the program's variables came to hold what it does: from the program itself, or from tools.

A stamp of the content alone would differ in an unchanged replay, where parallel calls finish in another order and
timings come out differently. So what a tool left in a variable is recorded with the call, and given back when the call
is served. A variable's stamp is then what the program put in it, plus what the calls that come before have left.
"""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...wire.protocol import Stamps
from ...wire.stamps import stamp
from .. import scopes
from ..files import loads
from .contents import UNKNOWN_SECRET, Contents, Part
from .order import CallPosition, comes_before
from .reachable import Variable

Left = dict[str, str]  # by the stamp of a part's path, a stamp of its content

_IMMUTABLE = (str, bytes, int, float, tuple, frozenset, type(None))


class _Change(NamedTuple):
    part: str
    amount: int  # these are added up, so that their order doesn't count
    moment: CallPosition


class _Tally(NamedTuple):
    total: int = 0
    counted: int = 0  # how many of the changes have been looked at
    beside: tuple[_Change, ...] = ()  # those of them that did not come before


class _History:
    """What one run's tools have left in a variable. A replay of that run alone won't see the others'."""

    def __init__(self) -> None:
        self.changes: list[_Change] = []
        self.tallies: dict[object, _Tally] = {}  # by the span around the calls that asked


_histories = scopes.per_run(lambda: defaultdict["Ledger", _History](_History))


class Ledger:
    def __init__(self) -> None:
        self.running = 0  # calls that may be changing it
        self.loaded = loads.Loaded()  # the files that may lie behind the parts that can't be read whole
        self._seen: dict[str, Part] = {}
        self._given: dict[str, Part] = {}  # by the program
        self._stamps_of_given = _stamps_of({})

    def take_from_program(self, parts: dict[str, Part]) -> None:
        """Whatever has changed while no tool was running, the program has changed."""
        if self.running or parts == self._seen:
            return
        changed = differing(self._seen, parts)
        self._given = {path: part for path, part in self._given.items() if path not in changed}
        self._given |= {path: parts[path] for path in changed if path in parts}
        if not all(parts[path].is_whole for path in changed & parts.keys()):
            self.loaded = loads.so_far()
        replaced, history = set(map(stamp, changed)), _histories()[self]
        history.changes = [change for change in history.changes if change.part not in replaced]
        self._seen, history.tallies, self._stamps_of_given = parts, {}, _stamps_of(self._given)

    def take_from_tool(self, parts: dict[str, Part]) -> None:
        self._seen = parts

    def note(self, left: Left, moment: CallPosition) -> None:
        changes = (_Change(part, int(stamp(f"{part} {content}"), 16), moment) for part, content in left.items())
        _histories()[self].changes += changes

    def stamps_at(self, moment: CallPosition) -> tuple[str, str]:
        """Two stamps of the variable: one of its content, and one of the credentials in it."""
        content, secret = self._stamps_of_given
        if self.loaded.latest:
            content = stamp(f"{content} {self.loaded.latest}")
        if not (history := _histories().get(self)) or not history.changes:
            return content, secret
        tally = history.tallies.get(moment.parent, _Tally()) if moment.batch else _Tally()
        total, beside = tally.total, []
        for change in (*tally.beside, *history.changes[tally.counted :]):
            if comes_before(change.moment, moment):
                total += change.amount
            else:
                beside.append(change)
        if moment.batch:  # a model's later calls come after all that its earlier ones did
            history.tallies[moment.parent] = _Tally(total, len(history.changes), tuple(beside))
        return stamp(f"{content} {total}") if total else content, secret


# Each entry keeps its object alive, so that the id stays that object's.
_by_variable = scopes.per_run(dict[tuple[int, str], tuple[Any, Ledger]])
_by_value = scopes.per_run(dict[int, tuple[Any, Ledger]])
_lasting: dict[tuple[int, str], Ledger] = {}  # of the variables that outlive a run, for as long as their owners live


def ledger_of(variable: Variable, set_up_by_program: bool = True) -> Ledger:
    """Two variables that hold one object, as two tools may hold one cart, share a ledger."""
    if not variable.is_shared:
        return Ledger()
    if (key := (id(variable.owner), variable.key)) not in (known := _by_variable()):
        if (ledger := _lasting.get(key)) is None:
            ledger = Ledger()
            if variable.is_late or not set_up_by_program:
                ledger.take_from_tool(variable.parts)
        if is_mutable(variable.value):
            ledger = _by_value().setdefault(id(variable.value), (variable.value, ledger))[1]
        known[key] = variable.owner, ledger
        if key not in _lasting and _can_last(variable.owner, key):
            _lasting[key] = ledger
    return known[key][1]


def _can_last(owner: Any, key: tuple[int, str]) -> bool:
    try:
        weakref.finalize(owner, _lasting.pop, key, None).atexit = False
    except TypeError:
        return type(owner) is dict and "__name__" in owner  # a module's globals
    return True


def is_mutable(value: Any) -> bool:
    return not issubclass(type(value), _IMMUTABLE)


def differing(before: dict[str, Part], after: dict[str, Part]) -> set[str]:
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}


def left_in(parts: dict[str, Part], paths: Iterable[str], read: Stamps) -> Left:
    """A part that can't be read whole is known by the files that the call has read, too."""

    def content_of(part: Part) -> str:
        if part.is_whole:
            return part.content
        return stamp(f"{part.content} {sorted(each for each in read.items() if each[0].startswith('file:'))}")

    return {stamp(path): content_of(parts[path]) if path in parts else "" for path in paths}


def named_stamps(name: str, content: str, secret: str) -> Stamps:
    """A variable that holds nothing counts as absent, as it may be in another checkout."""
    stamps = {name: None if (content, secret) == _NOTHING else content}
    if secret and secret != UNKNOWN_SECRET:
        stamps[f"credential:{name.partition(':')[2]}"] = secret
    return stamps


def stamps_of_value(name: str, value: Any) -> Stamps:
    """The stamps of a value that no tool changes."""
    return named_stamps(name, *_stamps_of(Contents("", value, lambda _code: None).parts))


def _stamps_of(parts: dict[str, Part]) -> tuple[str, str]:
    ordered = sorted(parts.items())
    secrets = [part.secret for _, part in ordered if part.secret]
    secret = UNKNOWN_SECRET if UNKNOWN_SECRET in secrets else stamp(" ".join(secrets)) if secrets else ""
    return stamp("\n".join(f"{path} {part.content}" for path, part in ordered)), secret


_NOTHING = _stamps_of({"": Part(stamp("None"), "", True)})
