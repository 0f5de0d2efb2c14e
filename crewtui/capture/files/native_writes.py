"""Libraries that write files from native code. Each is told where to write, once the change has had its verdict."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from typing import Any

from .. import boundary
from ..native_functions import set_in_native_class
from ..overrides import overrides
from ..patching import when_imported
from . import changes, overlay, paths

# By module: the class, if any, a pattern of its functions that write, and the place of the path among their arguments.
_WRITERS = {
    "pyarrow.parquet": [("ParquetWriter", "__init__", 1)],  # `write_table` comes by here
    "pandas.io.parquet": [("", "to_parquet", 1)],
    "pyarrow.csv": [("", "write_csv", 1)],
    "pyarrow.feather": [("", "write_feather", 1)],
    "polars": [
        ("DataFrame", "write_(csv|parquet|ipc|json|ndjson|avro)", 1),
        ("LazyFrame", "sink_(csv|parquet|ipc|ndjson)", 1),
    ],
    "duckdb": [("DuckDBPyRelation", "(to|write)_(csv|parquet)", 1)],
    "lxml.etree": [("_ElementTree", "write|write_c14n", 1)],
    "cv2": [("", "imwrite", 0)],
    "pymupdf": [("Document", "save", 1)],
    "faiss": [("", "write_index", 1)],
}
_NOT_ONE_LOCAL_FILE = ("filesystem", "partition_cols", "partition_by")
_PATH_PARAMETERS = ("where", "output_file", "dest", "file", "path", "file_name", "filename")


def install() -> None:
    for module, writers in _WRITERS.items() if not overrides.recording else ():
        for writer in writers:
            when_imported(module, functools.partial(_watch, *writer))


def place_to_write(given: Any, truncates: bool = True) -> Any:
    """The path itself, or that of its private copy. Anything but a local file's path is returned as it is."""
    if not (path := _local(given)) or overlay.as_seen(path) != path:  # one writer may call another
        return given
    with boundary.unwatched():
        if os.path.isdir(path):
            return given
    return changes.write(path, lambda: given, lambda: overlay.take_over(path), truncates)


def place_to_read(given: Any) -> Any:
    if not (overlay.covered and (path := _local(given))):
        return given
    with paths.directly():
        shown = overlay.locate(path)
        return shown if shown != path and os.path.isfile(shown) else given


def private_database(path: str, log_suffix: str) -> str | None:
    """A sandboxed run's copy of a database. Its log of recent changes is copied too."""
    if not changes.is_diverted(path):
        return None
    with paths.directly():
        if not os.path.isdir(overlay.locate(os.path.dirname(path))):
            return None
        overlay.take_over(path + log_suffix)
        return overlay.take_over(path)


def _local(given: Any) -> str | None:
    is_path = isinstance(given, (str, os.PathLike)) and "://" not in str(given) and not paths.is_direct.get()
    return paths.absolute(os.path.expanduser(given)) if is_path else None


def _watch(class_name: str, pattern: str, position: int, module: Any) -> None:
    owner = getattr(module, class_name) if class_name else module
    for name in [name for name in vars(owner) if re.fullmatch(pattern, name)]:
        writer = _redirected(getattr(owner, name), position)
        try:
            setattr(owner, name, writer)
        except TypeError:
            set_in_native_class(owner, name, writer)


def _redirected(write: Callable[..., Any], position: int) -> Callable[..., Any]:
    @functools.wraps(write)
    def redirected(*args: Any, **kwargs: Any) -> Any:
        if boundary.watching() and not any(map(kwargs.get, _NOT_ONE_LOCAL_FILE)):
            place = functools.partial(place_to_write, truncates=not kwargs.get("incremental"))
            args = tuple(place(each) if index == position else each for index, each in enumerate(args))
            kwargs = {key: place(each) if key in _PATH_PARAMETERS else each for key, each in kwargs.items()}
        return write(*args, **kwargs)

    return redirected
