"""The secrets that this process holds: telling the debugger of new ones, and finding them in what would be stored."""

from __future__ import annotations

import os

from ..wire.secrets import Secrets
from ..wire.secrets.config_files import is_settings_file, secrets_in_file
from ..wire.secrets.values import secrets_of_setting
from . import boundary, spans

_known = Secrets({})
_told: set[object] = set()  # the variables and credentials that `_known` has been given
_files: dict[str, int] = {}  # when each file that has been looked into was last changed


def learn_from_setting(name: str, value: str) -> None:
    for secret in secrets_of_setting(name, value):
        spans.hide(secret)


def learn_from_file(path: str) -> None:
    """The program is about to read this file. If it holds settings, the secrets among them are hidden from now on."""
    if not is_settings_file(path) or "site-packages" in path:
        return
    with boundary.unwatched():
        try:
            changed = os.stat(path).st_mtime_ns  # noqa: PTH116
        except (OSError, ValueError):
            return
        if _files.get(path) != changed:
            _files[path] = changed  # first, since looking into the file opens it too
            for secret in secrets_in_file(path):
                spans.hide(secret)


def holds_secret(data: str | bytes) -> bool:
    """By value, in any of its encodings, or by shape."""
    for name, value in set(os.environ.items()) - _told:
        _known.learn({name: value})
        _told.add((name, value))
    for credential in set(spans.hidden.copy()) - _told:
        _known.add(credential)
        _told.add(credential)
    return _known.are_in(data if isinstance(data, str) else data.decode(errors="replace"))
