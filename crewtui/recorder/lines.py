"""A run's messages as the lines of its file, with every secret hidden.

As in an export, a secret leaves a bare mark and no stamp. The file may travel, and the desk has other keys anyway.
"""

from __future__ import annotations

import json

from ..capture.credentials import known_secrets
from ..wire.kinds import KINDS
from ..wire.protocol import FromChild, Json, Stamps
from ..wire.secrets import with_bare_marks
from ..wire.secrets.config_files import holds_one_secret
from ..wire.secrets.marks import MARK_START
from .runs import RecordedRun

_encode = json.JSONEncoder(separators=(",", ":"), default=str, skipkeys=True).encode


class Lines:
    def __init__(self, run: RecordedRun) -> None:
        self.cost: float | None = 0.0
        self._run, self._secrets = run, known_secrets(run)
        self._calls: dict[int, str] = {}  # the kinds of those that are under way
        self._last_request: Json = {"messages": [], "tools": None}
        self._learnt: list[str] = []

    def learn(self, *settings: object) -> None:
        self._secrets.learn(list(settings))

    def record_of(self, moment: float, message: FromChild) -> Json:
        record: Json = {**message, "at": round(max(moment - self._run.began, 0), 6)}
        if message["type"] == "enter":
            if message["kind"] == "crew":
                self._secrets.learn(message["request"]["inputs"])
            elif message["kind"] == "model":
                self._shorten(record)
            if stamps := message["info"].get("stamps"):
                record["info"] = message["info"] | {"stamps": _public(stamps)}
            if KINDS[message["kind"]].served:
                self._calls[message["id"]] = message["kind"]
        elif message["type"] == "exit":
            if observed := message.get("observed"):
                record["observed"] = {key: part for key, part in observed.items() if key != "wrote"}
                record["observed"] |= {"read": _public(observed["read"])} if "read" in observed else {}
            if self._calls.pop(message["id"], None) == "model" and message.get("result") and self.cost is not None:
                cost = message["result"].get("cost")
                self.cost = None if cost is None else round(self.cost + cost, 10)
        return record

    def is_urgent(self, message: FromChild) -> bool:
        """The others wait for the next one that is: they only begin a container, or keep a value."""
        return message["type"] == "exit" or (message["type"] == "enter" and message["id"] in self._calls)

    def has_learnt(self) -> bool:
        """Whether there are secrets that the earlier lines were not searched for."""
        self._learnt = known_secrets(self._run).take_learnt()
        return bool(self._learnt)

    def encoded(self, record: Json) -> bytes:
        line = _encode(record)
        if self._secrets.may_be_in(line):
            line = _encode(self._secrets.scrub(json.loads(line)))
        return (with_bare_marks(line) if MARK_START in line else line).encode() + b"\n"

    def hidden_again(self, data: bytes) -> bytes:
        forms = [json.dumps(form)[1:-1].encode() for form in self._learnt]
        lines = data.splitlines(keepends=True)
        return b"".join(
            self.encoded(json.loads(line)) if any(map(line.__contains__, forms)) else line for line in lines
        )

    def _shorten(self, record: Json) -> None:
        """Each turn of an agent's loop sends the whole conversation again."""
        request, last = record["request"], self._last_request
        pairs = zip(request["messages"], last["messages"], strict=False)
        shared = next((index for index, (new, old) in enumerate(pairs) if new != old), len(last["messages"]))
        shared = min(shared, len(request["messages"]))
        tools = None if request["tools"] == last["tools"] else request["tools"]
        record |= {"request": request | {"messages": request["messages"][shared:], "tools": tools}, "shared": shared}
        self._last_request = {"messages": [dict(each) for each in request["messages"]], "tools": request["tools"]}


def _public(stamps: Stamps) -> Stamps:
    """The hash of a credential, or of a file that holds just one, would let anyone check a guess."""
    return {name: value for name, value in stamps.items() if value is None or not _is_private(name)}


def _is_private(name: str) -> bool:
    return name.startswith("credential:") or (name.startswith("file:") and holds_one_secret(name))
