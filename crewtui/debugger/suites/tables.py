"""CSV, as spreadsheets save it and as people type it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...definition.pasted_text import keyword
from ...definition.problems import CrewError, Problem, shown_path
from ...definition.yaml_file import BYTE_ORDER_MARKS, MAX_FILE_BYTES
from ...runs.errors import DebuggerError
from ...wire.protocol import Json

MAX_COLUMNS = 16_384  # as many as a spreadsheet has
_MOST_TITLE_LINES = 6
_LINE_END = re.compile(r"\r\n?|\n")
_NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_QUOTED = r'"((?:[^"]++|"")*+)"'
_EXPECT = re.compile(r"expect[ _.]?\d*")
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?", re.IGNORECASE)
_FIGURE = re.compile(r"\W{0,3}\d[\d\s.,']*\W{0,2}")
_UNIT = re.compile(r"\D{1,12}")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def as_text_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. After an apostrophe it is text."""
    return f"'{text}" if _FORMULA.match(text.lstrip("'")) else text


def _from_text_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell.lstrip("'")) else cell


def read_text(path: Path) -> tuple[str, str]:
    """The text and its encoding. Excel's plain CSV is in Windows' code page, and its Unicode text is UTF-16."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _refusal(path, f"the file is past the limit of {MAX_FILE_BYTES >> 20} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise _refusal(path, f"can't be read: {error.strerror}.") from None
    bom = next((bom for bom in BYTE_ORDER_MARKS if content.startswith(bom)), b"")
    line = 1
    for encoding in [BYTE_ORDER_MARKS[bom]] if bom else ["utf-8", "cp1252"]:
        try:
            text = content[len(bom) :].decode(encoding)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            if re.search(rb"[\xc2-\xdf][\x80-\xbf]|[\xe1-\xef][\x80-\xbf]{2}", content[: error.start]):
                break  # it began as UTF-8, so another reading would spoil that part
        else:
            if "\0" not in text:
                return text, encoding
            line = text.count("\n", 0, text.index("\0")) + 1
    raise _refusal(path, "this is not text. Save the file as UTF-8.", line)


class Table:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._text, self.encoding = read_text(path)
        named = _NAMED_SEPARATOR.match(self._text)
        self._start = named.end() if named else 0
        self._start = _past_titles(self._text, self._start)
        first = re.sub(_QUOTED, "", _LINE_END.split(self._text[self._start :].lstrip(" \r\n"), 1)[0])
        likeliest = max(",;\t", key=first.count)
        # With one column there is nothing to separate, and a comma is part of the cell.
        self.separator = named[1] if named else likeliest if likeliest in first else "\0"
        self._rows = self._split()
        line, self.columns = next(self._rows, (1, []))
        names = [name.casefold() for name in self.columns if name and not is_expect(name)]
        if repeated := next((name for name, times in Counter(names).items() if times > 1), None):
            raise _refusal(path, f"two columns are called {repeated!r}.", line)

    def rows(self, most: int) -> list[tuple[int, list[str]]]:
        """Those that hold cases, each with the line that it starts on. A sheet's units and totals are left out."""
        rows = list(islice((row for row in self._rows if not _is_totals(row[1])), most + 1))
        has_units = len(rows) > 1 and _is_units(rows[0][1], [cells for _, cells in rows[1:]])
        return rows[has_units:][:most]

    def as_case(self, cells: list[str]) -> Json:
        if stray := next((cell for at, cell in enumerate(cells) if cell and not any(self.columns[at : at + 1])), None):
            hint = f" Put quotes around a cell that has a {self.separator} in it." if cells[len(self.columns) :] else ""
            raise DebuggerError(f"the cell {stray[:40]!r} is under no column's name.{hint}")
        case: Json = {"inputs": {}, "expect": []}
        for index, column in enumerate(self.columns):
            cell = cells[index] if index < len(cells) else None
            if is_expect(column):
                case["expect"].append(cell)
            elif keyword(column) == "name":
                case["name"] = cell and _from_text_cell(cell)
            elif column and cell is None:
                raise DebuggerError(f"this row has {len(cells)} of {len(self.columns)} cells, and none for {column}.")
            elif column and cell is not None:
                case["inputs"][input_name(column)] = _from_text_cell(cell)
        return case

    def _split(self) -> Iterator[tuple[int, list[str]]]:
        """Python's csv module would drop the quotes of a typed cell such as `"yes" in result`."""
        text, at, line = self._text, self._start, 1 + len(_LINE_END.findall(self._text, 0, self._start))
        separator = re.escape(self.separator)
        cell = re.compile(rf"(?: *{_QUOTED} *|([^{separator}\r\n]*))({separator}|\r\n?|\n|\Z)")
        cells: list[str] = []
        first_line = line
        while at < len(text) or cells:
            found = cell.match(text, at)
            assert found
            if found[2] and found[2].lstrip().startswith('"') and found[2].count('"') % 2:
                raise _refusal(self._path, "a quote opens a cell here and is not closed at its end.", line)
            cells.append((found[2] if found[1] is None else _LINE_END.sub("\n", found[1].replace('""', '"'))).strip())
            at, line = found.end(), line + len(_LINE_END.findall(found[0]))
            if len(cells) > MAX_COLUMNS:
                raise _refusal(self._path, f"this row is past the limit of {MAX_COLUMNS:,} cells.", first_line)
            if found[3] != self.separator:
                if any(cells):
                    yield first_line, cells
                cells, first_line = [], line


def _past_titles(text: str, start: int) -> int:
    """Where the header begins. A sheet may have a title above it, if the header has a `name` or an `expect`."""
    for line in islice(re.compile(r"[^\r\n]+").finditer(text, start), _MOST_TITLE_LINES):
        cells = [cell for each in re.split(r"[,;\t]", line[0], maxsplit=1000) if (cell := each.strip(' "'))]
        if any(is_expect(cell) or keyword(cell) == "name" for cell in cells):
            return line.start()
    return start


def _is_totals(cells: list[str]) -> bool:
    label, *figures = filter(None, cells)
    return bool(cells[1:] and _TOTAL.fullmatch(label) and all(map(_FIGURE.fullmatch, figures)))


def _is_units(cells: list[str], below: list[list[str]]) -> bool:
    """Whether the row is empty but for a short word, such as EUR, above each column of figures."""
    filled = [index for index, cell in enumerate(cells) if cell]
    under = ["".join(row[index : index + 1]) for row in below for index in filled]
    is_words = all(_UNIT.fullmatch(cells[index]) for index in filled)
    return is_words and not all(cells) and any(under) and all(map(_FIGURE.fullmatch, filter(None, under)))


def is_expect(column: str) -> bool:
    """There may be several: expect, expect 2, and so on."""
    return bool(_EXPECT.fullmatch(keyword(column)))


def input_name(column: str) -> str:
    """An input that is itself called `name` or `expect` has the column `inputs.name`."""
    return re.sub(r"(?i)^inputs\.", "", column)


def _refusal(path: Path, message: str, line: int | None = None) -> CrewError:
    return CrewError(Problem(message, shown_path(path), line))
