"""What an object holds, as stamps that are the same in every process and checkout where it holds the same."""

from __future__ import annotations

import collections
import contextvars
import enum
import functools
import gc
import io
import os
import re
import sys
import threading
import time
import types
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ...wire.secrets import is_credential
from ...wire.stamps import stamp
from ...wire.system import WINDOWS
from .. import boundary, environment, generated_ids, scopes, spans
from ..fingerprint import fingerprint
from .documents import is_document
from .large_data import bulk_stamp, is_array
from .ownership import attributes_of, is_own_class, is_own_function, is_plain_class, package_of
from .portable import portable, without_inherited
from .sign_ins import is_http_client

UNKNOWN_SECRET = "?"  # a placeholder stands in for it today
CODE_TYPES = (types.FunctionType, types.BuiltinFunctionType, types.ModuleType, type)
CACHED_FUNCTION: type = type(functools.cache(print))

# Each gives the settings of a library's object that it knows, and None for any other. An adapter adds its own.
library_views: list[Callable[[Any], dict[str, Any] | None]] = []

_CONTAINERS = (dict, list, tuple, set, frozenset, collections.deque)
_SHOWN_BY_STR = {"pathlib", "decimal", "fractions", "ipaddress", "zoneinfo", "datetime", "uuid"}
_HOLDERS = {"SimpleNamespace", "Namespace", "Template", "UserDict", "UserList", "ChainMap", "_local"}
# Of HTTP clients, their headers, and ConfigParser.
_PRIVATE_SETTINGS = {"_base_url", "_headers", "_custom_headers", "_params", "_store", "_sections"}
_NO_SETTING = re.compile(r"(^|_)(pid|fd|ident|at|time|timestamp|count|(?<!api_)version)$|user_agent")  # of attributes
_ABOUT_THE_CLIENT = re.compile(r"user.agent|accept.encoding|^x-.*version$", re.IGNORECASE)  # of headers
# Any other library's object may hold data that we can't read. So may those of these standard packages.
_HOLDS_NO_DATA = re.compile(
    r"(Client|Session|Pool|Engine|Adapter|Transport|Resource|Credentials|Logger|Console|Lock|Executor|AI|Anthropic)$"
)
_HOLD_DOCUMENTS = {"xml", "html", "email", "mailbox", "zipfile", "tarfile", "csv", "_csv", "_io", "shelve", "mmap"}
_TIMER_NAME = re.compile(r"start|beg[aiu]n|deadline|time|last|since|expir|until|tick|clock|^_*t\d?$", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_MOST_PARTS, _PART_DEPTH = 200, 3  # a bigger or deeper dict is one part
_MOST_ITEMS, _MOST_VISITS = 100, 2000  # past these, data is read in bulk
_MOST_DEPTH, _LIBRARY_DEPTH = 20, 2
_LONGEST_TEXT, _LONGEST_SEARCHED = 200, 10_000  # in characters; the second is for secrets
_TIMERS = [(timer, timer()) for timer in (time.monotonic, time.perf_counter)]


class Part(NamedTuple):
    content: str
    secret: str  # the salted stamp of the credentials in it, which `content` leaves out
    is_own: bool  # False for a library's object
    is_whole: bool = True  # False if it holds data that `content` doesn't cover, such as a parsed workbook


class Contents:
    """A snapshot of an object. A dict or an instance has a part for each key, so that changes can be told apart."""

    def __init__(self, name: str, value: Any, meet: Callable[[Any], None]) -> None:
        """`meet` is given the functions, classes, modules and frameworks' objects that turn up inside."""
        self.parts: dict[str, Part] = {}
        self.http_clients: list[Any] = []
        self.holds_document = False
        self._meet = meet
        self._around: list[int] = []
        self._visits = self._library_depth = self._client_depth = 0
        self._add_parts("", name, value, 0)

    def _add_parts(self, path: str, name: str, value: Any, depth: int) -> None:
        self._secrets: list[str] = []
        self._is_whole = True
        self._described: dict[int, tuple[Any, str]] = {}  # so that an object that many others hold is read once
        self._visits += 1
        items = None
        with suppress(Exception):  # it is then described whole
            items = self._own_items(value) if depth < _PART_DEPTH and self._visits < _MOST_VISITS else None
        if items is None or len(items) > _MOST_PARTS:
            text = self._describe_safely(value, name)
            self.parts[path] = Part(stamp(text), self._secret_stamp(), not text.startswith("library "), self._is_whole)
            return
        self.parts[path] = Part(type(value).__name__, "", is_own=True)
        for key, item in items.items():
            self._add_parts(f"{path}/{self._describe_safely(key)}", key if type(key) is str else name, item, depth + 1)

    def _own_items(self, value: Any) -> dict[Any, Any] | None:
        cls = type(value)
        if issubclass(cls, dict):
            items = without_inherited(value)
            return dict(dict.items(items)) if len(items) <= _MOST_PARTS else None
        is_instance = not issubclass(cls, (*_CONTAINERS, *CODE_TYPES, enum.Enum, str, int, float))
        if not (is_instance and is_own_class(cls) and is_plain_class(cls)):
            return None
        self._meet(cls)
        return attributes_of(value)

    def _secret_stamp(self) -> str:
        if any(map(environment.has_placeholder, self._secrets)):
            return UNKNOWN_SECRET
        return boundary.credential_stamp("\n".join(sorted(self._secrets))) if self._secrets else ""

    def _describe_safely(self, value: Any, name: str = "") -> str:
        if value is None or type(value) in (bool, int):
            return _number(value)
        if id(value) in self._described:
            return self._described[id(value)][1]
        if id(value) in self._around or len(self._around) > _MOST_DEPTH:
            return "..."
        self._around.append(id(value))
        self._visits += 1
        try:
            text = self._describe(value, name)
        except Exception:  # a client or a proxy may object to being looked at
            text = type(value).__name__
        finally:
            self._around.pop()
        text = text if len(text) < _LONGEST_TEXT else f"{text[:10]} {stamp(text)}"
        if not issubclass(type(value), (str, float)):  # their text depends on their name
            self._described[id(value)] = value, text
        return text

    def _describe(self, value: Any, name: str) -> str:
        cls = type(value)  # `isinstance` would wake a lazy proxy
        if issubclass(cls, enum.Enum):
            return f"{cls.__name__}.{value.name} {self._describe_safely(value.value)}"
        if issubclass(cls, str):
            return self._text(str.__str__(value), name)
        if issubclass(cls, (bytes, bytearray)):
            return stamp(bytes(value))
        if issubclass(cls, (int, float, complex, range)):
            is_moment = _is_timer_reading(name, value) or (self._library_depth and _is_date(value))
            return "a moment" if is_moment else repr(value)
        if issubclass(cls, _CONTAINERS):
            return self._container(value, name)
        if issubclass(cls, CODE_TYPES):
            self._meet(value)
            return _code_stamp(value)
        self.holds_document = self.holds_document or is_document(cls)
        if is_http_client(cls):
            self.http_clients.append(value)
        if is_own_class(cls):
            self._meet(cls if is_plain_class(cls) else value)
            return f"{_code_stamp(cls)} {self._container(attributes_of(value), name) if is_plain_class(cls) else ''}"
        self._meet(cls)
        if is_array(cls):
            return bulk_stamp(value, self._describe_safely)
        if package_of(cls) in sys.stdlib_module_names:
            return self._standard_object(value, name)
        return self._library_object(value, name)

    def _text(self, text: str, name: str) -> str:
        if len(text) > _LONGEST_SEARCHED:
            return stamp(portable(text))
        if _is_secret(name, text):
            self._secrets.append(text)
            return "None"  # as in a checkout that lacks the key
        is_generated = self._library_depth and _UUID.fullmatch(text) and generated_ids.found_in(text)
        return "an id" if is_generated else repr(portable(text))

    def _container(self, value: Any, name: str) -> str:
        if type(value) is dict:
            value = without_inherited(value)
        if len(value) > _MOST_ITEMS or self._visits > _MOST_VISITS:
            return bulk_stamp(value, self._describe_safely)
        if issubclass(type(value), dict):
            pairs = [(key, item) for key, item in list(dict.items(value)) if self._is_setting(key)]
            texts = (
                f"{self._describe_safely(key)}: {self._describe_safely(item, key if type(key) is str else name)}"
                for key, item in pairs
            )
            return f"{{{', '.join(sorted(texts))}}}"
        items = [self._describe_safely(item, name) for item in list(value)]
        return f"[{', '.join(sorted(items) if issubclass(type(value), (set, frozenset)) else items)}]"

    def _is_setting(self, key: Any) -> bool:
        return not (self._library_depth and type(key) is str and _ABOUT_THE_CLIENT.search(key))

    def _standard_object(self, value: Any, name: str) -> str:
        """Describe a standard library object by its data.

        A lock, a logger or an open file is described by its class.
        """
        cls, package = type(value), package_of(type(value))
        if package == "uuid":
            return self._text(str(value), "")
        if package in _SHOWN_BY_STR:
            is_now = self._library_depth and cls.__name__ == "datetime" and _is_date(value.timestamp())
            return "a moment" if is_now else portable(value.as_posix() if package == "pathlib" else str(value))
        if package in _HOLD_DOCUMENTS and cls not in (io.StringIO, io.BytesIO):
            self._is_whole = self._is_whole and (self._client_depth > 0 or (package == "_io" and value.writable()))
        if package == "sqlite3" and cls.__name__ == "Connection":  # one to a file is watched, and has a class of ours
            self._is_whole = False
            return f"a database in memory after {value.total_changes} changes"
        if package == "sqlite3" and cls.__name__ == "Cursor":
            return self._describe_safely(value.connection)
        if package == "configparser":
            return self._library_object(value, name)
        return f"{cls.__name__} {self._describe_safely(_data_in(value), name)}"

    def _library_object(self, value: Any, name: str) -> str:
        """Describe a library's object by its settings, and ignore its internal state."""
        cls = type(value)
        if hasattr(cls, "get_secret_value"):
            return self._describe_safely(value.get_secret_value(), "password")
        if cls.__name__.lower().endswith("url") or (package_of(cls) == "numpy" and hasattr(cls, "dtype")):
            return self._text(str(value), name)
        if cls.__name__ in ("Headers", "QueryParams") and package_of(cls).startswith("httpx"):
            return self._container(dict(value), name)
        held = attributes_of(value)
        for wrapped in filter(is_own_function, held.values()) if callable(value) else ():
            self._meet(wrapped)
        settings = next((each for view in library_views if (each := view(value)) is not None), None)
        is_client = bool(_HOLDS_NO_DATA.search(cls.__name__)) or package_of(cls) == __name__.partition(".")[0]
        is_record = (
            settings is not None or hasattr(cls, "__pydantic_fields_set__") or hasattr(cls, "__dataclass_fields__")
        )
        if settings is None:
            public = (key for key in held if not key.startswith("_") or key in _PRIVATE_SETTINGS)
            given = value.__pydantic_fields_set__ if hasattr(cls, "__pydantic_fields_set__") else public
            settings = {key: held.get(key) for key in given if is_record or not _NO_SETTING.search(key)}
            if not (is_client or self._client_depth) and (not is_record or _has_private_data(held)):
                self._is_whole = False
        if self._library_depth >= _LIBRARY_DEPTH and not is_record:
            return cls.__name__
        self._library_depth += 1
        self._client_depth += is_client
        try:
            return f"library {cls.__name__} {self._container(settings, name)}"
        finally:
            self._library_depth -= 1
            self._client_depth -= is_client


def _has_private_data(held: dict[str, Any]) -> bool:
    return any(key[0] == "_" and key[:2] != "__" and value is not None for key, value in held.items())


def is_per_thread(value: Any) -> bool:
    return issubclass(type(value), (contextvars.ContextVar, threading.local))


def _data_in(value: Any) -> Any:
    """What an object of the standard library holds for the program."""
    cls = type(value)
    if cls is types.MethodType:
        return [value.__func__, value.__self__]
    if cls is functools.partial:
        return [value.func, value.args, value.keywords]
    if cls is CACHED_FUNCTION:
        return [each for each in gc.get_referents(value) if each is not vars(value) and not isinstance(each, type)]
    if cls is contextvars.ContextVar:
        return value.get(None)
    if cls is re.Pattern:
        return [value.pattern, value.flags]
    if cls in (io.StringIO, io.BytesIO):
        return value.getvalue()
    if cls.__name__ in ("count", "array", "mappingproxy"):
        return dict(value) if cls is types.MappingProxyType else repr(value)
    if cls.__name__.endswith("Queue"):
        held = attributes_of(value)
        return held.get("queue", held.get("_queue"))
    return dict(value.__dict__) if cls.__name__ in _HOLDERS else None


def _number(value: int | None) -> str:
    return hex(value) if type(value) is int else str(value)  # Python refuses to write a very long integer in decimal


def _is_timer_reading(name: str, number: Any) -> bool:
    """Timers are not recorded, so the start of a stopwatch or a deadline differs in every run."""
    if type(number) is not float or not _TIMER_NAME.search(name):
        return False
    # A round number is more likely a setting. But Windows' `monotonic` counts whole milliseconds.
    is_round = round(number, 1 if WINDOWS else 5) == number
    if is_round and not WINDOWS:
        return False
    return any(start <= number <= timer() + (0 if is_round else 24 * 3600) for timer, start in _TIMERS)


def _is_date(number: Any) -> bool:
    return type(number) is float and abs(number - time.time()) < 24 * 3600


def _is_secret(name: str, text: str) -> bool:
    return _judged()(name, text)


_judged = scopes.per_run(lambda: functools.lru_cache(maxsize=16_384)(_judge))


def _judge(name: str, text: str) -> bool:
    if is_credential(name, text):
        spans.hide(text)
        return True
    return environment.has_placeholder(text) or environment.holds_secret(text)


_code_stamps: dict[object, str] = {}


def _code_stamp(code: Any) -> str:
    if isinstance(code, types.ModuleType):
        return "posixpath" if code is os.path else code.__name__  # the same on every system
    if not (is_own_function(code) or (isinstance(code, type) and is_own_class(code))):
        return str(code.__qualname__)
    if (key := getattr(code, "__code__", code)) not in _code_stamps:
        with boundary.unwatched():
            _code_stamps[key] = fingerprint(code)
    return _code_stamps[key]
