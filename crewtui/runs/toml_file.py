"""Reading one of the project's TOML files."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Any

from ..definition.pasted_text import repaired
from ..wire.system import relative_path
from .errors import DebuggerError

_UNQUOTED_WORD = re.compile(r"(?<==)([ \t]*)[“”]?(?!true\b|false\b)([A-Za-z]+)[“”]?(?=[ \t]*(#.*)?\r?$)", re.MULTILINE)


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(toml_text(path))


def toml_text(path: Path) -> str:
    """The file as valid TOML, with slips such as `look_up = reads` put right. It is empty if there is no file."""
    import tomllib

    try:
        text = path.read_bytes().decode("utf-8-sig") if path.is_file() else ""
    except (UnicodeDecodeError, OSError) as error:
        raise DebuggerError(f"{relative_path(path)} can't be read as UTF-8 text: {error}") from None
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        with contextlib.suppress(tomllib.TOMLDecodeError):
            tomllib.loads(text := _UNQUOTED_WORD.sub(r'\1"\2"', repaired(text)))
            return text
        raise DebuggerError(f"{relative_path(path)} is not valid TOML: {error}") from None
    return text
