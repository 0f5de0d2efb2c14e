"""Reading YAML so that every value can be traced to its line."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from .problems import CrewError, KeyPath, Problem

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_VALUES = 500_000  # counting what aliases expand to
MAX_DEPTH = 50


class _Loader(yaml.CSafeLoader):
    """Leaves dates, times such as 12:30 and zero-padded numbers as they were typed, since they end up in prompts."""

    def as_typed(self, node: yaml.ScalarNode) -> Any:
        for read in (int, float):
            try:
                if str(number := read(node.value)) == node.value:
                    return number
            except ValueError:
                continue
        return node.value


for _tag in ("timestamp", "int", "float", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.as_typed)


class YamlFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
        self._root: yaml.Node | None = None
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise self._refusal(f"the file is past the limit of {MAX_FILE_BYTES >> 20} MB.")
            self.data = self._parse(path.read_bytes())
        except OSError as error:
            raise self._refusal(f"can't be read: {error.strerror}.") from None

    def line(self, path: KeyPath) -> int:
        """The line of the key at `path`, or of the nearest one above it."""
        marked = self._find(path)[0]
        return marked.start_mark.line + 1 if marked and marked.start_mark else 1

    def problem(self, path: KeyPath, message: str, warning: bool = False) -> Problem:
        return Problem(message, self.name, self.line(path), warning)

    def inputs(self, path: KeyPath) -> Any:
        """The mapping of inputs at `path`, in which `country: NO` is Norway and `answer: yes` is yes.

        A name with nothing after it has no value, rather than the value "None".
        """
        inputs = self.data
        for key in path:
            inputs = inputs[key]
        if not isinstance(inputs, dict):
            return inputs
        typed = {name: self._find((*path, name))[1] for name, value in inputs.items() if isinstance(value, bool)}
        words = {name: node.value for name, node in typed.items() if isinstance(node, yaml.ScalarNode)}
        words = {name: word for name, word in words.items() if word.lower() not in ("true", "false")}
        return {str(name): value for name, value in (inputs | words).items() if value is not None}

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

    def _parse(self, content: bytes) -> Any:
        try:
            self._check_depth(content)
            loader = _Loader(content)
            self._root = loader.get_single_node()
            if self._root is None:
                return None
            if repeats := list(self._repeated_keys(self._root)):
                raise CrewError(*repeats)
            return loader.construct_document(self._root)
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

    def _check_depth(self, content: bytes) -> None:
        """The composer recurses in C, so depth is measured first."""
        depth = 0
        for event in yaml.parse(content, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                line = event.start_mark.line + 1 if event.start_mark else None
                raise self._refusal(f"values are nested past the limit of {MAX_DEPTH} levels.", line)

    def _repeated_keys(self, root: yaml.Node) -> Iterator[Problem]:
        pending, visited = [(root, 0)], 0
        while pending:
            node, depth = pending.pop()
            if (visited := visited + 1) > MAX_VALUES or depth > MAX_DEPTH:
                raise self._refusal(f"the file expands past the limit of {MAX_VALUES:,} values.")
            if isinstance(node, yaml.SequenceNode):
                pending += [(item, depth + 1) for item in node.value]
            elif isinstance(node, yaml.MappingNode):
                first_lines: dict[str, int] = {}
                for key, value in node.value:
                    pending.append((value, depth + 1))
                    if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                        line = key.start_mark.line + 1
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
