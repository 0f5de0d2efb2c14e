"""Random numbers and ids. Each function of the project draws from a generator of its own, and only its seed is kept.

So a library's draws, a served tool's, and those of a parallel task don't shift it.
"""

from __future__ import annotations

import functools
import hashlib
import itertools
import os
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType, ModuleType
from typing import Any

from ...wire.stamps import stamp
from .. import generated_ids, scopes
from ..kept import kept
from ..native_functions import replace
from ..overrides import overrides
from ..patching import Original, when_imported
from . import readers

_LONGEST_KEPT_TOKEN = 16  # bytes. A longer one is a secret rather than an id, and must not be stored
_MOST_STATES = 200
_real_bytes = os.urandom
_generators = scopes.per_run(dict[object, Any])


@dataclass
class _Progress:
    """A run's use of a generator that the program has seeded."""

    draws: int = 0
    states: int = 0  # how many have been kept
    was_advanced: bool = field(default_factory=lambda: overrides.recording)  # as by a service's earlier requests


class _SharedGenerator:
    """The one behind a module's functions. Once the program has seeded it, it is used as it would be without us."""

    def __init__(self, module: ModuleType, instance: Any, make: Callable[[int], Any]) -> None:
        self._name, self._instance, self._make = module.__name__, instance, make
        self._seeded_with: str | None = None
        self._progress = scopes.per_run(_Progress)
        for name, value in list(vars(module).items()):
            if name == "seed":
                replace(module, name, self._seed)
            elif name in ("setstate", "set_state"):
                replace(module, name, self._set_state)
            elif name in ("getstate", "get_state"):
                replace(module, name, self._get_state)
            elif getattr(value, "__self__", None) is instance:
                replace(module, name, functools.partial(self._draw, name))

    def _draw(self, name: str, original: Original, /, *args: Any, **kwargs: Any) -> Any:
        found = readers.find(sys._getframe().f_back, "chance")
        if found and self._seeded_with is None:
            return getattr(_generator(found[0], self._name, self._make), name)(*args, **kwargs)
        if self._seeded_with is None:
            return original(*args, **kwargs)
        if not found or found[0].tool:
            self._progress().was_advanced = True
        elif isinstance(self._instance, random.Random):
            self._catch_up()
        return original(*args, **kwargs)

    def _catch_up(self) -> None:
        """Tools and libraries also draw from a seeded generator, and may not in a replay. Keep where they left it."""
        progress = self._progress()
        progress.draws += 1
        key = f"state of {self._name} seeded with {self._seeded_with} at draw {progress.draws}"
        if (progress.was_advanced or key in overrides.kept) and progress.states < _MOST_STATES:
            version, words, spare = kept(key, self._instance.getstate)
            self._instance.setstate((version, tuple(words), spare))
            progress.states += 1
        progress.was_advanced = False

    def _seed(self, original: Original, /, *args: Any, **kwargs: Any) -> Any:
        seed = next(iter((*args, *kwargs.values())), None)
        self._seeded_with = None if seed is None else stamp(f"{self._seeded_with} {seed!r}")
        self._progress().draws, self._progress().was_advanced = 0, False
        return original(*args, **kwargs)

    def _set_state(self, original: Original, /, *args: Any, **kwargs: Any) -> Any:
        """A library only puts back the state that it found."""
        if readers.find(sys._getframe().f_back, "chance"):
            return self._seed(original, *args, **kwargs)
        return original(*args, **kwargs)

    def _get_state(self, original: Original, /, *args: Any, **kwargs: Any) -> Any:
        """The program will expect its next draws to follow from this."""
        if self._seeded_with is None and (found := readers.find(sys._getframe().f_back, "chance")):
            self._seed(self._instance.seed, _seed_for(found[0], self._name) % 2**32)
        return original(*args, **kwargs)


def install() -> None:
    _SharedGenerator(random, vars(random)["_inst"], random.Random)
    random.Random.seed = _seeding(random.Random.seed, "a", position=1)  # type: ignore[method-assign]
    replace(os, "urandom", _urandom)
    when_imported("uuid", lambda module: replace(module, "uuid1", _uuid1))
    when_imported("secrets", lambda module: replace(module, "token_bytes", _token))
    when_imported("numpy.random", _watch_numpy)


def _watch_numpy(module: Any) -> None:
    _SharedGenerator(module, module.mtrand._rand, lambda seed: module.RandomState(seed % 2**32))
    module.default_rng = _seeding(module.default_rng, "seed", position=0)


def _seeding(original: Original, parameter: str, position: int) -> Original:
    """A generator that the project makes without a seed is given one."""

    @functools.wraps(original)
    def seeded(*args: Any, **kwargs: Any) -> Any:
        given = args[position] if len(args) > position else kwargs.get(parameter)
        if given is None and (found := readers.find(sys._getframe().f_back, "chance")):
            kwargs.pop(parameter, None)
            args = (*args[:position], int.from_bytes(_next_bytes(found[0], "seed"), "big"), *args[position + 1 :])
        return original(*args, **kwargs)

    return seeded


def _urandom(original: Original, size: int, /) -> Any:
    """`uuid4` is reached through this, since libraries hold references of their own to that function."""
    caller = sys._getframe().f_back
    if not (caller and caller.f_code.co_name == "uuid4" and size == 16):
        return original(size)
    if found := readers.find(caller, "chance"):
        return _next_bytes(found[0], "uuid4")
    generated_ids.note_uuid(data := original(size))
    return data


def _uuid1(original: Original, *args: Any, **kwargs: Any) -> Any:
    made = original(*args, **kwargs)
    if found := readers.find(sys._getframe().f_back, "chance"):
        return type(made)(found[0].read("uuid1", lambda: made.hex))
    generated_ids.note_uuid(made.bytes)
    return made


def _token(original: Original, nbytes: int | None = None) -> Any:
    caller: FrameType | None = sys._getframe().f_back
    if nbytes and 0 < nbytes <= _LONGEST_KEPT_TOKEN and (found := readers.find(caller, "chance")):
        return _next_bytes(found[0], "token")[:nbytes]
    return original(nbytes)


def _next_bytes(reader: readers.Reader, what: str) -> bytes:
    """Unlike `random`'s numbers, these can't be guessed from the earlier ones."""
    return hashlib.blake2b(str(next(_generator(reader, what, itertools.count))).encode(), digest_size=16).digest()


def _generator(reader: readers.Reader, what: str, make: Callable[[int], Any]) -> Any:
    if (key := (reader.identity, what)) not in (generators := _generators()):
        generators.setdefault(key, make(_seed_for(reader, what)))
    return generators[key]


def _seed_for(reader: readers.Reader, what: str) -> int:
    return int(reader.read(what, lambda: _real_bytes(16).hex()), 16)
