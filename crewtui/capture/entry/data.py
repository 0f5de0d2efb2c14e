"""Writing a function's arguments as JSON. `reentry.arguments` reads them back.

JSON's own types are written as they are. Any other value is an object whose `$` names its sort. Only the project's own
classes are named, so that a recording can't have a library's class built.
"""

from __future__ import annotations

import base64
import collections
import datetime
import enum
import functools
import io
import sys
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from types import ModuleType
from typing import Any

from ...wire.project_files import is_cell, is_project_file, project_path
from ...wire.protocol import Json

MOST_VALUES = 20_000
_MOST_BYTES = 10 * 1024 * 1024
_DEEPEST = 30
# Each of these is rebuilt from its text.
TEXTUAL = {"decimal:Decimal", "uuid:UUID", "fractions:Fraction", "ipaddress:IPv4Address", "ipaddress:IPv6Address"}
TEXTUAL |= {"pydantic.networks:HttpUrl", "pydantic.networks:AnyHttpUrl", "pydantic.networks:AnyUrl"}
# A framework hands these to a function, and a new one does as well.
HELPERS = {"fastapi.background:BackgroundTasks", "starlette.background:BackgroundTasks"}
HELPERS |= {"starlette.responses:Response", "gradio.helpers:Progress"}
# The libraries' models that hold nothing but data.
MODELS = {"crewai.crews.crew_output:CrewOutput", "crewai.tasks.task_output:TaskOutput"}
MODELS |= {"crewai.types.usage_metrics:UsageMetrics", "crewai.tasks.output_format:OutputFormat"}
MODELS |= {"fastapi.security.http:HTTPAuthorizationCredentials"}
_REQUESTS = {"starlette.requests:Request", "rest_framework.request:Request"}
_REQUESTS |= {"django.core.handlers.wsgi:WSGIRequest", "django.core.handlers.asgi:ASGIRequest"}


class NotData(Exception):
    """The value can't be rebuilt in another process. The message names its class."""


class Writer:
    """Writes values until it has used up its room."""

    def __init__(self, room: int = MOST_VALUES) -> None:
        self.request: Any = None  # a web request that it has met; it is described later, once its body has been read
        self._room, self._bytes = room, _MOST_BYTES

    def write(self, value: Any, depth: int = 0) -> Any:
        self._room -= 1
        if self._room < 0 or depth > _DEEPEST:
            raise NotData("very large value")
        kind = type(value)
        if kind is str:
            self._take(len(value))
            return value
        if value is None or kind in (int, bool):
            return value
        if kind is float:
            return value if value - value == 0 else {"$": "float", "text": repr(value)}
        if kind is list:
            return [self.write(item, depth + 1) for item in value]
        if kind is dict and all(type(key) is str and key != "$" for key in value):
            return self._fields(value.items(), depth)
        return self._simple(value, depth) or self._object(value, depth)

    def those_that_are_data(self, values: Iterable[tuple[str, Any]]) -> Json:
        written = {}
        for name, value in values:
            room = self._room, self._bytes
            try:
                written[name] = self.write(value)
            except NotData:
                self._room, self._bytes = room[0] - 100, room[1]
        return written

    def _take(self, size: int) -> None:
        self._bytes -= size
        if self._bytes < 0:
            raise NotData("very large value")

    def _fields(self, fields: Iterable[tuple[str, Any]], depth: int) -> Json:
        return {name: self.write(value, depth + 1) for name, value in fields}

    def _simple(self, value: Any, depth: int) -> Json | None:
        kind, name = type(value), _full_name(type(value))
        if kind in (tuple, set, frozenset, collections.deque):
            return {"$": kind.__name__, "items": self.write(list(value), depth)}
        if kind in (dict, collections.OrderedDict):
            return {"$": kind.__name__, "items": self.write([list(pair) for pair in value.items()], depth)}
        if kind in (bytes, bytearray):
            self._take(len(value))
            try:
                return {"$": "bytes", "text": value.decode()}  # as text, so that a secret in it can be found
            except UnicodeDecodeError:
                return {"$": "bytes", "base64": base64.b64encode(value).decode()}
        if kind in (datetime.datetime, datetime.date, datetime.time):
            return {"$": kind.__name__, "text": value.isoformat()}
        if kind is datetime.timedelta:
            return {"$": "timedelta", "items": [value.days, value.seconds, value.microseconds]}
        if issubclass(kind, PurePath):
            return {"$": "path", "text": (_in_project(value) if value.is_absolute() else None) or value.as_posix()}
        if name in TEXTUAL:
            return {"$": "textual", "class": name, "text": str(value)}
        if name in HELPERS:
            return {"$": "helper", "class": name}
        if name == "pydantic.types:SecretStr":
            return {"$": "secret", "password": value.get_secret_value()}
        if name in _REQUESTS:
            self.request = value
            return {"$": "request"}
        return self._upload(value, name, depth)

    def _upload(self, value: Any, name: str, depth: int) -> Json | None:
        if name.endswith(".datastructures:UploadFile") and type(held := getattr(value.file, "_file", 0)) is io.BytesIO:
            fields = {"name": value.filename, "type": value.content_type, "content": held.getvalue()}
            return {"$": "upload", "fields": self.write(fields, depth)}
        if name.startswith("streamlit.") and isinstance(value, io.BytesIO):
            fields = {"name": value.name, "type": getattr(value, "type", ""), "content": value.getvalue()}
            return {"$": "file", "fields": self.write(fields, depth)}
        return None

    def _object(self, value: Any, depth: int) -> Any:
        kind = type(value)
        place = {"class": _full_name(kind)} if _full_name(kind) in MODELS else place_of(kind)
        if issubclass(kind, enum.Enum) and place:
            return {"$": "member", **place, "member": value.name}
        if issubclass(kind, str) and not issubclass(kind, enum.Enum):
            return self.write(str.__str__(value))
        if hasattr(kind, "model_fields") and place:
            if hasattr(kind, "settings_customise_sources"):  # it is read from the environment, wherever that is
                return {"$": "settings", **place}
            return {"$": "model", **place, "fields": self._fields(_model_fields(value), depth)}
        if issubclass(kind, tuple) and hasattr(kind, "_fields") and place:
            return {"$": "record", **place, "fields": self._fields(value._asdict().items(), depth)}
        if place and "django.views.generic.base:View" in map(_full_name, kind.__mro__):  # it is made for one request
            return {"$": "object", **place, "fields": self.those_that_are_data(vars(value).copy().items())}
        if not hasattr(kind, "__dataclass_fields__") and (held := _global_holding(value)):
            return held
        if place and all(base is object or place_of(base) for base in kind.__mro__):
            slots = (name for base in kind.__mro__ for name in vars(base).get("__slots__", ()) if name[:2] != "__")
            fields = {name: getattr(value, name) for name in slots if hasattr(value, name)}
            fields |= getattr(value, "__dict__", {})
            try:
                return {"$": "object", **place, "fields": self._fields(fields.items(), depth)}
            except NotData:
                pass
        raise NotData(kind.__name__)


