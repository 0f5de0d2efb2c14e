"""How format 1 hid secrets. It is frozen, since the keys of its spans were made from requests that were hidden so."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping

from ..wire.protocol import Enter, Format1Identity
from ..wire.secrets import Secrets

_SECRET_NAME = r"(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_?\d+)?$"
_OTHER_KIND_OF_KEY = r"(?i)(?!.*(API|ACCESS|AUTH|MASTER|PRIVATE|SECRET)).*KEY$"


class Format1Secrets:
    """It also teaches `secrets` to turn the old marks back. `is_stored` says whether the journal holds a text."""

    def __init__(self, environment: Mapping[str, str], secrets: Secrets, is_stored: Callable[[str], bool]) -> None:
        self._secrets, self._is_stored = secrets, is_stored
        self._marks: dict[str, str] = {}  # by a key's text, longest first
        for name, value in environment.items():
            is_a_name = re.match(_OTHER_KIND_OF_KEY, name) and re.fullmatch(r"[A-Za-z]+([_.][A-Za-z]+)+", value)
            if re.search(_SECRET_NAME, name) and not is_a_name:
                self.add(value, surely=True)

    def add(self, value: str, surely: bool = False) -> None:
        """Add a secret only if format 1 hid it too, which shows in its mark being in the journal."""
        value = value.strip().removeprefix("Bearer ")
        is_key = len(value) >= 12 or (len(value) >= 8 and re.search(r"\d|^sk-", value))
        if is_key and not value.startswith(("/", "./", "~/")):
            escaped = json.dumps(value)[1:-1]
            mark = f"[redacted {hashlib.blake2b(escaped.encode(), digest_size=3).hexdigest()}]"
            if surely or self._is_stored(mark):
                self._secrets.alias(mark, value)
                marks = self._marks | {value: mark, escaped: mark}
                self._marks = dict(sorted(marks.items(), key=lambda item: -len(item[0])))

    def identity(self, real: Enter) -> Format1Identity:
        """The span as format 1 knew it. This may hold secrets, so it must only be hashed."""
        told = real["info"].get("format_1", {})
        text = json.dumps({"name": real["name"], "request": real["request"], **told})
        for value, mark in self._marks.items():
            text = text.replace(value, mark)
        identity: Format1Identity = json.loads(text)
        return identity
