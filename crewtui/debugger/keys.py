"""The hashes that replay matches on. Recordings depend on them, so a change here is a change of format."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable

from ..wire.messages import Json
from ..wire.secrets import with_bare_marks

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}")


def hashed(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def request_digest(kind: str, request: Json, volatile: Iterable[str] = ()) -> str:
    """A hash of what shapes the result, without call ids, memory addresses, or the strings in `volatile`."""
    if kind == "model":
        request = request | {"messages": [_without_call_ids(message) for message in request["messages"]]}
    text = with_bare_marks(json.dumps(request, sort_keys=True))
    if kind != "file":
        text = _ADDRESS.sub("", text)
    for string in filter(None, volatile):
        text = text.replace(json.dumps(string)[1:-1], "\0")
    return hashed(text)


def _without_call_ids(message: Json) -> Json:
    if "tool_call_id" not in message and not message.get("tool_calls"):
        return message
    calls = [call.get("function") for call in message.get("tool_calls") or []]
    return message | {"tool_call_id": None, "tool_calls": calls}
