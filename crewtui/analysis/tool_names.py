"""A tool call in a few words: the tool's own name, and its main argument."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..runs.run import Span
from ..runs.span_text import as_text
from ..wire.names import words_in
from . import words

_TELLING_WORDS = ("query", "q", "url", "path", "file", "filename", "command", "expression", "to", "title", "name", "id")
_NEARBY = 100  # spans on either side


def main_argument(tool: Span, limit: int = 80) -> str:
    """The argument that best tells this call from the tool's others. It is empty for any other kind of span."""
    arguments = tool.request["arguments"] if tool.kind == "tool" else None
    if not isinstance(arguments, dict):
        return words.preview(as_text(arguments), limit) if arguments else ""
    given = [(key, value) for key, value in arguments.items() if value not in (None, "", [], {})]
    if not given:
        return ""
    key, value = min(given, key=_rank)
    if isinstance(value, str):
        return words.preview(value.removeprefix("https://").removeprefix("www."), limit)
    return words.preview(f"{key}={as_text(value[:20] if isinstance(value, list) else value)}", limit)


def _rank(argument: tuple[str, Any]) -> tuple[int, bool]:
    key, value = argument
    named = [_TELLING_WORDS.index(word) for word in words_in(key) if word in _TELLING_WORDS]
    return min(named, default=len(_TELLING_WORDS)), not isinstance(value, str)


class OwnNames:
    """CrewAI offers an MCP tool to the model under its server's whole command. This puts the tool's own name back."""

    def __init__(self, spans: Iterable[Span]) -> None:
        tools = {span.name: span for span in spans if span.kind == "tool"}
        names: dict[str, str] = {}
        for own, tool in tools.items():
            if offered := tool.info.get("facts", {}).get("offered_as"):
                names[offered] = own
                server, _, name = own.rpartition(".")
                if server and offered.endswith(f"_{name}"):  # so that its server's other tools are known too
                    names[offered.removesuffix(name)] = f"{server}."
        self._names = sorted(names.items(), key=lambda each: -len(each[0]))

    @classmethod
    def near(cls, call: Span) -> OwnNames:
        return cls(call.run.spans[max(call.id - _NEARBY, 0) : call.id + _NEARBY] if call.kind == "model" else ())

    def __call__(self, text: str) -> str:
        for offered, own in self._names:
            text = text.replace(offered, own)
        return text
