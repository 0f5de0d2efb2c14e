"""Stamps of large data: long lists, big dicts, arrays and data frames.

Data is always read whole. What is slow to read is not read again within the same task, unless a sample of it differs
or a tool has run whose code could change it in place.
"""

from __future__ import annotations

import enum
import io
import itertools
import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ...wire.stamps import stamp
from .. import scopes
from .ownership import attributes_of, is_own_class, is_plain_class, package_of
from .portable import is_portable, portable

Describe = Callable[[Any], str]  # for the items that JSON has no form for

_ARRAY_PACKAGES = ("numpy", "pandas", "pyarrow", "polars", "torch")
_TO_PLAIN_DATA = ("to_pydict", "to_pylist", "to_dicts", "tolist", "to_list")
_SLOW_SECONDS, _SAMPLE_SIZE, _MANY_ITEMS = 0.01, 200, 5000


class _Slow(NamedTuple):
    data: Any  # kept alive, so that its id stays its own
    sample: str
    whole: str


_slow = scopes.per_run(dict[int, _Slow])
_task = scopes.per_run(list[object])  # the one that `_slow` is good for


def is_array(cls: type) -> bool:
    return (
        package_of(cls) in _ARRAY_PACKAGES
        and hasattr(cls, "__len__")
        and any(hasattr(cls, each) for each in ("iloc", *_TO_PLAIN_DATA))
    )


def bulk_stamp(data: Any, describe: Describe) -> str:
    known = _slow().get(id(data))
    if known and known.sample == _sample_stamp(data, describe):
        return known.whole
    began = time.thread_time()
    whole = _whole_stamp(data, describe)
    if known or time.thread_time() - began > _SLOW_SECONDS:
        _slow()[id(data)] = _Slow(data, _sample_stamp(data, describe), whole)
    return whole


def look_from(task: object) -> None:
    """The program's own code runs between tasks, and between calls that belong to no task."""
    if task is None or _task() != [task]:
        forget()
    _task()[:] = [task]


def forget() -> None:
    _slow().clear()


def _sample_stamp(data: Any, describe: Describe) -> str:
    step = len(data) // _SAMPLE_SIZE + 1
    if is_array(type(data)) or isinstance(data, (list, tuple)):
        sample = getattr(data, "iloc", data)[::step]
    else:
        sample = list(itertools.islice(data.items() if isinstance(data, dict) else data, 0, None, step))
    return f"{len(data)} {_whole_stamp(sample, describe)}"


def _whole_stamp(data: Any, describe: Describe) -> str:
    if is_array(type(data)):
        return _array_stamp(data, describe)
    try:
        if isinstance(data, dict):
            keys = sorted(data)
            items = [keys, list(map(data.get, keys))]
        else:
            items = sorted(data) if isinstance(data, (set, frozenset)) else list(data)
        is_long = len(data) > _MANY_ITEMS
        if is_long and (pickled := _pickled(items)) and is_portable(pickled):
            return stamp(pickled)
        text = json.dumps(items, default=_by_attributes(describe) if is_long else describe, sort_keys=True)
    except (TypeError, ValueError, RuntimeError):  # keys that JSON can't have, items with no order, or a cycle
        texts = [describe(item) for item in list(data.items() if isinstance(data, dict) else data)]
        text = "\n".join(sorted(texts) if isinstance(data, (dict, set, frozenset)) else texts)
    return stamp(portable(text))


def _pickled(items: list[Any]) -> bytes | None:
    """Several times faster than JSON. None unless it holds only texts, numbers, lists and dicts."""
    import pickle

    class PlainPickler(pickle.Pickler):
        def reducer_override(self, _value: Any) -> Any:
            raise ValueError

    pickler = PlainPickler(file := io.BytesIO(), protocol=3)  # in this one a set, which has no order, is refused too
    pickler.fast = True  # so that it doesn't matter which equal strings are one object
    with suppress(ValueError, RuntimeError):
        pickler.dump(items)
        return file.getvalue()
    return None


def _by_attributes(describe: Describe) -> Callable[[Any], Any]:
    """A quick way through many instances of the project's classes. The first of each is described in full."""
    numbers: dict[int, tuple[int, Any]] = {}
    classes: set[type] = set()

    def form_of(value: Any) -> Any:
        if (cls := type(value)) not in classes:
            if is_own_class(cls) and is_plain_class(cls) and not issubclass(cls, (enum.Enum, type)):
                classes.add(cls)
            return describe(value)
        if id(value) in numbers:
            return ["the same as", numbers[id(value)][0]]
        numbers[id(value)] = len(numbers), value
        return [cls.__name__, attributes_of(value)]

    return form_of


def _array_stamp(array: Any, describe: Describe) -> str:
    if package_of(type(array)) == "pandas":
        labels = str(list(getattr(array, "columns", ())))
        try:
            return stamp(labels.encode() + sys.modules["pandas"].util.hash_pandas_object(array).to_numpy().tobytes())
        except TypeError:  # cells that hold lists
            return stamp(labels + _whole_stamp(array.to_numpy().tolist(), describe))
    if hasattr(array, "tobytes") and not array.dtype.hasobject:
        return stamp(f"{array.shape} {array.dtype} {stamp(array.tobytes())}")
    convert = next(getattr(array, name) for name in _TO_PLAIN_DATA if hasattr(array, name))
    plain = convert()
    if isinstance(plain, dict):  # of columns
        return stamp(str([(name, _whole_stamp(column, describe)) for name, column in plain.items()]))
    return _whole_stamp(plain if isinstance(plain, list) else [plain], describe)
