"""What each check has to offer, and the look-ups that several of them need."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...runs.run import Span
from ...runs.span_text import message_text
from ...wire.protocol import Json

WORK = ("task", "delegation")  # the kinds of span in which one agent talks to its model


class Sign(NamedTuple):
    code: str
    span: Span
    message: str
    advice: str


class Check:
    """A check is given each span of its kinds, in the order in which they entered and exited.

    A run may have 100,000 spans, and reading a model's request costs the most. So a check looks at that last.
    What is called for every tool call returns a list, since starting a generator takes longer than most checks do.
    """

    kinds: tuple[str, ...] = ()

    def entered(self, span: Span) -> Iterable[Sign]:
        return ()

    def closed(self, parent: Span) -> Iterable[Sign]:
        """A span of any kind that has others inside it has exited. This comes before `exited`."""
        return ()

    def exited(self, span: Span) -> Iterable[Sign]:
        return ()

    def finished(self) -> Iterable[Sign]:
        """The run has reached its end without an error."""
        return ()


def facts_of(span: Span) -> Json:
    facts: Json = span.info.get("facts", {})
    return facts


def children_of(span: Span, *kinds: str) -> list[Span]:
    return [child for child in span.children if child.kind in kinds]


def prompt_of(call: Span) -> str:
    return "\n".join(map(message_text, call.request["messages"]))


def is_token_count(span: Span) -> bool:
    """Format 1, and replays of its runs, record a provider's token count as a tool call that no model asked for."""
    return span.name == "count tokens" and span.info.get("effect") == "pure" and not span.info.get("where")


def are_tools_recorded(span: Span) -> bool:
    """On a version of CrewAI that lacks their seams, tools run without a span."""
    crews = span.run.crews
    return span.agent is not None and not (crews and "tools" in facts_of(crews[0]).get("unrecorded", ()))
