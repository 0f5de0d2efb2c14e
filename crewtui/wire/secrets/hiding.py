"""Keeping the values of keys out of all that is stored or shown.

A key is replaced by a mark with a short hash of it. A replay that knows the same key turns the mark back, so the crew
never works on redacted text. What leaves the machine has bare marks, which turn back into nothing.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_?\d+)?$", re.IGNORECASE)
_OTHER_KIND_OF_KEY = re.compile(r"(?!.*(API|ACCESS|AUTH|MASTER|PRIVATE|SECRET)).*KEY$", re.IGNORECASE)
_MARK = re.compile(r"\[redacted [0-9a-f]{6}\]")


class Secrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._marks: dict[str, str] = {}  # by a key's text, longest first
        self._in_json: dict[str, str] = {}  # by mark
        for name, value in environment.items():
            is_a_name = _OTHER_KIND_OF_KEY.match(name) and re.fullmatch(r"[A-Za-z]+([_.][A-Za-z]+)+", value)
            if _SECRET_NAME.search(name) and not is_a_name:  # such as SORT_KEY=published_date
                self.add(value)

    def add(self, value: str) -> None:
        """Stand-ins such as `ollama` or `postgres` are ordinary words, and scrubbing those would garble results."""
        value = value.strip().removeprefix("Bearer ")
        is_key = len(value) >= 12 or (len(value) >= 8 and re.search(r"\d|^sk-", value))
        if is_key and not value.startswith(("/", "./", "~/")):
            escaped = json.dumps(value)[1:-1]
            mark = f"[redacted {hashlib.blake2b(escaped.encode(), digest_size=3).hexdigest()}]"
            self._in_json[mark] = escaped
            marks = self._marks | {value: mark, escaped: mark}
            self._marks = dict(sorted(marks.items(), key=lambda item: -len(item[0])))

    def scrub(self, text: str) -> str:
        """Works on JSON text too."""
        for value, mark in self._marks.items():
            text = text.replace(value, mark)
        return text

    def scrub_for_good(self, text: str) -> str:
        return with_bare_marks(self.scrub(text))

    def restore(self, json_text: str) -> str:
        return _MARK.sub(lambda found: self._in_json.get(found[0], found[0]), json_text)


def with_bare_marks(text: str) -> str:
    return _MARK.sub("[redacted]", text)
