"""Tool calls and delegations that failed, or that went round in circles."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...runs.run import Span
from .check import WORK, Check, Sign, is_token_count

LOOP_CALLS = 3

_STATUS = (
    r"(?:HTTP(?:/[\d.]+)?|status(?: code)?|error)\W{0,3}[45]\d\d\b|[45]\d\d\W{0,3}(?:bad (?:gateway|request)|not found|"
    r"forbidden|unauthorized|too many requests|internal server|service (?:temporarily )?unavailable|gateway time|"
    r"(?:client |server )?error)"
)
# Only at the very start, or as a page's title: an article about errors is no error.
_ERROR_PAGE = re.compile(
    rf"(?:\A\W*|<(?:title|h1)[^>]*>\s*)(?:{_STATUS}|access denied|just a moment\.\.\.)"
    r"""|\A\s*(?:error\s*:|Traceback \(most recent|\{\s*["']error["']\s*:(?!\s*(?:null|None|false|""|'')))""",
    re.IGNORECASE,
)
_BAD_ARGUMENTS = re.compile(
    r"BadArguments|ValidationError|validation|required (positional )?argument|unexpected keyword"
)


class ToolCalls(Check):
    kinds = ("tool", *WORK)

    def __init__(self) -> None:
        self._repeats: dict[int | None, Counter[tuple[str, str]]] = defaultdict(Counter)

    def exited(self, span: Span) -> Iterator[Sign]:
        self._repeats.pop(span.id, None)
        if span.kind == "delegation":
            yield from _unknown_coworker(span)
        # A retry is the framework's doing, not the model's.
        elif span.kind == "tool" and not (span.info.get("retry") or is_token_count(span)):
            yield from _failure(span)
            yield from self._loop(span)

    def _loop(self, span: Span) -> Iterator[Sign]:
        repeats, call = self._repeats[span.parent_id], (span.name, span.detail.digest)
        repeats[call] += 1
        if repeats[call] == LOOP_CALLS:
            message = f"{_caller(span)} called {span.name} {LOOP_CALLS} times with the same arguments."
            yield Sign("tool-loop", span, message, "Check that the result answers what the agent was asked.")


def _failure(span: Span) -> Iterator[Sign]:
    error = span.error
    if error and not error.get("frames") and _BAD_ARGUMENTS.search(f"{error['type']} {error['message']}"):
        message = f"{_caller(span)} called {span.name} with arguments that don't fit. {error['message']}"
        advice = "Show an example in the tool's description, or edit the arguments."
        yield Sign("bad-tool-arguments", span, message, advice)
    elif error:
        message = f"{span.name} raised {error['type']}: {error['message']}"
        yield Sign("tool-error", span, message, "Fix the tool and reload, or type its result.")
    elif page := _ERROR_PAGE.search(span.result[:2000]):
        message = f"{span.name} returned what looks like an error ({re.sub('<.*?>', '', page[0]).strip()})."
        yield Sign(
            "tool-error", span, message, "The agent takes it for data. Replay from this call, or type its result."
        )


def _unknown_coworker(span: Span) -> Iterator[Sign]:
    if span.name not in (offered := span.info.get("offered", [span.name])):
        asker = span.parent.agent if span.parent else "an agent"
        message = f'{asker} asked for "{span.name}", but could choose only from {", ".join(offered)}.'
        advice = "A task that names its agent offers only that one." if len(offered) == 1 else ""
        yield Sign("unknown-coworker", span, message, f"{advice} Name the role in the task, or redirect it.".strip())


def _caller(span: Span) -> str:
    return span.agent or "the program"
