"""The secrets that this process holds: telling the debugger of new ones, and finding them in what would be stored."""

from __future__ import annotations

import itertools
import os

from ..wire.secrets import Secrets
from ..wire.secrets.config_files import is_settings_file, secrets_in_file
from ..wire.secrets.values import secrets_of_setting
from . import boundary, scopes, spans


class _Known:
    def __init__(self) -> None:
        self.secrets = Secrets({})
        self._counted = 0  # how many of its scope's credentials it has been given

    def catch_up(self, hidden: dict[str, None]) -> Secrets:
        if len(hidden) > self._counted:
            new = list(itertools.islice(hidden.copy(), self._counted, None))
            for credential in new:
                self.secrets.add(credential)
            self._counted += len(new)
        return self.secrets


_known = scopes.per_run(_Known)
_told_variables = scopes.per_run(dict[bytes, bytes])  # what the process's `_Known` has been given
_files: dict[str, int] = {}  # when each file that has been looked into was last changed
_MOST_FILES = 1000


def learn_from_setting(name: str, value: str) -> None:
    for secret in secrets_of_setting(name, value):
        spans.hide(secret, for_good=True)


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
            if len(_files) > _MOST_FILES:
                _files.clear()
            _files[path] = changed  # first, since looking into the file opens it too
            for secret in secrets_in_file(path):
                spans.hide(secret, for_good=True)


def known_secrets(scope: scopes.RunScope) -> Secrets:
    """Those of the environment, of the whole process, and of this run."""
    shared = _known(scopes.process).catch_up(scopes.process.hidden)
    variables, told = os.environ._data, _told_variables(scopes.process)  # type: ignore[attr-defined]
    if variables != told:  # far quicker than walking `environ`
        variables = variables.copy()
        for name, value in variables.items() - told.items():
            shared.learn({os.fsdecode(name): os.fsdecode(value)})
        told.clear()
        told.update(variables)
    if scope is scopes.process:
        return shared
    _known(scope).secrets.take_over(shared)
    return _known(scope).catch_up(scope.hidden)


def holds_secret(data: str | bytes) -> bool:
    """Whether the data holds a known secret in any of its encodings, or something that looks like a secret."""
    return known_secrets(scopes.here()).are_in(data if isinstance(data, str) else data.decode(errors="replace"))
