"""The secrets that this process holds: telling the debugger of new ones, and finding them in what would be stored."""

from __future__ import annotations

import os

from ..wire.secrets import Secrets
from ..wire.secrets.config_files import is_settings_file, secrets_in_file
from ..wire.secrets.values import secrets_of_setting
from . import boundary, spans

_known = Secrets({})
_told_variables: dict[bytes, bytes] = {}  # what `_known` has been given
_told_credentials: set[str] = set()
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
    """Whether the data holds a known secret in any of its encodings, or something that looks like a secret."""
    variables = os.environ._data.copy()  # type: ignore[attr-defined]  # far quicker than walking `environ`
    if variables != _told_variables:
        for name, value in variables.items() - _told_variables.items():
            _known.learn({os.fsdecode(name): os.fsdecode(value)})
        _told_variables.clear()
        _told_variables.update(variables)
    if len(spans.hidden) > len(_told_credentials):
        for credential in spans.hidden.copy().keys() - _told_credentials:
            _known.add(credential)
            _told_credentials.add(credential)
    return _known.are_in(data if isinstance(data, str) else data.decode(errors="replace"))
