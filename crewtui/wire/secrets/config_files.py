"""The secrets in a file of settings, so that they are known before the program prints or sends them."""

from __future__ import annotations

import os
import re

from . import patterns
from .names import is_worth_hiding, looks_generated
from .values import secrets_of_setting

_LARGEST = 64 * 1024  # bytes; anything larger is data
_MOST = 50  # secrets; so is a file that has more
_MANY_SETTINGS = r"\.env(\.\w+)?$|\.(json|ya?ml|toml|ini|cfg|conf|properties|pem|pypirc|npmrc)$|credentials$"
_ONE_SECRET = r"(?i:key|token|secret|password)(\.txt)?$|secrets[/\\]\w+$"
_VARIABLE = r"(?m)^(?:export )?([A-Z][A-Z0-9_]{0,99}) ?= ?[\"']?([^\s\"'$]+)[\"']?\r?$"


def is_settings_file(path: str) -> bool:
    """Whether the file holds settings, or a single secret as token.txt and /run/secrets/db do."""
    return bool(re.search(f"{_MANY_SETTINGS}|{_ONE_SECRET}", path[-80:]))


def holds_one_secret(path: str) -> bool:
    return bool(re.search(_ONE_SECRET, path[-80:]))


def secrets_in_file(path: str) -> list[str]:
    text = small_text(path).strip()
    found = [text[start:end] for start, end in patterns.places(text)]
    if re.search(_MANY_SETTINGS, path[-80:]):
        found += (secret for line in re.finditer(_VARIABLE, text) for secret in secrets_of_setting(line[1], line[2]))
    elif len(text.split()) == 1:
        found += secrets_of_setting("secret", text)
    found = [secret for secret in dict.fromkeys(found) if is_worth_hiding(secret) and looks_generated(secret)]
    return found if len(found) <= _MOST else []


def small_text(path: str) -> str:
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST:  # noqa: PTH113, PTH202
            with open(path, encoding="utf-8-sig") as file:  # noqa: PTH123
                return file.read()
    except (OSError, ValueError):
        pass
    return ""
