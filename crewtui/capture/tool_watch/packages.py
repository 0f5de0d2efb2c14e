"""The packages that a tool uses: their stamps, and whether they hold native code that can't be watched."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ...wire.stamps import path_stamp, stamp
from .. import boundary
from ..files import reads
from .contents import CODE_TYPES
from .ownership import attributes_of, is_own_file, is_own_module

_NATIVE_FILES = tuple(importlib.machinery.EXTENSION_SUFFIXES)
_CALLS_ANY_NATIVE_CODE = {"ctypes", "_ctypes", "cffi", "_cffi_backend", "dbm", "mmap", "multiprocessing"}
# Their native code only computes or reads, or its requests and writes are watched.
_KNOWN_NATIVE = frozenset(
    """
    numpy scipy pandas sklearn statsmodels numexpr numba bottleneck sympy gmpy2 shapely pyproj ortools cvxpy
    pyarrow polars duckdb _duckdb fastparquet python_calamine matplotlib PIL cv2 skimage fitz pymupdf pypdfium2 pikepdf
    torch torchvision torchaudio onnxruntime xgboost lightgbm faiss hnswlib spacy gensim tokenizers safetensors tiktoken
    sentencepiece pydantic pydantic_core msgspec orjson ujson simplejson rapidjson jiter msgpack yaml ruamel tomli
    lxml selectolax markupsafe regex re2 rapidfuzz Levenshtein jellyfish charset_normalizer chardet cchardet rpds
    pendulum ciso8601 fastuuid uuid_utils xxhash mmh3 blake3 cryptography bcrypt nacl Crypto brotli zstandard lz4
    wrapt greenlet lazy_object_proxy pyrsistent multidict yarl frozenlist propcache aiohttp websockets tornado
    sqlalchemy psycopg psycopg2 psycopg_binary chromadb lancedb litellm reportlab black mypy
    asyncpg grpc curl_cffi pycurl uvloop MySQLdb mariadb
    """.split()  # noqa: SIM905
)
# Where one of those packages writes a file from native code.
_NATIVE_WRITERS = re.compile(
    r"(write|sink)_(table|parquet|csv|ipc|feather|json|ndjson|dataset|to_dataset)|imwrite|ParquetWriter"
)
_WITH_NATIVE_WRITERS = {"pyarrow", "polars", "duckdb", "cv2"}


class Package(NamedTuple):
    stamp: str | None  # None if it is not installed
    is_opaque: bool = False
    has_version: bool = True


def stamps_of(names: Iterable[str]) -> dict[str, str | None]:
    found = ((name, package_named(name)) for name in names)
    return {
        f"package:{name}": package.stamp for name, package in found if package and name not in sys.stdlib_module_names
    }


def with_dependencies(names: Iterable[str]) -> set[str]:
    """A package with no version is often the user's own, so those that it uses count too."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            if (package := package_named(name)) and not package.has_version:
                waiting += _imported_by(name)
    return found


def is_opaque(names: set[str], mentioned: set[str]) -> bool:
    if not names.isdisjoint(_WITH_NATIVE_WRITERS) and any(map(_NATIVE_WRITERS.fullmatch, mentioned)):
        return True
    return any(package and package.is_opaque for package in map(package_named, names))


@functools.cache
def package_named(name: str) -> Package | None:
    """None for the project's own Python code, for crewtui, and for most of the standard library."""
    if name in sys.stdlib_module_names:
        return Package(None, is_opaque=True) if name in _CALLS_ANY_NATIVE_CODE else None
    if name in ("", "None", "__main__", __name__.partition(".")[0]):
        return None
    with boundary.unwatched():
        if not (places := _places_of(name)):
            return Package(None)
        releases = {release: files for place in places for release, files in _releases_of(place)}
        if releases:
            is_native = any(file.endswith(_NATIVE_FILES) for files in releases.values() for file in files)
            is_unknown = name in _CALLS_ANY_NATIVE_CODE or (is_native and name not in _KNOWN_NATIVE)
            return Package(stamp(" ".join(sorted(releases))), is_unknown)
        is_own = all(is_own_file(str(place)) for place in places)
        if is_own and not places[0].name.endswith(_NATIVE_FILES):
            return None
        files = sorted(file for place in places for file in _code_files(place))
        content = stamp(" ".join(f"{file.name} {path_stamp('file', file)}" for file in files))
    is_native = any(file.name.endswith(_NATIVE_FILES) for file in files)
    return Package(content, is_native and name not in _KNOWN_NATIVE, has_version=False)


