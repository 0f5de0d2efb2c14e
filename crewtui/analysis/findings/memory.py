"""Memory and knowledge that failed, where the framework carries on without them."""

from __future__ import annotations

from collections.abc import Iterator

from ...runs.run import Span
from ...runs.span_text import error_text
from .check import Check, Sign, facts_of


class MemoryErrors(Check):
    kinds = ("memory",)

    def __init__(self) -> None:
        self._told: set[tuple[str, str]] = set()  # every task meets the same missing key

    def exited(self, span: Span) -> Iterator[Sign]:
        if not (span.failed or span.outcome.get("observed", {}).get("failed")):
            return
        cause = error_text(span.error) if span.error else facts_of(span).get("failure", "one of its stores failed")
        if (span.name, cause) in self._told:
            return
        self._told.add((span.name, cause))
        if "text" in span.request:
            message = f"a memory could not be saved, so later tasks won't recall it: {cause}"
        else:
            subject = "knowledge" if span.name == "knowledge" else "memory"
            message = f"{subject} could not be read, so {span.agent or 'the program'} went on without it: {cause}"
        advice = "Check the embedder and its key. Unless you name one, CrewAI uses OpenAI's, whatever the agents use."
        yield Sign("memory-error", span, message, advice)
