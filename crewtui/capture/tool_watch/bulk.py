"""Stamps of large data: long lists, big dicts, arrays and data frames."""

from __future__ import annotations

import itertools
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...wire.stamps import stamp
from .ownership import package_of
from .portable import portable

Describe = Callable[[Any], str]  # for the items that JSON has no form for

_ARRAY_PACKAGES = ("numpy", "pandas", "pyarrow", "polars", "torch")
_TO_PLAIN_DATA = ("to_pydict", "to_pylist", "to_dicts", "tolist", "to_list")
# Once data that is slow to read has used up its time, it is read again only when a sample of it has changed.
_SLOW_SECONDS, _ALLOWED_SECONDS, _ALLOWED_IN_ALL, _SAMPLE_SIZE = 0.005, 2.0, 10.0, 500


@dataclass
class _Slow:
    data: Any  # kept alive, so that its id stays its own
    seconds: float = 0
    sample: str = ""
    whole: str = ""


_slow: dict[int, _Slow] = {}


def is_array(cls: type) -> bool:
    return (
        package_of(cls) in _ARRAY_PACKAGES
        and hasattr(cls, "__len__")
        and any(hasattr(cls, each) for each in ("iloc", *_TO_PLAIN_DATA))
    )


def bulk_stamp(data: Any, describe: Describe) -> str:
    known = _slow.get(id(data))
    if known and _is_out_of_time(known) and known.sample == _sample_stamp(data, describe):
        return known.whole
    began = time.thread_time()
    whole = _whole_stamp(data, describe)
    if (seconds := time.thread_time() - began) > _SLOW_SECONDS or known:
        spent = known.seconds if known else 0
        _slow[id(data)] = _Slow(data, spent + seconds, _sample_stamp(data, describe), whole)
    return whole


def _is_out_of_time(known: _Slow) -> bool:
    return known.seconds > _ALLOWED_SECONDS or sum(each.seconds for each in _slow.values()) > _ALLOWED_IN_ALL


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
        plain = (
            data
            if isinstance(data, (dict, list, tuple))
            else sorted(data)
            if isinstance(data, (set, frozenset))
            else list(data)
        )
        text = json.dumps(plain, default=describe, sort_keys=True)
    except (TypeError, ValueError, RuntimeError):  # keys that JSON can't have, items with no order, or a cycle
        items = [describe(item) for item in list(data.items() if isinstance(data, dict) else data)]
        text = "\n".join(sorted(items) if isinstance(data, (dict, set, frozenset)) else items)
    return stamp(portable(text))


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
    return _whole_stamp([convert()], describe)
