"""Libraries that open files from native code, where Python doesn't see it. Their arguments name those files."""

from __future__ import annotations

import functools
import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import boundary
from ..files import overlay, reads
from ..files.native_writes import place_to_read
from ..patching import when_imported
from .packages import note_unwatched_write

_DUCKDB = r"connect|sql|query|execute|executemany|from_query|read_\w+|from_csv_auto|from_parquet"
# By module, a pattern of the functions that read. A class's name stands for its __init__.
_READERS = {
    "pyarrow": "memory_map|input_stream",
    "pyarrow.csv": "read_csv|open_csv",
    "pyarrow.json": "read_json|open_json",
    "pyarrow.feather": "read_feather|read_table",
    "pyarrow.orc": "read_table|ORCFile",
    "pyarrow.parquet": r"read_\w+|ParquetFile|ParquetDataset",
    "pyarrow.dataset": "dataset",
    "polars": r"(read|scan)_\w+",
    "duckdb": _DUCKDB,
    "lxml.etree": "parse",
    "cv2": "imread",
    "pymupdf": "Document",
    "pypdfium2": "PdfDocument",
    "faiss": "read_index",
    "onnxruntime": "InferenceSession",
}
_QUOTED = re.compile(r"""'([^']+)'|"([^"]+)\"""")
_READ_IN_SQL = re.compile(r"(\b(?:from\s+|join\s+|read_\w+\s*\(\s*)')([^']+)", re.IGNORECASE)
_SQL_THAT_WRITES = re.compile(
    r"(^|;)\s*(copy\b.*\bto|export|insert|update|delete|create|drop|alter|merge|truncate)\b", re.IGNORECASE | re.DOTALL
)
_MOST_FILES = 1000


def install() -> None:
    for module, pattern in _READERS.items():
        when_imported(module, functools.partial(_watch, pattern=pattern))
    when_imported("duckdb", lambda duckdb: _watch(duckdb.DuckDBPyConnection, _DUCKDB))


def _watch(owner: ModuleType | type, pattern: str) -> None:
    for name, value in list(vars(owner).items()):
        if re.fullmatch(pattern, name):
            with suppress(TypeError):  # a native class can't be changed
                if isinstance(value, type):
                    value.__init__ = _noting(value.__init__)  # type: ignore[misc]
                else:
                    setattr(owner, name, _noting(getattr(owner, name), is_sql=pattern == _DUCKDB))


def _noting(read: Callable[..., Any], is_sql: bool = False) -> Callable[..., Any]:
    @functools.wraps(read)
    def noting(*args: Any, **kwargs: Any) -> Any:
        for text in _texts([*args, *kwargs.values()]) if boundary.observations() or boundary.watching() else ():
            for name in [text, *("".join(each) for each in _QUOTED.findall(text))] if is_sql else [text]:
                _note_files(name)
            if is_sql and _SQL_THAT_WRITES.search(text):
                note_unwatched_write()
        if overlay.covered:
            args = tuple(_in_overlay(each, is_sql) for each in args)
            kwargs = {key: _in_overlay(each, is_sql) for key, each in kwargs.items()}
        return read(*args, **kwargs)

    return noting


def _in_overlay(given: Any, is_sql: bool) -> Any:
    """The argument, with the private copy of each file that it names."""
    if type(given) is list and len(given) <= _MOST_FILES and not is_sql:
        return [place_to_read(each) for each in given]
    if is_sql and isinstance(given, str):
        given = _READ_IN_SQL.sub(lambda found: found[1] + place_to_read(found[2]), given)
    return place_to_read(given)


def _texts(arguments: list[Any]) -> Iterator[str]:
    for each in arguments:
        if isinstance(each, (list, tuple)):
            yield from _texts(list(each[:_MOST_FILES]))
        elif isinstance(each, (str, os.PathLike)):
            yield os.fsdecode(each)


def _note_files(name: str) -> None:
    """It may name a file, a folder or a pattern, or be no path at all."""
    if len(name) > 1024 or "\0" in name or "\n" in name or not re.search(r"\w", name):
        return
    with boundary.unwatched():
        path = Path(name).absolute()
        is_pattern = "*" in name and not re.search(r"\s", name)
        found = [Path(each) for each in glob.glob(str(path), recursive=True)] if is_pattern else [path]  # noqa: PTH207
        found += path.rglob("*") if os.path.isdir(path) else ()  # noqa: PTH112
        folders = {each for each in found if os.path.isdir(each)} | {each.parent for each in found if is_pattern}  # noqa: PTH112
        files = [each for each in found if os.path.isfile(each)]  # noqa: PTH113
    for folder in folders:
        reads.note("folder", str(folder))
    for file in files[:_MOST_FILES]:
        reads.note("file", str(file))
