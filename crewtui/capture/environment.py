"""Watching `os.environ`: which variables a tool asks for by name, and which secrets the program sets."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

from ..wire.kinds import KINDS
from ..wire.protocol import Stamps
from ..wire.secrets import is_credential, is_credential_name
from ..wire.secrets.values import secrets_of_setting
from ..wire.stamps import stamp
from . import boundary, faults, missing_keys, spans
from .credentials import holds_secret as holds_secret
from .credentials import learn_from_setting
from .missing_keys import MissingKeyError as MissingKeyError
from .missing_keys import has_placeholder as has_placeholder
from .missing_keys import placeholders
from .missing_keys import require_real_keys as require_real_keys
from .patching import Original, when_imported, wrap_method

# These differ from shell to shell, or say only how to connect or print. They shape no result.
_IRRELEVANT = (
    r"(?i)_|(OLD)?PWD|SHELL|SHLVL|PS\d|HOME|TMPDIR|DISPLAY|TERM(INFO|_\w+)?|COLUMNS|LINES|(NO|FORCE|CLI)_?COLOR\w*"
    r"|COLORTERM|COLORFGBG|TMUX\w*|(|LD_LIBRARY_|DYLD_\w+_|MAN|NODE_|PYTHON)PATH|PATHEXT|VIRTUAL_ENV\w*|SSLKEYLOGFILE"
    r"|SSL_CERT_\w+|\w+_CA_BUNDLE|(HTTPS?|ALL|NO|FTP)_PROXY|(LC|XDG|DBUS|CONDA|PYTEST|CREWTUI)_\w+"
)
# The same, when a library asks. The project's own code may mean something else by LANGUAGE, or put USER in a result.
_IRRELEVANT_TO_LIBRARIES = (
    r"(?i)USER(NAME|PROFILE)?|LOGNAME|LNAME|HOSTNAME|TE?MP|EDITOR|VISUAL|PAGER|BROWSER|CI|LANG|LANGUAGE|NETRC|PYTHON\w+"
    r"|(TTY|SSH|UV|PIP|OTEL|JUPYTER|TQDM)_\w+|_\w+|\w*(TELEMETRY|LOG_?LEVEL|_NUM_THREADS)\w*"
    r"|COMSPEC|SYSTEM(ROOT|DRIVE)|WINDIR|(LOCAL)?APPDATA|HOME(DRIVE|PATH)|WT_\w+|NoDefaultCurrentDirectoryInExePath"
)
_PLUMBING = ("os", "collections.abc", "_collections_abc")  # `getenv`, `get` and `in` end in `__getitem__`

_asked: set[str] = set()
_set_in_passing: set[str] = set()  # by a library inside a call, so a replay that serves the call doesn't have them
_scan = threading.local()  # `names` has the very strings that this thread's last walk over the environment gave out


def install() -> None:
    missing_keys.install()
    environ = type(os.environ)
    wrap_method(environ, "__getitem__", _get)
    wrap_method(environ, "__setitem__", _set)
    wrap_method(environ, "__iter__", _walk)
    when_imported("pydantic_settings", _watch_settings)


def stamp_of(name: str) -> str | None:
    """Today's stamp of `variable:NAME` or `credential:NAME`."""
    sort, _, variable = name.partition(":")
    if (value := _value_of(variable)) is None:
        return None
    return boundary.credential_stamp(value) if sort == "credential" or _is_secret(variable, value) else stamp(value)


def stamps_of(names: Iterable[str]) -> Stamps:
    """A key that has a placeholder is left out. It is not known here, which doesn't count as a change."""
    return {name: stamp_of(name) for name in names if name.partition(":")[2] not in placeholders}


def _value_of(name: str) -> str | None:
    """Look a variable up without recording the read."""
    value = os.environ._data.get(os.environ.encodekey(name))  # type: ignore[attr-defined]
    return None if value is None else os.environ.decodevalue(value)


def _is_secret(name: str, value: str | None) -> bool:
    """The stamp of a `variable:` is exported, and would let anyone check a guess at its value."""
    if value is None:
        return is_credential_name(name)
    return is_credential(name, value) or bool(secrets_of_setting(name, value)) or bool(re.search(r"://.*:.*@", value))


