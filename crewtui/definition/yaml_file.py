"""Reading YAML so that every value can be traced to its line."""

from __future__ import annotations

import codecs
import contextlib
import functools
import operator
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from .pasted_text import repaired
from .problems import CrewError, KeyPath, Problem, shown_path

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_VALUES = 500_000  # counting what aliases expand to
MAX_NESTING = 50
BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_INDENTED_WITH_NO_BREAK_SPACES = re.compile("^\N{NO-BREAK SPACE}".encode(), re.MULTILINE)
_TAG = "tag:yaml.org,2002:"
_BOOLEANS = {"true": True, "false": False}


def _number_as_typed(text: str) -> Any:
    """A number, unless that would change how it is written: 2.10, 012 and 12:30 stay text, since they go in prompts."""
    for read in (int, float):
        with contextlib.suppress(ValueError):
            if str(number := read(text)) == text:
                return number
    return text


class _Loader(yaml.CSafeLoader):
    """Leaves dates and most numbers as they were typed."""


class _InputsLoader(_Loader):
    """Also leaves yes, no, on and off as words, so that `country: NO` is Norway."""


for _tag in ("timestamp", "int", "float", "value"):
    _Loader.add_constructor(f"{_TAG}{_tag}", lambda _loader, node: _number_as_typed(node.value))
_InputsLoader.add_constructor(f"{_TAG}bool", lambda _loader, node: _BOOLEANS.get(node.value.lower(), node.value))


