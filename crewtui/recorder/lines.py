"""A run's messages as the lines of its file, with every secret hidden.

As in an export, a secret leaves a bare mark and no stamp. The file may travel, and the desk has other keys anyway.
"""

from __future__ import annotations

import json
from typing import cast

from ..capture.credentials import known_secrets
from ..wire.conversations import Shortener
from ..wire.kinds import KINDS
from ..wire.protocol import FromChild, Json, encode
from ..wire.secrets import with_bare_marks
from ..wire.secrets.config_files import holds_one_secret
from ..wire.stamps import public_observations, public_stamps
from .runs import RecordedRun


class Lines:
    def __init__(self, run: RecordedRun) -> None:
        self.cost: float | None = 0.0
        self._run, self._secrets = run, known_secrets(run)
        self._calls: dict[int, str] = {}  # the kinds of those that are under way
        self._tasks: set[int] = set()
        self._shortener = Shortener()
        self._learnt: list[str] = []

    def learn(self, *settings: object) -> None:
        self._secrets.learn(list(settings))

    def record_of(self, moment: float, message: FromChild) -> Json:
        record: Json = {**message, "at": round(max(moment - self._run.began, 0), 6)}
        if message["type"] == "enter":
            if message["kind"] == "crew":
                self._secrets.learn(message["request"]["inputs"])
            if stamps := message["info"].get("stamps"):
                record["info"] = message["info"] | {"stamps": public_stamps(stamps, holds_one_secret)}
            if KINDS[message["kind"]].served:
                self._calls[message["id"]] = message["kind"]
            elif message["kind"] == "task":
                self._tasks.add(message["id"])
        elif message["type"] == "exit":
            if observed := message.get("observed"):
                record["observed"] = public_observations(observed, holds_one_secret)
            if self._calls.pop(message["id"], None) == "model" and message.get("result") and self.cost is not None:
                cost = message["result"].get("cost")
                self.cost = None if cost is None else round(self.cost + cost, 10)
        return record

    def is_urgent(self, message: FromChild) -> bool:
        """The others wait for the next one that is: they only begin a container, end a task, or keep a value."""
        if message["type"] == "enter":
            return KINDS[message["kind"]].served
        return message["type"] == "exit" and message["id"] not in self._tasks

    def has_learnt(self) -> bool:
        """Whether there are secrets that the earlier lines were not searched for."""
        self._learnt = known_secrets(self._run).take_learnt()
        return bool(self._learnt)

    def encoded(self, record: Json) -> bytes:
        return self._hidden(self._shortener.line_for(cast(FromChild, record)) if "at" in record else encode(record))

    def hidden_again(self, data: bytes) -> bytes:
        forms = [json.dumps(form)[1:-1].encode() for form in self._learnt]
        lines = data.splitlines(keepends=True)
        return b"".join(self._hidden(line) if any(map(line.__contains__, forms)) else line for line in lines)

    def _hidden(self, line: bytes) -> bytes:
        if not self._secrets.may_be_in(text := line.decode()):
            return line
        return with_bare_marks(encode(self._secrets.scrub(json.loads(text))).decode()).encode()
