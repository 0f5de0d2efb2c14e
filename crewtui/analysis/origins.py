"""Where each part of a prompt came from. Known texts are found in it, and the rest is the framework's."""

from __future__ import annotations

import bisect
from collections.abc import Iterable
from dataclasses import dataclass

from ..runs import validation
from ..runs.run import Span, TaskEntry
from ..runs.span_text import message_text
from ..wire.payloads import AgentOutline
from ..wire.protocol import Json
from .typed_text import texts_before_edits, through_edit

FRAMEWORK = "framework"


@dataclass(frozen=True)
class PromptPart:
    origin: str
    text: str


def agent_outline(span: Span) -> Json | None:
    """The definition of the agent at work in a span."""
    crew = span.enclosing("crew")
    agents = crew.request["agents"] if crew else []
    return next((agent for agent in agents if agent["role"] == span.agent), None) or _announced(span)


def standalone_agents(spans: Iterable[Span]) -> dict[str, Json]:
    """The definitions of the agents that these spans show at work outside any task, by role."""
    first_calls: dict[str, Span] = {}
    for span in spans:
        if span.kind == "model" and span.agent and (span.task is None or (span.parent and span.parent.kind == "tool")):
            first_calls.setdefault(span.agent, span)
    found = {role: _announced(call) or _unannounced(call) for role, call in first_calls.items()}
    return {role: agent for role, agent in found.items() if agent}


def _unannounced(call: Span) -> Json | None:
    """Before format 3, only its role and its model were recorded."""
    blank = {"goal": "", "backstory": "", "tools": [], "manager": False, "delegates": False, "where": None}
    return None if call.enclosing("crew") else {"role": call.agent, "model": call.name} | blank


def _announced(call: Span) -> Json | None:
    agent: Json | None = call.info.get("facts", {}).get("agent")
    try:
        validation.check(agent, AgentOutline, "agent")
    except ValueError:
        return None
    return agent


def assignment(span: Span) -> Span | None:
    """The task or delegation that a span is working on."""
    return span.enclosing("task", "delegation")


def recalled(span: Span) -> list[Json]:
    recalls = [child for child in span.children if child.kind == "memory" and not child.failed]
    return [passage for recall in recalls for passage in recall.result or []]


def context_sources(task: TaskEntry) -> list[TaskEntry]:
    """The tasks whose outputs this one is meant to get."""
    names = task.outline.get("context")
    if task.crew is None or names == []:
        return []
    earlier = [other for other in task.crew.run.tasks[: task.number - 1] if other.crew is task.crew]
    if names is None:
        return earlier
    by_name = {other.name: other for other in earlier}
    return [by_name[name] for name in names if name in by_name]


def labelled_messages(call: Span, start: int = 0) -> list[tuple[str, list[PromptPart]]]:
    """Each message's role and parts. Joined, the parts are the message exactly."""
    known, unedited = _known_texts(call), texts_before_edits(call)
    tools: dict[str, str] = {}
    labelled = []
    for message in call.request["messages"][start:]:
        role, sent = message["role"], message_text(message)
        text = unedited.get((role, sent), sent)
        tools |= {each.get("id"): each["function"]["name"] for each in message.get("tool_calls") or []}
        if role == "assistant":
            parts = [PromptPart("model", text)]
        elif role == "tool":
            parts = [PromptPart(f"tool {tools.get(str(message.get('tool_call_id')), '')}".strip(), text)]
        else:
            parts = _split(text, known)
        if text != sent:
            parts = [PromptPart(*each) for each in through_edit([(p.origin, p.text) for p in parts], sent) if each[1]]
        labelled.append((role, parts))
    return labelled


def _known_texts(call: Span) -> list[PromptPart]:
    """The role comes last, so that it isn't picked out of the middle of some other text."""
    agent, work = agent_outline(call), assignment(call)
    parts = [PromptPart(key, agent[key]) for key in ("backstory", "goal")] if agent else []
    if work and work.kind == "task":
        request = work.request
        parts += [PromptPart("task", request["description"]), PromptPart("expected output", request["expected_output"])]
        parts += [PromptPart(f"context from {passage['task']}", passage["text"]) for passage in request["context"]]
    elif work:
        asker = work.parent.agent if work.parent else "the manager"
        parts += [
            PromptPart(f"brief from {asker}", work.request["task"]),
            PromptPart(f"context from {asker}", work.request["context"]),
        ]
    if work:
        parts += [PromptPart(f"memory of {passage['task']}", passage["text"]) for passage in recalled(work)]
        checks = [child for child in work.children if child.kind in ("guardrail", "human") and child.id < call.id]
        for check in [check for check in checks if check.result][-1:]:
            if check.kind == "human":
                parts += [PromptPart("model", check.request["shown"]), PromptPart("you", check.result)]
            elif not check.result["passed"]:
                parts += [PromptPart("model", check.request["output"]), PromptPart("guardrail", check.result["value"])]
    parts += [PromptPart("role", agent["role"])] if agent else []
    return [PromptPart(part.origin, part.text.strip()) for part in parts if part.text.strip()]


def _split(text: str, known: list[PromptPart]) -> list[PromptPart]:
    """Each text that is found is removed from `known`, since it appears only once in a prompt."""
    taken: list[tuple[int, int, str]] = []
    missing, position = [], 0
    for wanted in known:
        # Texts mostly come in order, so the search starts where the last one ended.
        at = _find_free(text, wanted.text, position, taken)
        if (at := at if at >= 0 else _find_free(text, wanted.text, 0, taken)) < 0:
            missing.append(wanted)
        else:
            position = at + len(wanted.text)
            bisect.insort(taken, (at, position, wanted.origin))
    known[:] = missing
    parts, position = [], 0
    for start, end, origin in taken:
        parts += [PromptPart(FRAMEWORK, text[position:start]), PromptPart(origin, text[start:end])]
        position = end
    return [part for part in [*parts, PromptPart(FRAMEWORK, text[position:])] if part.text]


def _find_free(text: str, wanted: str, start: int, taken: list[tuple[int, int, str]]) -> int:
    """Find a text that is neither inside a longer word nor overlapping one that is already placed."""
    at = text.find(wanted, start)
    while at >= 0:
        end = at + len(wanted)
        before = bisect.bisect_left(taken, (end,))
        if before and taken[before - 1][1] > at:
            at = text.find(wanted, taken[before - 1][1])
        elif text[max(at - 1, 0) : at].isalnum() or text[end : end + 1].isalnum():
            at = text.find(wanted, at + 1)
        else:
            break
    return at


def stated_reason(delegation: Span) -> str:
    """What the delegating agent's model wrote beside its choice, if it wrote anything."""
    siblings = delegation.run.children[delegation.parent_id]
    call = next((each for each in reversed(siblings) if each.id < delegation.id and each.kind == "model"), None)
    if call is None or call.failed or call.result is None:
        return ""
    message = call.result["message"]
    written = message_text(message | {"tool_calls": None})
    if not message.get("tool_calls"):  # the call is in the text, after the thought
        written = written.partition("Action:")[0].replace("Thought:", "").strip("` \n")
    return written.strip() or str(message.get("reasoning_content") or "").strip()
