"""Placeholders for keys that were set when the run was recorded and are missing now.

Libraries refuse to start without a key, although a replay may need none. A placeholder gets them as far as their calls.
"""

from __future__ import annotations

import os
import re

from ..wire.secrets import is_credential
from ..wire.secrets.marks import LOST_SECRET, PLACEHOLDER_PREFIX
from ..wire.secrets.names import sort_of
from ..wire.secrets.values import forms_of, secrets_of_setting
from . import spans
from .kept import kept
from .overrides import overrides

_KEPT = "had variable "
_TEMPLATE = r"\{\}|https?://[!-~]*\{\}[!-~]*"

placeholders: dict[str, str] = {}  # by variable, for as long as the program has set no real value
templates: dict[str, str] = {}  # what has been kept of each variable, by key. Every run of a service needs them all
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
        name, template = key.removeprefix(_KEPT), str(kept(key, str))
        # These may come from someone else's recording, which must not be able to set PATH or a usable endpoint.
        if (
            name not in os.environ
            and re.fullmatch(r"\w+", name)
            and sort_of(name)
            and re.fullmatch(_TEMPLATE, template)
        ):
            placeholders[name] = value = template.replace("{}", PLACEHOLDER_PREFIX + name)
            # Not through `putenv`, so that a subprocess doesn't inherit it.
            os.environ._data[os.environ.encodekey(name)] = os.environ.encodevalue(value)  # type: ignore[attr-defined]
            _names.update(dict.fromkeys(forms_of(PLACEHOLDER_PREFIX + name), name))
            spans.hide(PLACEHOLDER_PREFIX + name)


def remember(name: str, value: str) -> None:
    """The program has asked for this variable, and got it. Nothing of a key is kept, but a webhook keeps its shape."""
    if is_credential(name, value) and _KEPT + name not in overrides.kept:
        template = value
        for secret in secrets_of_setting(name, value):
            template = template.replace(secret, "{}")
        templates[_KEPT + name] = template if re.fullmatch(_TEMPLATE, template) else "{}"
        if not overrides.recording:
            kept(_KEPT + name, lambda: templates[_KEPT + name])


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