def install() -> None:
    """An import statement shows in a tool's code. These two functions import by a name that is known only later."""
    import_module, spec_from_file = importlib.import_module, importlib.util.spec_from_file_location

    @functools.wraps(import_module)
    def noting_module(name: str, package: str | None = None) -> ModuleType:
        module = import_module(name, package)
        if boundary.observations():
            _note_import(module, set())
        return module

    @functools.wraps(spec_from_file)
    def noting_file(*args: Any, **kwargs: Any) -> Any:
        if (spec := spec_from_file(*args, **kwargs)) and spec.origin and is_own_file(spec.origin):
            reads.note("file", str(Path(spec.origin).absolute()))
        return spec

    importlib.import_module, importlib.util.spec_from_file_location = noting_module, noting_file


def _note_import(module: ModuleType, noted: set[ModuleType]) -> None:
    if is_own_module(module):
        noted.add(module)
        reads.note("file", str(Path(module.__file__ or "").absolute()))
        for used in _modules_used_by(module) - noted:
            _note_import(used, noted)
    elif (caller := next(boundary.callers(), None)) and boundary.is_project_code(caller):
        name = str(attributes_of(module).get("__name__")).partition(".")[0]
        for key, value in stamps_of([name]).items():
            boundary.note_read(key, lambda value=value: value)  # type: ignore[misc]
        if is_opaque({name}, set()):
            note_unwatched_write()


def note_unwatched_write() -> None:
    for observed in boundary.observations():
        observed["opaque"] = True


def _modules_used_by(module: ModuleType) -> set[ModuleType]:
    code = (each for each in attributes_of(module).values() if issubclass(type(each), CODE_TYPES))
    found = (each if isinstance(each, ModuleType) else sys.modules.get(each.__module__) for each in code)
    return {each for each in found if isinstance(each, ModuleType)}


@functools.cache
def _imported_by(name: str) -> list[str]:
    """Read from its source, since it may not have been imported yet."""
    statement = re.compile(r"^\s*(?:from|import) +(\w+)", re.MULTILINE)
    with boundary.unwatched():
        files = (file for place in _places_of(name) for file in _code_files(place) if file.suffix == ".py")
        names = {found for file in files for found in statement.findall(file.read_text("utf-8", "replace"))}
        return sorted(each for each in names if _places_of(each))


def _places_of(name: str) -> list[Path]:
    """A module's file, or a package's folders. Nothing is imported."""
    with suppress(ImportError, ValueError, AttributeError):
        if spec := importlib.util.find_spec(name):
            return [Path(each) for each in spec.submodule_search_locations or [spec.origin or ""] if each]
    return []


def _code_files(place: Path) -> Iterator[Path]:
    files = place.rglob("*") if place.is_dir() else [place]
    return (file for file in files if file.name.endswith((".py", *_NATIVE_FILES)) and file.is_file())


def _releases_of(place: Path) -> Iterator[tuple[str, list[str]]]:
    """The installed releases, such as `requests-2.32.3`, that put files here, each with those files."""
    records = sorted(place.parent.glob("*.dist-info/RECORD"))
    namesakes = [each for each in records if each.parent.name.partition("-")[0].lower() == place.stem.lower()]
    line = re.compile(rf"^({re.escape(place.name)}(?:/[^,]*)?),", re.MULTILINE)
    for record in namesakes or records:
        with suppress(OSError):
            if place.name in (text := record.read_text("utf-8", "replace")) and (files := line.findall(text)):
                yield record.parent.stem, files
