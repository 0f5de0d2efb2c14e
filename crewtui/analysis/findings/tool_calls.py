"""Tool calls and delegations that failed, or that went round in circles."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...runs.run import Span
from .check import Check, Sign, is_token_count

LOOP_CALLS = 3

_STATUS = (
    r"(?:HTTP(?:/[\d.]+)?|status(?: code)?|error)\W{0,3}[45]\d\d\b|[45]\d\d\W{0,3}(?:bad (?:gateway|request)|not found|"
    r"forbidden|unauthorized|too many requests|internal server|service (?:temporarily )?unavailable|gateway time|"
    r"(?:client |server )?error)"
)
# Only at the very start, or as a page's title: an article about errors is no error.
_REFUSAL = rf"(?:{_STATUS}|access denied|just a moment\.\.\.)"
_ERROR_TITLE = re.compile(rf"<(?:title|h1)[^>]*>\s*{_REFUSAL}", re.IGNORECASE)
_ERROR_START = re.compile(
    rf"\W*{_REFUSAL}"
    r"""|\s*(?:error\s*:|Traceback \(most recent|\{\s*["']error["']\s*:(?!\s*(?:null|None|false|""|'')))""",
    re.IGNORECASE,
)
_BAD_ARGUMENTS = re.compile(
    r"BadArguments|ValidationError|validation|required (positional )?argument|unexpected keyword"
)


class ToolCalls(Check):
    kinds = ("tool", "delegation")

    def __init__(self) -> None:
        self._repeats: dict[int | None, dict[tuple[str, str], int]] = defaultdict(dict)

    def closed(self, parent: Span) -> Iterable[Sign]:
        self._repeats.pop(parent.id, None)
        return ()

    def exited(self, span: Span) -> Iterable[Sign]:
        if span.kind == "delegation":
            return _unknown_coworker(span)
        detail = span.detail
        if detail.info.get("retry") or is_token_count(span):  # a retry is the framework's doing, not the model's
            return ()
        signs = _failure(span)
        repeats, call = self._repeats[span.parent_id], (span.name, detail.digest)
        repeats[call] = count = repeats.get(call, 0) + 1
        if count == LOOP_CALLS:
            message = f"{_caller(span)} called {span.name} {LOOP_CALLS} times with the same arguments."
            signs.append(Sign("tool-loop", span, message, "Check that the result answers what the agent was asked."))
        return signs


def _failure(span: Span) -> list[Sign]:
    error = span.error if span.failed else None
    if error and not error.get("frames") and _BAD_ARGUMENTS.search(f"{error['type']} {error['message']}"):
        message = f"{_caller(span)} called {span.name} with arguments that don't fit. {error['message']}"
        advice = "Show an example in the tool's description, or edit the arguments."
        return [Sign("bad-tool-arguments", span, message, advice)]
    if error:
        message = f"{span.name} raised {error['type']}: {error['message']}"
        return [Sign("tool-error", span, message, "Fix the tool and reload, or type its result.")]
    if shown := _error_shown(span.result[:2000]):
        message = f"{span.name} returned what looks like an error ({shown})."
        advice = "The agent takes it for data. Replay from this call, or type its result."
        return [Sign("tool-error", span, message, advice)]
    return []


@functools.lru_cache(256)  # results repeat
def _error_shown(opening: str) -> str:
    found = _ERROR_START.match(opening) or _ERROR_TITLE.search(opening)
    return re.sub("<.*?>", "", found[0]).strip() if found else ""


def _unknown_coworker(span: Span) -> Iterator[Sign]:
    if span.name not in (offered := span.info.get("offered", [span.name])):
        asker = span.parent.agent if span.parent else "an agent"
        message = f'{asker} asked for "{span.name}", but could choose only from {", ".join(offered)}.'
        advice = "A task that names its agent offers only that one." if len(offered) == 1 else ""
        yield Sign("unknown-coworker", span, message, f"{advice} Name the role in the task, or redirect it.".strip())


def _caller(span: Span) -> str:
    return span.agent or "the program"
