"""Reading a file of cases: YAML, JSON Lines, or a table."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from ...definition.json_file import JsonFile
from ...definition.pasted_text import keyword
from ...definition.problems import CrewError, Problem, shown_path, suggest
from ...definition.yaml_file import MAX_NESTING, YamlFile
from ...replay.questions import WRITE_CHOICES
from ...runs.errors import DebuggerError
from ...runs.plan import ToolPolicy
from ...wire.names import one_line
from ...wire.protocol import Json
from ...wire.secrets import Secrets
from ..expectations import Expectation
from .tables import Table, read_text

MAX_CASES = 1000
MAX_EXPECTATION = 2000  # characters
TABLES, JSON_LINES, DOCUMENTS = (".csv", ".tsv"), (".jsonl", ".ndjson"), (".yaml", ".yml", ".json")
_MOST_PROBLEMS = 20
_CASE_KEYS = ("name", "inputs", "expect", "target")
_FILE_KEYS = ("cases", "expect", "target", "models", "repeats", "judge", "tools")
_JUDGE = re.compile(r"""(\{)?\s*["']?judge["']?\s*:(.*)(?(1)\})""", re.IGNORECASE | re.DOTALL)
_PLAIN_QUOTES = str.maketrans("“”„‘’\N{NO-BREAK SPACE}", '"""\'\' ')


@dataclass(frozen=True)
class Judged:
    """An expectation that a model decides."""

    sentence: str

    @property
    def text(self) -> str:
        return f"judge: {self.sentence}"


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    inputs: Json
    expect: tuple[Expectation | Judged, ...]
    line: int
    target: str | Json | None = None  # its own, if it was made from a run of another program


@dataclass
class CaseFile:
    path: Path
    cases: list[Case] = field(default_factory=list)
    target: str | None = None
    models: list[str] = field(default_factory=list)
    repeats: int = 1
    judge: str | None = None
    tools: ToolPolicy | None = None

    @property
    def name(self) -> str:
        return shown_path(self.path)


def default_file(path: Path) -> Path:
    """A folder stands for the usual file of cases in it."""
    if not path.is_dir():
        return path
    files = [path / f"cases{suffix}" for suffix in (".yaml", ".yml", ".csv", ".jsonl")]
    return next((file for file in files if file.is_file()), files[0])


def read_cases(path: Path) -> CaseFile:
    """Raises DebuggerError, with the line of each case that can't be used."""
    reader = _Reader(Path(os.path.normpath(path.absolute())))
    if not path.is_file():
        raise DebuggerError(f"{reader.file.name}: there is no such file. `crewtui case` starts one from a run.")
    try:
        return reader.read()
    except CrewError as error:
        raise DebuggerError(str(error)) from None


def expectations(given: object) -> tuple[Expectation | Judged, ...]:
    """From an expression, a sentence for a judge, or a list of them."""
    if isinstance(given, list):
        return tuple(each for item in given for each in expectations(item))
    if isinstance(given, dict) and [*map(keyword, given)] == ["judge"]:
        given = f"judge: {sentence}" if isinstance(sentence := next(iter(given.values())), str) else given
    if given is None or (isinstance(given, str) and not given.strip()):
        return ()
    if not isinstance(given, str):
        raise DebuggerError("an expectation is an expression, such as `len(result) < 300`, or `judge: SENTENCE`.")
    if len(text := given.strip()) > MAX_EXPECTATION:
        raise DebuggerError(f"an expectation is past the limit of {MAX_EXPECTATION:,} characters.")
    if judged := _JUDGE.fullmatch(text):
        if not judged[2].strip():
            raise DebuggerError("`judge:` needs a sentence that is true of a good result.")
        return (Judged(one_line(judged[2])),)
    try:
        return (Expectation(text),)
    except DebuggerError:
        if "\n" in text:  # a cell with one on each line
            return expectations(text.splitlines())
        with suppress(DebuggerError):  # spreadsheets curl the quotes that are typed into them
            return (Expectation(text.translate(_PLAIN_QUOTES)),)
        raise


class _Reader:
    def __init__(self, path: Path) -> None:
        self.file = CaseFile(path)
        self._problems: list[Problem] = []
        self._shared: tuple[Expectation | Judged, ...] = ()

    def read(self) -> CaseFile:
        file, suffix = self.file, self.file.path.suffix.lower()
        if suffix in TABLES:
            table = Table(file.path)
            for line, cells in table.rows(MAX_CASES + _MOST_PROBLEMS):
                with self._at(line):
                    self._add(table.as_case(cells), line)
        elif suffix in JSON_LINES:
            self._read_lines()
        elif suffix in DOCUMENTS:
            self._read_document()
        else:
            raise DebuggerError(f"{file.name}: cases are kept in a .yaml, .csv or .jsonl file.")
        self._name_the_unnamed()
        if self._problems:
            raise CrewError(*self._problems)
        return file

    @contextmanager
    def _at(self, line: int) -> Iterator[None]:
        try:
            yield
        except DebuggerError as error:
            self._problems.append(Problem(str(error), self.file.name, line))
        if len(self.file.cases) > MAX_CASES:
            raise CrewError(Problem(f"this is past the limit of {MAX_CASES:,} cases.", self.file.name, line))
        if len(self._problems) >= _MOST_PROBLEMS:
            raise CrewError(*self._problems)

    def _read_lines(self) -> None:
        for line, text in enumerate(re.split(r"\r\n?|\n", read_text(self.file.path)[0]), 1):
            with self._at(line):
                if not text.strip():
                    continue
                try:
                    row = json.loads(text.strip().removesuffix(","), strict=False)
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", "it is too large or too deep")
                    raise DebuggerError(f"not valid JSON: {cause}. Each line holds one whole case.") from None
                if _is_deeper(row, MAX_NESTING):
                    raise DebuggerError(f"values are nested past the limit of {MAX_NESTING} levels.")
                if isinstance(row, dict) and "inputs" not in map(keyword, row):  # it is flat, like a table's row
                    inputs = {key: row.pop(key) for key in list(row) if keyword(key) not in ("name", "expect")}
                    row["inputs"] = inputs
                self._add(row, line)

    def _read_document(self) -> None:
        document = _open_document(self.file.path)
        data, at = document.data, cast(tuple[str, ...], ())
        if isinstance(data, dict):
            for key, value in data.items():
                with self._at(document.line((key,))):
                    self._take_setting(_known(key, _FILE_KEYS), value)
            at = tuple(key for key in data if keyword(key) == "cases")[:1]
            data = data[at[0]] if at else None
        if not isinstance(data or [], list):
            raise CrewError(document.problem(at, "the cases are a list, each with a `name`, `inputs` and `expect`."))
        for index, row in enumerate(data or []):
            with self._at(line := document.line((*at, index))):
                for key in row if isinstance(row, dict) else ():
                    if keyword(key) == "inputs":
                        row[key] = document.inputs((*at, index, key)) if _is_plain(row[key]) else row[key]
                    elif keyword(key) == "name" and isinstance(row[key], bool):  # `name: no` is the word
                        row[key] = document.text((*at, index, key))
                self._add(row, line, lambda key, index=index: document.line((*at, index, key)))  # type: ignore[misc]

    def _take_setting(self, key: str, value: Any) -> None:
        if key == "expect":
            self._shared = expectations(value)
        elif key == "models":
            models = [value] if isinstance(value, str) else value
            if not (isinstance(models, list) and all(isinstance(each, str) and each.strip() for each in models)):
                raise DebuggerError("`models` is a list of names.")
            self.file.models = [each.strip() for each in models]
        elif key == "repeats":
            if type(value) is not int or value < 1:
                raise DebuggerError("`repeats` is a whole number, from 1.")
            self.file.repeats = value
        elif key == "tools":
            if keyword(value) not in WRITE_CHOICES:
                raise DebuggerError(f"`tools` is one of {', '.join(WRITE_CHOICES)}.")
            self.file.tools = cast(ToolPolicy, keyword(value))
        elif key != "cases":
            if not (isinstance(value, str) and value.strip()):
                raise DebuggerError(f"`{key}` is one name.")
            setattr(self.file, key, value.strip())

    def _add(self, row: object, line: int, line_of: Callable[[str], int] | None = None) -> None:
        if not isinstance(row, dict):
            raise DebuggerError("a case is a mapping, with a `name`, `inputs` and `expect`.")
        fields = {_known(key, _CASE_KEYS): value for key, value in row.items()}
        name, inputs, target = fields.get("name"), fields.get("inputs"), fields.get("target")
        if isinstance(name, list | dict):
            raise DebuggerError("a case's `name` is text.")
        if not (inputs is None or _is_plain(inputs)):
            raise DebuggerError("`inputs` are a mapping from names to values, such as `city: Lisbon`.")
        if not isinstance(target, str | dict | None):
            raise DebuggerError("`target` names a crew file, a project folder, a script or module:function.")
        expect: tuple[Expectation | Judged, ...] = ()
        for key in (key for key in row if keyword(key) == "expect"):
            with self._at(line_of(key) if line_of else line):
                expect += expectations(row[key])
        plain = json.loads(json.dumps(inputs or {}, default=str))
        self.file.cases.append(Case("" if name is None else one_line(name), plain, self._shared + expect, line, target))

    def _name_the_unnamed(self) -> None:
        lines: dict[str, int] = {}
        for case in (case for case in self.file.cases if case.name):
            if (first := lines.get(case.name)) is not None:
                message = f"the case on line {first} is called {case.name!r} too."
                self._problems.append(Problem(message, self.file.name, case.line))
            lines.setdefault(case.name, case.line)
        del self._problems[_MOST_PROBLEMS:]
        for index, case in enumerate(self.file.cases):
            if not case.name:
                lines[name := name_for(case.inputs, lines.__contains__)] = case.line
                self.file.cases[index] = replace(case, name=name)


def name_for(inputs: Json, is_taken: Callable[[str], bool]) -> str:
    """It is made from the inputs, so that it stays the same when cases are added or moved."""
    secrets = Secrets(os.environ)
    secrets.learn(inputs)
    text = one_line(secrets.scrub_for_good(", ".join(map(str, secrets.scrub(inputs).values())))) or "case"
    name = stem = text if len(text) <= 40 else f"{text[:39]}…"
    number = 1
    while is_taken(name):
        name = f"{stem} ({(number := number + 1)})"
    return name


def _open_document(path: Path) -> YamlFile:
    try:
        return (JsonFile if path.suffix.lower() == ".json" else YamlFile)(path)
    except CrewError as error:
        problem = error.problems[0]
        lines = path.read_bytes().splitlines() if problem.line else []
        if re.match(rb"""[\s-]*(expect: *)?(["']).*\2 +\w""", b"".join(lines[(problem.line or 1) - 1 :][:1])):
            hint = """an expression that starts with a quote needs quotes around all of it: "'yes' in result"."""
            raise CrewError(replace(problem, message=hint)) from None
        raise


def _is_deeper(value: object, levels: int) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_is_deeper(part, levels - 1) for part in parts)


def _is_plain(inputs: object) -> bool:
    return isinstance(inputs, dict) and all(isinstance(key, str) for key in inputs)


def _known(key: object, keys: tuple[str, ...]) -> str:
    if keyword(key) not in keys:
        raise DebuggerError(f"there is no key `{key}` here.{suggest(keyword(key), keys)}")
    return keyword(key)
