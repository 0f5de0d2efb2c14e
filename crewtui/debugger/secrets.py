"""Keeping the values of keys out of all that is stored or shown."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

REDACTED = "[redacted]"
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_?\d+)?$", re.IGNORECASE)


class Secrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._values: list[str] = []
        for name, value in environment.items():
            if _SECRET_NAME.search(name):
                self.add(value)

    def add(self, value: str) -> None:
        """Stand-ins such as `ollama` or `postgres` are ordinary words, and scrubbing those would garble results."""
        value = value.strip().removeprefix("Bearer ")
        is_key = len(value) >= 12 or (len(value) >= 8 and re.search(r"\d|^sk-", value))
        if is_key and not value.startswith(("/", "./", "~/")):
            self._values = sorted({*self._values, value, json.dumps(value)[1:-1]}, key=len, reverse=True)

    def scrub(self, text: str) -> str:
        """Works on JSON text too."""
        for value in self._values:
            text = text.replace(value, REDACTED)
        return text
