"""Reading JSON, with or without comments, so that every value can be traced to its line."""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any

import yaml

from .problems import CrewError, KeyPath
from .yaml_file import YamlFile

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_NOT_FOR_YAML = re.compile(r"\\u|[^\n -~]")  # surrogate pairs, tabs and some control characters


class JsonFile(YamlFile):
    def _parse(self, content: bytes) -> Any:
        try:
            text = content.decode(json.detect_encoding(content))
            text = _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))
            data = json.loads(text, strict=False)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise self._refusal(f"{error.reason}. Save the file as UTF-8 text.", line) from None
        except json.JSONDecodeError as error:
            raise self._refusal(f"not valid JSON: {error.msg}.", error.lineno) from None
        except (RecursionError, ValueError) as error:
            raise self._refusal(f"not valid JSON: {error}.") from None
        self._text = text
        return data

    def line(self, path: KeyPath) -> int:
        """JSON is nearly a subset of YAML, whose parser keeps the lines."""
        if self._root is None:
            with contextlib.suppress(yaml.YAMLError, CrewError):  # then the line is 1
                self._root = self._compose(_NOT_FOR_YAML.sub(" ", self._text).encode())
        return super().line(path)

    def inputs(self, path: KeyPath) -> Any:
        return self.value(path)


def _blank(found: re.Match[str]) -> str:
    """A string stays. Anything else turns into spaces, so that no line moves."""
    return re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0]
