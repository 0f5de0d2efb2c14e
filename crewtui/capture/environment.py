"""Environment variables: which ones a tool depends on, which ones are secrets, and which keys are missing today."""

from __future__ import annotations

import os
import re

from ..wire.secrets import Secrets
from ..wire.stamps import stamp
from . import boundary

_PLACEHOLDER = re.compile(r"crewtui-placeholder-for-(\w+)")


class MissingKeyError(RuntimeError):
    pass


def install() -> None:
    pass


def stamp_of(name: str) -> str | None:
    """Today's stamp of `variable:NAME` or `credential:NAME`."""
    sort, _, variable = name.partition(":")
    if (value := os.environ.get(variable)) is None:
        return None
    return boundary.credential_stamp(value) if sort == "credential" else stamp(value)


def has_placeholder(text: str | bytes) -> bool:
    return bool(_PLACEHOLDER.search(_as_text(text)))


def require_real_keys(text: str | bytes) -> None:
    """Call this on the address, headers and body of whatever is about to leave the process."""
    if found := _PLACEHOLDER.search(_as_text(text)):
        raise MissingKeyError(f"{found[1]} is not set, and this call can't be served from the recording.")


def holds_secret(data: str | bytes) -> bool:
    text = _as_text(data)
    return Secrets(os.environ).scrub(text) != text


def _as_text(data: str | bytes) -> str:
    return data if isinstance(data, str) else data.decode(errors="replace")
