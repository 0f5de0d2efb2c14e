"""Reading one of the project's TOML files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..runs.errors import DebuggerError


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as error:
        raise DebuggerError(f"{os.path.relpath(path)} is not valid TOML: {error}") from None
