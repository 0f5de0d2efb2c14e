"""Where a replay gave the program something other than what running the call would have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...runs.run import Span
from .check import Check, Sign

_MARKS = {"facts", "stand_in", "objects_not_restored"}


class StandInResults(Check):
    kinds = ("tool", "model", "request", "disk")

    def exited(self, span: Span) -> Iterable[Sign]:
        return () if _MARKS.isdisjoint(span.info) else self._signs(span)

    def _signs(self, span: Span) -> Iterator[Sign]:
        if missed := span.info.get("facts", {}).get("mcp_missed"):
            message = (
                f"{span.name} ran on an MCP server that was never sent the earlier {', '.join(missed)}, since that "
                "could have repeated a write. Anything that the server had kept in memory from it is missing."
            )
            yield Sign("objects-not-restored", span, message, "Replay afresh from the earlier call with --tools rerun.")
        if span.source != "reused":  # a live tool is marked too, but the write inside it is the one to look at
            return
        if span.info.get("stand_in"):
            message = f"{span.name} was not run. Its result is a stand-in, so what follows may not be real."
            yield Sign("stand-in-result", span, message, "To make the write for real, replay with --tools rerun.")
        if span.info.get("objects_not_restored"):
            message = (
                f"{span.name} had changed the program's own objects. It could not run again without repeating a write, "
                "so those changes are missing from this run."
            )
            advice = "Have the tool return what the program needs, or replay afresh from it with --tools rerun."
            yield Sign("objects-not-restored", span, message, advice)
