"""A file of the project as it was read, and replacing it only while it is still the same."""

from __future__ import annotations

import io
import os
import re
import shutil
import tempfile
import tokenize
from contextlib import suppress
from glob import escape
from pathlib import Path

from ..yaml_file import BYTE_ORDER_MARKS, MAX_FILE_BYTES
from . import in_json, in_python, in_yaml
from .literal import Format, Literal, LiteralError

FORMATS: dict[str, Format] = {".yaml": in_yaml, ".yml": in_yaml, ".json": in_json, ".jsonc": in_json, ".py": in_python}


class SourceFile:
    def __init__(self, path: Path) -> None:
        self.path, self._format = path, FORMATS[path.suffix.lower()]
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise LiteralError(f"is past the limit of {MAX_FILE_BYTES >> 20} MB.")
            self.content = content = path.read_bytes()
            self._mark = next(filter(content.startswith, BYTE_ORDER_MARKS), b"")
            self._encoding = BYTE_ORDER_MARKS.get(self._mark, "utf-8")
            if self._format is in_python and not self._mark:
                self._encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
            self.text = content[len(self._mark) :].decode(self._encoding)
        except OSError as error:
            raise LiteralError(f"can't be read: {error.strerror}.") from None
        except (UnicodeDecodeError, SyntaxError):
            raise LiteralError("is not UTF-8 text.") from None
        self.literals = self._format.literals(self.text)
        self.has_merges = self._format is in_yaml and bool(re.search(r"<<\s*:", self.text))

    def line_of(self, offset: int) -> int:
        return len(re.findall(r"\r\n?|\n", self.text[:offset])) + 1

    def obstacle_to(self, literal: Literal) -> str:
        """Why no text could take this one's place, if none could. It is asked first, so that nobody types in vain."""
        return literal.obstacle or (in_yaml.sharing(self.text, literal) if self._format is in_yaml else "")

    def with_value(self, literal: Literal, value: str) -> bytes:
        """The file's bytes with that one text changed. They have been parsed again, and all values compared."""
        if literal.obstacle:
            raise LiteralError(f"can't be changed there: {literal.obstacle}.")
        text, cause = self.text, "no way of writing that text reads back the same"
        above, below = text[: literal.start], text[literal.end :]
        newline = next(
            iter(re.findall(r"\r\n?|\n", text[literal.start : literal.end + 10_000] + above[-10_000:])), "\n"
        )
        wanted = [(each.key, value if each is literal else each.value) for each in self.literals]
        for spelling in self._format.spellings(text, literal, value, newline):
            content = (above + spelling + below).encode(self._encoding, "backslashreplace")
            changed = content.decode(self._encoding)
            with suppress(LiteralError):
                found = self._format.literals(changed)
                own = found[self.literals.index(literal)] if len(found) == len(wanted) else None
                if own and own.value == value and own.end == len(changed) - len(below):
                    if (
                        not (more := self._format.changes_more(text, changed))
                        and [(e.key, e.value) for e in found] == wanted
                    ):
                        return self._mark + content
                    cause = more or cause
        raise LiteralError(f"can't be changed there: {cause}.")


def replace_content(path: Path, expected: bytes, content: bytes) -> None:
    """All at once, keeping the file's mode. A link stays one, and the file that it leads to is replaced."""
    real, draft = path.resolve(), None
    try:
        if real.exists() and not os.access(real, os.W_OK):
            raise LiteralError("is read-only.")
        with tempfile.NamedTemporaryFile(dir=real.parent, prefix=f".{real.name}.", delete=False) as file:
            draft = Path(file.name)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(real, draft)
        if real.read_bytes() != expected:
            raise LiteralError("has changed meanwhile, and is left as it is.")
        draft.replace(real)
    except OSError as error:
        raise LiteralError(f"can't be written: {error.strerror}.") from None
    finally:
        if draft:
            draft.unlink(missing_ok=True)
    # Python trusts its compiled copy of a file that has the same size, and was saved within the same second.
    for compiled in path.parent.glob(f"__pycache__/{escape(path.stem)}.*.pyc") if path.suffix == ".py" else ():
        with suppress(OSError):
            compiled.unlink()
