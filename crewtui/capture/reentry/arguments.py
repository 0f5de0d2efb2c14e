"""Reading back the arguments that `entry.data` wrote, and fitting them to today's function."""

from __future__ import annotations

import base64
import collections
import dataclasses
import datetime
import enum
import functools
import inspect
import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ...wire.errors import Refusal
from ...wire.protocol import Json
from ...wire.secrets.marks import BARE_MARK, LOST_SECRET
from ...wire.secrets.names import sort_of
from ...wire.system import relative_path
from ..entry.data import HELPERS, MODELS, TEXTUAL
from ..overrides import overrides
from ..patching import find
from . import project_code

_FROM_ITEMS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: kind for kind in (tuple, set, frozenset, dict, collections.deque, collections.OrderedDict)},
    "timedelta": lambda items: datetime.timedelta(*items),
}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    **{kind.__name__: kind.fromisoformat for kind in (datetime.datetime, datetime.date, datetime.time)},
    "float": float,
    "path": Path,
    "bytes": str.encode,
}


class Reader:
    def __init__(self, request_for: Callable[[Reader], Any] = lambda _: None) -> None:
        self.background: list[Any] = []  # the tasks that a framework would run after the response
        self._request = functools.cache(lambda: request_for(self))

    def read_named(self, values: Json) -> Json:
        """Parameters, headers or widgets. One that held a secret takes it from `-i`, or from a variable."""
        return {name: self._secret(name, value) or self.read(value) for name, value in values.items()}

    def read(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.read, value))
        if not isinstance(value, dict):
            return value
        if "$" not in value:
            return {name: self.read(each) for name, each in value.items()}
        try:
            return self._tagged(value["$"], value)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise Refusal(f"a recorded argument ({value['$']}) can't be rebuilt: {error!r}") from None

    def _secret(self, name: str, value: Any) -> str | None:
        variable, scheme = re.sub(r"\W+", "_", name).strip("_").upper(), ""
        if isinstance(value, dict) and value.get("$") == "variable":
            variable, scheme = str(value.get("name")), {"Bearer": "Bearer ", "Token": "Token "}.get(value["scheme"], "")
        elif value not in (LOST_SECRET, BARE_MARK):
            return None
        # Someone else's recording must not be able to put a variable into a prompt.
        held = os.environ.get(variable) if sort_of(name) and sort_of(variable) else None
        return scheme + str(overrides.inputs.get(name) or held or LOST_SECRET)

    def _tagged(self, sort: str, value: Json) -> Any:
        if sort in _FROM_ITEMS:
            return _FROM_ITEMS[sort](self.read(value["items"]))
        if sort in _FROM_TEXT:
            return base64.b64decode(value["base64"]) if "base64" in value else _FROM_TEXT[sort](value["text"])
        if sort == "textual":
            return _listed(value, TEXTUAL)(value["text"])
        if sort == "secret":
            return find("pydantic:SecretStr")(value["password"].replace(BARE_MARK, LOST_SECRET))
        if sort == "request":
            return self._request()
        if sort == "global":
            return _global(value)
        if sort == "helper":
            helper = _listed(value, HELPERS)()
            self.background += [helper] if hasattr(helper, "add_task") else []
            return helper
        fields = self.read_named(value.get("fields", {}))
        return _upload(sort, fields) if sort in ("upload", "file") else _instance(sort, value, fields)


def call_of(function: FunctionType, arguments: Json) -> Callable[[], Any]:
    """A parameter that is gone is left out, and a new one gets its default."""
    signature = inspect.signature(function, follow_wrapped=False)
    bound = signature.bind_partial()
    for name, parameter in signature.parameters.items():
        if name in arguments:
            bound.arguments[name] = arguments[name]
        elif "VAR_" not in parameter.kind.name:
            bound.arguments[name] = _default(function, parameter)
    return functools.partial(function, *bound.args, **bound.kwargs)


def _default(function: FunctionType, parameter: inspect.Parameter) -> Any:
    default = parameter.default
    if type(default).__module__ == "fastapi.params":  # such as Query(5), or Depends(...), which has no default
        is_optional = hasattr(default, "is_required") and not default.is_required()
        default = default.get_default(call_default_factory=True) if is_optional else parameter.empty
    if default is parameter.empty:
        place = f"{relative_path(function.__code__.co_filename)}:{function.__code__.co_firstlineno}"
        raise Refusal(
            f"{place}: {function.__name__} now needs `{parameter.name}`, which the run lacks. Give it a default."
        )
    return default


def _listed(value: Json, allowed: set[str]) -> Any:
    if value["class"] not in allowed:
        raise Refusal(f"the run names {value['class']}, which is not code of this project.")
    return find(value["class"])


def _global(value: Json) -> Any:
    held = vars(project_code.module(value["file"], value["module"]))
    if value["name"] not in held:
        raise Refusal(f"the run needs {value['name']}, which {value['file']} no longer defines.")
    found = held[value["name"]]
    if callable(found) or isinstance(found, ModuleType) or value["name"].startswith("__"):
        raise Refusal(f"the run names {value['name']} as an argument, which is code and not data.")
    return found


def _instance(sort: str, value: Json, fields: Json) -> Any:
    """No validator or `__init__` runs, since the fields are what those had made."""
    kind: Any
    if "class" in value:
        kind = _listed(value, MODELS)
    else:
        kind = project_code.own_class(value["file"], value["module"], value["name"])
    if issubclass(kind, enum.Enum):
        return kind[value["member"]]
    if sort == "settings":
        return kind()
    if hasattr(kind, "model_construct"):
        return kind.model_construct(**fields)
    if issubclass(kind, tuple):
        return kind(**fields)
    made = object.__new__(kind)
    new = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    factories = ((each.name, each.default_factory) for each in new if each.name not in fields)
    for name, field in (fields | {name: make() for name, make in factories if callable(make)}).items():
        object.__setattr__(made, name, field)
    return made


class _File(io.BytesIO):
    """What Streamlit gives for an upload."""

    def __init__(self, fields: Json) -> None:
        super().__init__(fields["content"])
        self.name, self.type, self.size = fields["name"], fields["type"], len(fields["content"])
        self.file_id = self.name


def _upload(sort: str, fields: Json) -> Any:
    file = _File(fields)
    if sort == "file":
        return file
    headers = find("starlette.datastructures:Headers")({"content-type": file.type or ""})
    return find("starlette.datastructures:UploadFile")(file, size=file.size, filename=file.name, headers=headers)