class YamlFile:
    """A repeated key is refused, unless `last_key_wins`, as it does when CrewAI reads the file."""

    def __init__(self, path: Path, last_key_wins: bool = False) -> None:
        self.path = path
        self.name = shown_path(path)
        self.warnings: list[Problem] = []
        self.repairs: tuple[
            Problem, ...
        ] = ()  # why the file didn't parse until it was repaired; CrewAI would refuse it
        self._last_key_wins = last_key_wins
        self._root: yaml.Node | None = None
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise self._refusal(f"the file is past the limit of {MAX_FILE_BYTES >> 20} MB.")
            self.data = self._read(path.read_bytes())
        except OSError as error:
            raise self._refusal(f"can't be read: {error.strerror}.") from None

    def value(self, path: KeyPath) -> Any:
        return functools.reduce(operator.getitem, path, self.data)

    def text(self, path: KeyPath) -> str | None:
        """What was typed at `path`, where text was meant but YAML reads something else. None if that isn't clear."""
        node = self._find(path)[1]
        if isinstance(node, yaml.ScalarNode):  # no, 42
            return str(node.value)
        if isinstance(node, yaml.MappingNode) and node.flow_style and len(node.value) == 1:  # {topic}
            [(name, value)] = node.value
            return f"{{{name.value}}}" if value.value == "" and value.tag == f"{_TAG}null" else None
        if isinstance(node, yaml.SequenceNode) and not node.flow_style:  # a bulleted list
            is_flat = all(isinstance(item, yaml.ScalarNode) for item in node.value)
            return "\n".join(f"- {item.value}" for item in node.value) if is_flat else None
        return None

    def line(self, path: KeyPath) -> int:
        """The line of the key at `path`, or of the nearest one above it."""
        marked = self._find(path)[0]
        return marked.start_mark.line + 1 if marked and marked.start_mark else 1

    def problem(self, path: KeyPath, message: str, warning: bool = False) -> Problem:
        return Problem(message, self.name, self.line(path), warning)

    def inputs(self, path: KeyPath) -> Any:
        """The mapping of inputs at `path`. A name with nothing after it has no value, rather than the value "None"."""
        if not isinstance(inputs := self.value(path), dict):
            return inputs
        inputs = _InputsLoader(b"").construct_document(self._find(path)[1])
        return {name: value for name, value in inputs.items() if value is not None}

    def _find(self, path: KeyPath) -> tuple[yaml.Node | None, yaml.Node | None]:
        """The nodes of the key at `path` and of its value; or of the nearest above it."""
        node = marked = self._root
        for key in path:
            if isinstance(node, yaml.MappingNode) and (pairs := [p for p in node.value if p[0].value == str(key)]):
                marked, node = pairs[-1]
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
                marked = node = node.value[key]
            else:
                break
        return marked, node

    def _read(self, content: bytes) -> Any:
        try:
            return self._parse(content)
        except CrewError as error:
            fixed = repaired(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            with contextlib.suppress(CrewError):
                if fixed != content:
                    data, self.repairs = self._parse(fixed), error.problems
                    return data
            raise

    def _parse(self, content: bytes) -> Any:
        try:
            if indented := _INDENTED_WITH_NO_BREAK_SPACES.search(content):  # YAML would take them for part of a key
                line = content.count(b"\n", 0, indented.start()) + 1
                raise self._refusal("this line is indented with no-break spaces. Type plain ones.", line)
            self._root = self._compose(content)
            if self._root is None:
                return None
            repeats = list(self._read_keys(self._root))
            if repeats and not self._last_key_wins:
                raise CrewError(*repeats)
            self.warnings = [replace(repeat, warning=True) for repeat in repeats]
            return _Loader(b"").construct_document(self._root)
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            raise self._refusal(f"{error.reason}. Save the file as UTF-8 text.", line) from None
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line = mark.line + 1 if mark else 1
            cause = " ".join(filter(None, [error.problem, error.context]))
            raise self._refusal(f"not valid YAML: {cause}.{_hint(cause, content, line)}", line) from None
        except CrewError:
            raise
        except (ValueError, KeyError) as error:  # a tag such as !!bool on something else
            raise self._refusal(f"not valid YAML: can't read {error}.") from None

    def _compose(self, content: bytes) -> yaml.Node | None:
        """The one document in the file. A `---` at the end begins an empty one, which doesn't count."""
        self._check_depth(content)
        documents: list[yaml.Node] = [node for node in yaml.compose_all(content, _Loader) if node.value != ""]
        if len(documents) > 1:
            raise self._refusal(
                "a second YAML document begins here. Remove the `---`.", documents[1].start_mark.line + 1
            )
        return documents[0] if documents else None

    def _check_depth(self, content: bytes) -> None:
        """Deep nesting would overflow the stack in PyYAML's C code, so depth is measured first."""
        depth = 0
        for event in yaml.parse(content, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                line = event.start_mark.line + 1 if event.start_mark else None
                raise self._refusal(f"values are nested past the limit of {MAX_NESTING} levels.", line)

    def _read_keys(self, root: yaml.Node) -> Iterator[Problem]:
        """Mark every key as text, even `no` or `1`, and report those that are repeated."""
        pending, visited = [(root, 0)], 0
        while pending:
            node, depth = pending.pop()
            if (visited := visited + 1) > MAX_VALUES or depth > MAX_NESTING:
                raise self._refusal(f"the file expands past the limit of {MAX_VALUES:,} values.")
            if isinstance(node, yaml.SequenceNode):
                pending += [(item, depth + 1) for item in node.value]
            elif isinstance(node, yaml.MappingNode):
                first_lines: dict[str, int] = {}
                for key, value in node.value:
                    pending.append((value, depth + 1))
                    if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                        key.tag, line = f"{_TAG}str", key.start_mark.line + 1
                        if key.value in first_lines:
                            message = f"`{key.value}` is given twice; the first is on line {first_lines[key.value]}."
                            yield Problem(message, self.name, line)
                        first_lines.setdefault(key.value, line)

    def _refusal(self, message: str, line: int | None = None) -> CrewError:
        return CrewError(Problem(message, self.name, line))


def _hint(cause: str, content: bytes, line: int) -> str:
    text = b"".join(content.splitlines()[line - 1 : line])
    if text.lstrip(b" ").startswith(b"\t"):
        return " Indent with spaces, not tabs."
    if text.startswith(b"```"):
        return " Take the Markdown fence away."
    if "\N{NO-BREAK SPACE}".encode() in b"".join(content.splitlines()[max(line - 2, 0) : line]):
        return " There is a no-break space here or on the line above. Type a plain one."
    if b": {" in text or "unhashable" in cause:
        return " Put quotes around text that starts with a {placeholder}."
    if "mapping values" in cause:
        return " Put quotes around text that has a colon in it, and check the indentation."
    return ""