def place_of(kind: type) -> Json | None:
    """Where a class of the project is defined. None for any other class, and for one that a function defines."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if isinstance(file, str) and is_own_file(file) and "<locals>" not in kind.__qualname__:
        return {"file": name_in_project(file), "module": kind.__module__, "name": kind.__qualname__}
    return None


def project_modules() -> Iterator[ModuleType]:
    return filter(None, map(sys.modules.get, _project_module_names(len(sys.modules))))


@functools.lru_cache(maxsize=4096)
def name_in_project(file: str) -> str:
    return PurePath(project_path(file)).as_posix()


@functools.lru_cache(maxsize=16384)
def is_own_file(file: str) -> bool:
    """Whether it is a module of the project, which a replay can import."""
    return file.endswith(".py") and "site-packages" not in file and is_project_file(file) and not is_cell(file)


@functools.lru_cache(maxsize=1)
def _project_module_names(_count: int) -> list[str]:
    modules = [(name, module) for name, module in sys.modules.copy().items() if type(module) is ModuleType]
    return [name for name, module in modules if is_own_file(vars(module).get("__file__") or "")]


def _global_holding(value: Any) -> Json | None:
    """An object that a module made as it was imported will be made again."""
    if callable(value) or isinstance(value, ModuleType):
        return None
    for module in project_modules():
        for name, held in vars(module).copy().items():
            if held is value:
                return {
                    "$": "global",
                    "file": name_in_project(str(module.__file__)),
                    "module": module.__name__,
                    "name": name,
                }
    return None


def _model_fields(model: Any) -> Iterator[tuple[str, Any]]:
    """A field that has its default is left out, so that a replay sees today's default."""
    for name, field in type(model).model_fields.items():
        if (value := vars(model).get(name)) is not field.default or name in model.model_fields_set:
            yield name, value
    yield from (model.model_extra or {}).items()


def _in_project(path: PurePath) -> str | None:
    return name_in_project(str(path)) if is_project_file(str(path)) else None


def _full_name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"
