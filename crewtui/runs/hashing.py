"""The hashes that replay matches on. Recordings depend on them, so a change here is a change of format."""

from __future__ import annotations

import functools
import hashlib
import json
import re
from collections.abc import Iterable

from ..wire.names import OBJECT_ADDRESS
from ..wire.protocol import Json
from ..wire.secrets import with_bare_marks
from ..wire.system import is_on_a_drive, windows_folder_mover

FOLDER_MARK = "<project folder>"
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def hashed(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def request_digest(kind: str, request: Json, folder: str) -> tuple[str, str]:
    """A hash of the request, and a hash of the secrets in it (empty if there are none).

    The first leaves out only what can't shape a result: call ids, Python's object addresses and the project's folder.
    The secrets are hashed apart, so that a recording can be checked where they aren't known.
    """
    if kind == "model":
        return ConversationDigests(folder).of(request)
    return _Hashes(folder).add(_sorted_json(request)).digests()


class ConversationDigests:
    """`request_digest` for model calls. A request that continues the last one costs only its new messages."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._head, self._hashes = "", _Hashes(folder)
        self._messages: list[Json] = []

    def of(self, request: Json) -> tuple[str, str]:
        # The text that is hashed is that of the whole request with sorted keys, taken in three parts.
        messages = request["messages"]
        head = _sorted_json({key: value for key, value in request.items() if key < "messages"} | {"messages": []})[:-2]
        tail = _sorted_json({key: value for key, value in request.items() if key > "messages"} | {"messages": []})
        if head != self._head or messages[: len(self._messages)] != self._messages:
            self._head, self._hashes, self._messages = head, _Hashes(self._folder).add(head), []
        if new := [without_call_ids(message) for message in messages[len(self._messages) :]]:
            self._hashes.add((", " if self._messages else "") + _sorted_json(new)[1:-1])
        self._messages = list(messages)
        return self._hashes.copy().add(tail.removeprefix('{"messages": [')).digests()


class _Hashes:
    """Of some JSON with its secrets' marks, and without."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._bare = hashlib.blake2b(digest_size=16)
        self._exact: hashlib.blake2b | None = None  # once they differ

    def add(self, json_text: str) -> _Hashes:
        exact = with_folder_moved(OBJECT_ADDRESS.sub("", json_text), self._folder, FOLDER_MARK)
        bare = with_bare_marks(exact)
        if self._exact is None and bare != exact:
            self._exact = self._bare.copy()
        if self._exact:
            self._exact.update(exact.encode())
        self._bare.update(bare.encode())
        return self

    def copy(self) -> _Hashes:
        twin = _Hashes(self._folder)
        twin._bare, twin._exact = self._bare.copy(), self._exact and self._exact.copy()
        return twin

    def digests(self) -> tuple[str, str]:
        return self._bare.hexdigest(), self._exact.hexdigest() if self._exact else ""


def key_stem(path: Iterable[tuple[str, str]], digest: str) -> str:
    """A span's key before its count. `path` has the kind and name of the span and of each one around it."""
    # A crew's name shapes no result, so renaming it costs nothing.
    return hashed("\n".join([f"{kind}:{name}" for kind, name in path if kind != "crew"] + [digest]))


def with_folder_moved(json_text: str, old: str, new: str) -> str:
    """A path that moves to or from Windows gets forward slashes, which need no escaping and work everywhere."""
    if len(old) < 2 or old == new:
        return json_text
    escaped, moved = _spellings(old, new)
    if is_on_a_drive(old):
        return windows_folder_mover(old, in_json=True)(json_text, moved)
    return _whole_path(escaped).sub(lambda _: moved, json_text) if escaped in json_text else json_text


@functools.lru_cache(64)
def _spellings(old: str, new: str) -> tuple[str, str]:
    return json.dumps(old)[1:-1], json.dumps(new.replace("\\", "/") if is_on_a_drive(new) else new)[1:-1]


@functools.cache
def _whole_path(escaped: str) -> re.Pattern[str]:
    """So that /app is not found in /apple or in /srv/app."""
    before = r"(?:(?<![\w/.-])|(?<=\\[nrt])|(?<=://))" if escaped != FOLDER_MARK else ""
    return re.compile(rf"{before}{re.escape(escaped)}(?![\w-]|\.\w)")


def without_call_ids(message: Json) -> Json:
    if "tool_call_id" not in message and not message.get("tool_calls"):
        return message
    calls = [call.get("function") for call in message.get("tool_calls") or []]
    return message | {"tool_call_id": None, "tool_calls": calls}