def _walk(original: Original, environ: Any) -> Iterator[Any]:
    names = list(original(environ))
    _scan.names = {name: name for name in names}
    return iter(names)


@faults.cannot_fail
def _get(original: Original, environ: Any, key: Any) -> Any:
    """`copy()`, `items()` and `dict()` look each name up too, but with the string that the walk gave them."""
    span = spans.current.get()
    if (
        type(key) is str
        and key in _asked
        and not (placeholders or (span and (span.observes or span.is_inside_observer)))
    ):
        return original(environ, key)
    # Python shares all strings of one character, so those always count as asked for.
    if isinstance(key, (str, bytes)) and (len(key) == 1 or getattr(_scan, "names", {}).get(key) is not key):
        try:
            _note_asking(os.fsdecode(key))
        except Exception as error:
            faults.report(error)
    return original(environ, key)


def _note_asking(name: str) -> None:
    is_in_tool = bool(boundary.observations())
    if name in _asked and not is_in_tool and name not in placeholders:
        return
    caller, is_setting_default = _caller()
    if is_setting_default or _is_dotenv(caller):
        if name in placeholders:
            raise KeyError(name)  # so that the real value is set
        if not is_setting_default:
            return
    value = _value_of(name)
    if name not in _asked:
        _asked.add(name)
        if value and name not in placeholders:
            missing_keys.remember(name, value)
    if not is_in_tool or not _may_shape_a_result(name, caller):
        return
    if name not in placeholders:
        full_name = f"{'credential' if _is_secret(name, value) else 'variable'}:{name}"
        boundary.note_read(full_name, lambda: stamp_of(full_name))
    elif (span := spans.current.get()) and span.observes and not span.redoing and _is_project(caller):
        raise MissingKeyError(name)  # a live tool might sign with it, and nothing would show that it is wrong


def _may_shape_a_result(name: str, caller: FrameType | None) -> bool:
    if name in _set_in_passing or re.fullmatch(_IRRELEVANT, name):
        return False
    return _is_project(caller) or not re.fullmatch(_IRRELEVANT_TO_LIBRARIES, name)


def _set(original: Original, environ: Any, key: Any, value: Any) -> None:
    before = _value_of(os.fsdecode(key)) if isinstance(key, (str, bytes)) else None
    original(environ, key, value)
    name, text = os.fsdecode(key), os.fsdecode(value)
    if text == before:
        return
    placeholders.pop(name, None)
    learn_from_setting(name, text)
    if (span := spans.current.get()) and (KINDS[span.kind].served or boundary.observations()):
        caller, _ = _caller()
        if _is_project(caller) or _is_dotenv(caller):
            boundary.ask_for_redo()
        if not _is_project(caller):
            _set_in_passing.add(name)


def _caller() -> tuple[FrameType | None, bool]:
    """The code that is using the environment, and whether it does so through `setdefault`."""
    is_setting_default = False
    for frame in boundary.callers():
        if frame.f_globals.get("__name__") not in _PLUMBING:
            return frame, is_setting_default
        is_setting_default = is_setting_default or frame.f_code.co_name == "setdefault"
    return None, is_setting_default


def _is_project(frame: FrameType | None) -> bool:
    return bool(frame and boundary.is_project_code(frame))


def _is_dotenv(frame: FrameType | None) -> bool:
    return bool(frame and str(frame.f_globals.get("__name__")).startswith("dotenv."))


def _watch_settings(module: Any) -> None:
    """pydantic-settings copies the whole environment, and then looks its fields up in the copy."""

    def get_field_value(original: Original, source: Any, *args: Any, **kwargs: Any) -> Any:
        if type(source.env_vars) is dict and not isinstance(source, module.DotEnvSettingsSource):
            source.env_vars = _WatchedCopy(source.env_vars)
        return original(source, *args, **kwargs)

    wrap_method(module.EnvSettingsSource, "get_field_value", get_field_value)


class _WatchedCopy(dict[str, Any]):
    def get(self, name: str, default: Any = None) -> Any:
        _note_asking(name if _value_of(name) is not None else name.upper())
        return super().get(name, default)
