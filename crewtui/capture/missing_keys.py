"""Placeholders for keys that were set when the run was recorded and are missing now.

Libraries refuse to start without a key, although a replay may need none. A placeholder gets them as far as their calls.
"""

from __future__ import annotations

import os
import re

from ..wire.secrets import is_credential
from ..wire.secrets.marks import LOST_SECRET, PLACEHOLDER
from ..wire.secrets.names import sort_of
from ..wire.secrets.values import forms_of
from . import spans
from .kept import kept
from .overrides import overrides

_KEPT = "had variable "

placeholders: dict[str, str] = {}  # by variable, for as long as the program has set no real value
_names: dict[str, str] = {}  # the variable's, by each form of each placeholder that has been given out


class MissingKeyError(RuntimeError):
    def __init__(self, name: str | None) -> None:
        super().__init__(
            f"{name} is not set, and this call can't be served from the recording. Set it in the environment or in .env"
            if name
            else "this call needs a secret that was hidden in the recording, and is not known here"
        )


def install() -> None:
    for key in [key for key in overrides.kept if key.startswith(_KEPT)]:
        name, origin = key.removeprefix(_KEPT), str(kept(key, str))
        # The names may come from someone else's recording, which must not set PATH or an endpoint.
        placeholder = f"{origin}{PLACEHOLDER}{name}" if re.fullmatch(r"|https?://[\w.:-]+/", origin) else ""
        if name not in os.environ and re.fullmatch(r"\w+", name) and placeholder and sort_of(name):
            # Not through `putenv`, so that a subprocess doesn't inherit it.
            os.environ._data[os.environ.encodekey(name)] = os.environ.encodevalue(placeholder)  # type: ignore[attr-defined]
            placeholders[name] = placeholder
            _names.update(dict.fromkeys(forms_of(PLACEHOLDER + name), name))
            spans.hide(placeholder)


def remember(name: str, value: str) -> None:
    """The program has asked for this variable, and got it. Only a webhook's host is kept, never a value."""
    if is_credential(name, value) and _KEPT + name not in overrides.kept:
        origin = re.match(r"https?://[\w.:-]+/", value)
        kept(_KEPT + name, lambda: origin[0] if origin else "")


def has_placeholder(text: str | bytes) -> bool:
    return _error_for(text) is not None


def require_real_keys(text: str | bytes) -> None:
    """Call this on the address, headers and body of whatever is about to leave the process."""
    if error := _error_for(text):
        raise error


def _error_for(data: str | bytes) -> MissingKeyError | None:
    if not overrides.replay:
        return None
    text = data if isinstance(data, str) else data.decode("latin-1")
    if found := [form for form in _names if form in text]:
        return MissingKeyError(_names[max(found, key=len)])
    return MissingKeyError(None) if any(form in text for form in forms_of(LOST_SECRET)) else None
