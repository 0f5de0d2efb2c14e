"""A Flow's state as data, and a person's edit put back into it.

Reading runs none of the program's code, since a `__repr__` or a serializer may be slow, or change something.
"""

from __future__ import annotations

import copy
import dataclasses
import datetime
import decimal
import enum
import itertools
import math
import pathlib
import re
import uuid
from collections import deque
from typing import Any

from ...capture.patching import find
from ...wire.flow_facts import FieldChange
from ...wire.protocol import Json
from ...wire.secrets import is_credential

MAX_FIELDS = 200
MAX_FIELD_SIZE = 100_000  # characters
_ITEM_SIZE = 20  # what any value counts for, so a field has at most 5,000 of them
_MAX_DEPTH = 12
_WRITTEN_AS_TEXT = (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, pathlib.PurePath, uuid.UUID)
_PLAIN_TYPES = (str, int, float, bool, list, dict)
GENERATED_ID = re.compile(r"[0-9a-f-]{36}")


class StateWatch:
    def __init__(self) -> None:
        self._last: dict[str, tuple[FieldChange, int]] = {}

    def changes(self, state: Any) -> dict[str, FieldChange]:
        """What differs from the last look."""
        now = {}
        for name, value in list(itertools.islice(_fields_of(state).items(), MAX_FIELDS)):
            if isinstance(name, str) and not (name == "id" and type(value) is str and GENERATED_ID.fullmatch(value)):
                copier = _Copier()
                field: FieldChange = {"value": copier.copy(value, name)}
                now[name] = field | {"cut": True} if copier.is_cut else field, hash(value) if type(value) is str else 0
        changes: dict[str, FieldChange] = {name: {"gone": True} for name in self._last if name not in now}
        for name, seen in now.items():
            if seen != (last := self._last.get(name)):
                changes[name] = _shortest(last[0] if last else {}, seen[0])
        self._last = now
        return changes

    @property
    def fields(self) -> list[str]:
        return list(self._last)

    def forget(self, names: Any) -> None:
        """Have the next look report these fields in full."""
        self._last |= {name: ({}, 0) for name in names}


def _shortest(old: FieldChange, new: FieldChange) -> FieldChange:
    """A text or a list that grows in a loop would otherwise be stored again at each turn."""
    before, after = old.get("value"), new["value"]
    can_grow = before and type(before) is type(after) and isinstance(before, (str, list)) and "cut" not in old | new
    return {"added": after[len(before) :]} if can_grow and before and after[: len(before)] == before else new


def shown(value: Any, name: str = "") -> Any:
    return _Copier().copy(value, name)


