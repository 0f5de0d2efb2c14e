"""Signs that a run went wrong, each with the span to look at and what to try."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..runs.run import Run, Span
from ..runs.span_text import message_content
from ..wire.names import PLACEHOLDER
from . import words
from .origins import agent_outline, context_sources

NEAR_LIMIT = 0.8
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
_WRITTEN_CALL = re.compile(
    r"^\W*Action\W*:\W*(?P<name>[^\n]+)\s+\W*Action Input\W*:|<(?:tool_call|function=)", re.MULTILINE
)
_JSON_CALL = re.compile(r'\{\s*"(?:name|tool|function)"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters|args)"')
_BAD_ARGUMENTS = re.compile(
    r"BadArguments|ValidationError|validation|required (positional )?argument|unexpected keyword"
)
_OVERFLOW = re.compile(r"context.?(window|length|size)|prompt is too long", re.IGNORECASE)


@dataclass(frozen=True)
class Finding:
    code: str
    span: Span
    message: str
    advice: str
    moment: int  # from when it can be known


class Findings:
    """Reads a run moment by moment, so it can follow a live one, and a long one a little at a time."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.found: list[Finding] = []
        self._moment = 0
        self._repeats: dict[int | None, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._written_calls: dict[int | None, tuple[Span, str]] = {}
        self._reported: set[tuple[str, object]] = set()

    @property
    def backlog(self) -> int:
        return self.run.now + 1 - self._moment

    def read(self, moments: int | None = None) -> list[Finding]:
        end = self.run.now + 1 if moments is None else min(self.run.now + 1, self._moment + moments)
        for moment in range(self._moment, end):
            if at := self.run.at(moment):
                for code, span, message, advice in self._after(at[0]) if at[1] else self._before(at[0]):
                    where = f"{span.task.label}: " if span.task else ""
                    if (code, span) not in self._reported:
                        self._reported.add((code, span))
                        self.found.append(Finding(code, span, words.one_line(where + message, 400), advice, moment))
        self._moment = end
        return self.found

    def _before(self, span: Span) -> Iterator[tuple[str, Span, str, str]]:
        if span.kind in ("tool", "delegation"):
            self._written_calls.pop(span.parent_id, None)  # the framework read the text as a call, and ran it
        elif span.kind == "model":
            yield from self._unrun_call(span.parent_id)
            if span.info.get("forced"):
                message = f"{span.agent} ran out of tool rounds, and was made to answer with what it had."
                yield "forced-answer", span, message, "See why its tools didn't help, or raise max_iter."
        elif span.kind == "task":
            yield from _placeholders(span)

    def _after(self, span: Span) -> Iterator[tuple[str, Span, str, str]]:
        if span.children:
            self._repeats.pop(span.id, None)
            yield from self._unrun_call(span.id)
        if span.kind == "model":
            yield from self._model(span)
        elif span.kind == "tool":
            yield from self._tool(span)
        elif span.kind == "delegation" and span.name not in (offered := span.info.get("offered", [span.name])):
            asker = span.parent.agent if span.parent else "an agent"
            message = f'{asker} asked for "{span.name}", but could choose only from {", ".join(offered)}.'
            advice = "A task that names its agent offers only that one." if len(offered) == 1 else ""
            yield "unknown-coworker", span, message, f"{advice} Name the role in the task, or redirect it.".strip()
        elif span.kind == "task" and span.source in ("live", "reused"):
            yield from _task(span)
        elif span.kind == "crew" and not span.failed:
            tasks = [task.span for task in span.run.tasks if task.crew is span and task.span]
            giver = next((task for task in reversed(tasks) if (task.result or {}).get("raw")), None)
            if giver and giver is not tasks[-1]:
                state = "was skipped" if tasks[-1].source == "skipped" else "came out empty"
                message = f"this last task {state}, so the crew's result is the output of {giver.name}."
                yield "result-from-earlier-task", tasks[-1], message, "End the crew with a task that always runs."

    def _model(self, span: Span) -> Iterator[tuple[str, Span, str, str]]:
        shorten = "Give the task a shorter `context` list, or trim what its tools return."
        if span.error:
            if _OVERFLOW.search(f"{span.error['type']} {span.error['message']}"):
                yield "context-near-limit", span, f"the prompt was too long for {span.name}.", shorten
            return
        result = span.result
        window = result.get("window")
        if window and (span.prompt_tokens or 0) >= NEAR_LIMIT * window and self._is_first("window", span.parent_id):
            message = f"the prompt takes {span.prompt_tokens:,} of the {window:,} tokens that {span.name} can read."
            yield "context-near-limit", span, message, shorten
        if result.get("finish_reason") in ("length", "max_tokens"):
            message = f"the reply of {span.agent} was cut off at its token limit."
            yield "truncated-reply", span, message, "Raise max_tokens, or ask for a shorter answer."
        if not result["message"].get("tool_calls"):
            text = message_content(result["message"])
            if written := _WRITTEN_CALL.search(text):
                self._written_calls[span.parent_id] = span, (written["name"] or "a tool").strip("*` ")
            elif (named := _JSON_CALL.search(text)) and named[1] in span.tool_names:
                self._written_calls[span.parent_id] = span, named[1]

    def _unrun_call(self, parent_id: int | None) -> Iterator[tuple[str, Span, str, str]]:
        if written := self._written_calls.pop(parent_id, None):
            span, name = written
            message = f"{span.agent} wrote out a call to {name} as text. It never ran, so any result there is made up."
            yield (
                "tool-call-as-text",
                span,
                message,
                "Use a model with native tool calls, and give the agent that tool.",
            )

    def _tool(self, span: Span) -> Iterator[tuple[str, Span, str, str]]:
        if span.info.get("retry"):  # the framework's doing, not the model's
            return
        error = span.error
        if error and not error.get("frames") and _BAD_ARGUMENTS.search(f"{error['type']} {error['message']}"):
            message = f"{span.agent} called {span.name} with arguments that don't fit. {error['message']}"
            yield (
                "bad-tool-arguments",
                span,
                message,
                "Show an example in the tool's description, or edit the arguments.",
            )
        elif error:
            message = f"{span.name} raised {error['type']}: {error['message']}"
            yield "tool-error", span, message, "Fix the tool and reload, or type its result."
        elif page := _ERROR_PAGE.search(span.result[:2000]):
            message = f"{span.name} returned what looks like an error ({re.sub('<.*?>', '', page[0]).strip()})."
            yield "tool-error", span, message, "The agent takes it for data. Replay from this call, or type its result."
        repeats, call = self._repeats[span.parent_id], (span.name, span.detail.digest)
        repeats[call] += 1
        if repeats[call] == LOOP_CALLS:
            message = f"{span.agent} called {span.name} {LOOP_CALLS} times with the same arguments."
            yield "tool-loop", span, message, "Check that the result answers what the agent was asked."

    def _is_first(self, code: str, scope: object) -> bool:
        first = (code, scope) not in self._reported
        self._reported.add((code, scope))
        return first


def findings(run: Run) -> list[Finding]:
    return Findings(run).read()


def _task(span: Span) -> Iterator[tuple[str, Span, str, str]]:
    children, task = span.children, span.task
    assert task
    managed = task.crew and task.crew.request["process"] == "hierarchical"
    tried = any(child.kind == "delegation" or child.name.endswith("_to_coworker") for child in children)
    if managed and not tried and not span.failed:
        message = f"{span.agent} did the work itself, and delegated none of it."
        yield "manager-never-delegated", span, message, "Say in the task whose work it is, or use a stronger manager."
    given = span.edited or any(piece["text"].strip() for piece in span.request["context"])
    if not given and (sources := context_sources(task)):
        names = ", ".join(source.label for source in sources[-3:])
        advice = "List its sources in `context`." if task.outline["is_async"] else f"See why {names} gave nothing."
        yield "empty-context", span, f"it got no context at all, though it follows {names}.", advice
    rejections = [child for child in children if child.kind == "guardrail" and not child.failed and child.result]
    if rejections := [child for child in rejections if not child.result["passed"]]:
        last = rejections[-1]
        message = f"its guardrail turned down {words.count(len(rejections), 'answer')}: {last.result['value']}"
        yield "guardrail-retries", last, message, "Put that requirement in `expected_output`, to pay for one try."


def _placeholders(span: Span) -> Iterator[tuple[str, Span, str, str]]:
    agent, crew = agent_outline(span) or {}, span.task and span.task.crew
    texts = [span.request["description"], span.request["expected_output"]]
    texts += [agent.get(key, "") for key in ("role", "goal", "backstory")]
    if names := PLACEHOLDER.findall("\n".join(texts)):
        # {{topic}} comes out as {value}, which is filled.
        values = set(map(str, crew.request["inputs"].values())) if crew else set()
        if name := next((name for name in names if name not in values), None):
            yield "unfilled-placeholder", span, f"{{{name}}} reaches the model unfilled.", f"Pass {name} in the inputs."
