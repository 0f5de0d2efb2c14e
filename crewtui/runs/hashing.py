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

FOLDER_MARK = "<project folder>"


def hashed(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def request_digest(kind: str, request: Json, folder: str) -> tuple[str, str]:
    """A hash of the request, and a hash of the secrets in it (empty if there are none).

    The first leaves out only what can't shape a result: call ids, Python's object addresses and the project's folder.
    The secrets are hashed apart, so that a recording can be checked where they aren't known.
    """
    if kind == "model":
        request = request | {"messages": [without_call_ids(message) for message in request["messages"]]}
    exact = with_folder_moved(OBJECT_ADDRESS.sub("", json.dumps(request, sort_keys=True)), folder, FOLDER_MARK)
    bare = with_bare_marks(exact)
    return hashed(bare), "" if bare == exact else hashed(exact)


def key_stem(path: Iterable[tuple[str, str]], digest: str) -> str:
    """A span's key before its count. `path` has the kind and name of the span and of each one around it."""
    # A crew's name shapes no result, so renaming it costs nothing.
    return hashed("\n".join([*(f"{kind}:{name}" for kind, name in path if kind != "crew"), digest]))


def with_folder_moved(json_text: str, old: str, new: str) -> str:
    escaped = json.dumps(old)[1:-1]
    if len(old) < 2 or old == new or escaped not in json_text:
        return json_text
    return _whole_path(escaped).sub(lambda _: json.dumps(new)[1:-1], json_text)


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