class _Copier:
    """Copies a value into JSON's types, up to a size. Any other object is shown as the name of its class."""

    def __init__(self) -> None:
        self._room, self.is_cut = MAX_FIELD_SIZE, False

    def copy(self, value: Any, name: str, depth: int = 0) -> Any:
        self._room -= _ITEM_SIZE
        kind = type(value)
        if issubclass(kind, enum.Enum):
            return self.copy(value.value, name, depth)
        if issubclass(kind, str):
            return "<hidden>" if len(value) < 5000 and is_credential(name, value) else self._text(value)
        if value is None or kind is bool or (kind is int and value.bit_length() < 64):
            return value
        if issubclass(kind, float):
            return float(value) if math.isfinite(value) else str(float(value))
        if issubclass(kind, _WRITTEN_AS_TEXT):
            return str(value)
        if depth < _MAX_DEPTH and issubclass(kind, (list, tuple, set, frozenset, deque)):
            items = list(itertools.islice(value, MAX_FIELD_SIZE // _ITEM_SIZE))
            copies = [self.copy(item, name, depth + 1) for item in items if self._room > 0]
            copies = sorted(copies, key=str) if issubclass(kind, (set, frozenset)) else copies
            return copies + self._rest(len(value) - len(copies), "items")
        if depth < _MAX_DEPTH and ((fields := _fields_of(value)) or issubclass(kind, dict)):
            pairs = list(itertools.islice(fields.items(), MAX_FIELD_SIZE // _ITEM_SIZE))
            copied = {_key(key): self.copy(item, _key(key), depth + 1) for key, item in pairs if self._room > 0}
            return copied | dict.fromkeys(self._rest(len(fields) - len(copied), "keys"))
        return f"<{kind.__name__}>"

    def _text(self, text: str) -> str:
        room = max(self._room, 200)
        self._room -= len(text)
        if len(text) <= room:
            return str.__str__(text)
        kept = re.sub(r"\S{1,500}$", "", text[:room][-500:])  # half of a secret would not be recognised
        kept = text[: max(room - 500, 0)] + kept
        return kept + self._rest(len(text) - len(kept), "characters")[0]

    def _rest(self, count: int, unit: str) -> list[str]:
        self.is_cut |= count > 0
        return [f"… and {count:,} more {unit}"] if count > 0 else []


def _key(key: Any) -> str:
    return key if type(key) is str else str(shown(key))


def _fields_of(value: Any) -> dict[Any, Any]:
    kind = type(value)
    if issubclass(kind, dict):
        return value  # type: ignore[no-any-return]
    if _is_model(value):
        fields: dict[str, Any] = vars(value) | (value.__pydantic_extra__ or {})
        if kind.__module__.startswith("crewai.") and not kind.__module__.startswith("crewai.flow."):
            # Of an output, only the answer is of interest. An agent or an LLM is large, and holds keys.
            return {key: fields[key] for key in ("raw", "pydantic", "json_dict") if fields.get(key) is not None}
        return fields
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
    return {}


def _is_model(value: Any) -> bool:
    return hasattr(type(value), "__pydantic_validator__") and hasattr(type(value), "model_fields")


def field_types(state: Any) -> dict[str, str] | None:
    """None if the state takes any field."""
    if not _is_model(state) or type(state).model_config.get("extra") == "allow":
        return None
    fields = type(state).model_fields.items()
    plain = {name: getattr(field.annotation, "__origin__", field.annotation) for name, field in fields}
    return {name: kind.__name__ if kind in _PLAIN_TYPES else "" for name, kind in plain.items()}


def set_fields(state: Any, values: Json) -> None:
    for name, value in values.items():
        try:
            _set(state, name, value)
        except (ValueError, TypeError, AttributeError) as error:
            reasons = [each["msg"] for each in error.errors()] if hasattr(error, "errors") else [str(error)]
            raise ValueError(f"the edit of the state's {name} doesn't fit: {reasons[0]}. Drop that edit.") from None


def _set(holder: Any, name: str, value: Any) -> None:
    held = _fields_of(holder)
    value = _merged(held[name], value, name) if name in held else value
    if isinstance(holder, dict):
        holder[name] = value
    elif name not in held or value is not held[name]:
        if field := _is_model(holder) and type(holder).model_fields.get(name):
            lenient = {"arbitrary_types_allowed": True}
            adapter = find("pydantic:TypeAdapter")(list[field.annotation], config=lenient)  # type: ignore[name-defined]
            [value] = adapter.validate_python([value])
        setattr(holder, name, value)


def _merged(live: Any, edited: Any, name: str) -> Any:
    """The edited value, made of the program's own objects wherever the person has left them as they were shown."""
    if shown(live, name) == edited and isinstance(live, bool) == isinstance(edited, bool):
        return live
    if isinstance(live, (list, tuple, set)) and isinstance(edited, list):
        unused = [(shown(item, name), item) for item in live]
        items = []
        for index, item in enumerate(edited):
            same = next((at for at, (seen, _) in enumerate(unused) if seen == item), None)
            in_place = len(live) == len(edited) and not isinstance(live, set)
            if same is not None:
                items.append(unused.pop(same)[1])
            else:
                items.append(_merged(live[index], item, name) if in_place else item)  # type: ignore[index]
        return type(live)(items) if type(live) in (tuple, set) else items
    if isinstance(live, dict) and isinstance(edited, dict):
        keys = {_key(key): key for key in live}
        return {keys.get(k, k): _merged(live[keys[k]], item, k) if k in keys else item for k, item in edited.items()}
    if _fields_of(live) and isinstance(edited, dict):
        changed = copy.copy(live)
        for key, item in edited.items():
            _set(changed, key, item)
        return changed
    return type(live)(edited) if isinstance(live, enum.Enum) else edited
