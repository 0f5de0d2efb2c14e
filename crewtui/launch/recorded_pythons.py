"""The interpreter that a project was last recorded with, so that a replay has the same packages.

It is kept in the user's own data folder. A recorder's file may come from anyone, and so never names one.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from platformdirs import user_data_path

from ..wire.stamps import stamp


def remember(python: str) -> None:
    with contextlib.suppress(OSError):
        if python != recorded_python():
            _note().parent.mkdir(parents=True, exist_ok=True)
            _note().write_bytes(os.fsencode(python))


def recorded_python() -> str | None:
    try:
        python = os.fsdecode(_note().read_bytes())
        return python if Path(python).is_file() else None
    except OSError:
        return None


def _note() -> Path:
    return user_data_path("crewtui", appauthor=False) / "pythons" / stamp(str(Path.cwd()))
