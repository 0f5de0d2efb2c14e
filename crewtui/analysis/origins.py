"""Where each part of a prompt came from. Known texts are found in it, and the rest is the framework's."""

from __future__ import annotations

from dataclasses import dataclass

from ..debugger.run import Span, TaskEntry
from ..debugger.texts import message_text
from ..wire.messages import Json

FRAMEWORK = "framework"


@dataclass(frozen=True)
class Part:
    origin: str
    text: str


def agent_outline(span: Span) -> Json | None:
    """The definition of the agent at work in a span."""
    crew = next((each for each in span.ancestors() if each.kind == "crew"), None)
    agents = crew.request["agents"] if crew else []
    return next((agent for agent in agents if " ".join(agent["role"].split()) == span.agent), None)


def assignment(span: Span) -> Span | None:
    """The task or delegation that a span is working on."""
    return next((each for each in (span, *span.ancestors()) if each.kind in ("task", "delegation")), None)


def recalled(span: Span) -> list[Json]:
    recalls = [child for child in span.children if child.kind == "memory" and not child.failed]
    return [piece for recall in recalls for piece in recall.result or []]


def context_sources(task: TaskEntry) -> list[TaskEntry]:
    """The tasks whose outputs this one is meant to get."""
    earlier = (
        [other for other in task.crew.run.tasks[: task.number - 1] if other.crew is task.crew] if task.crew else []
    )
    if (names := task.outline.get("context")) is None:
        return earlier
    by_name = {other.name: other for other in earlier}
    return [by_name[name] for name in names if name in by_name]


def labelled_messages(call: Span, start: int = 0) -> list[tuple[str, list[Part]]]:
    """Each message's role and parts. Joined, the parts are the message exactly."""
    known = sorted(_known_texts(call), key=lambda part: -len(part.text))
    tools: dict[str, str] = {}
    labelled = []
    for message in call.request["messages"][start:]:
        role, text = message["role"], message_text(message)
        tools |= {each.get("id"): each["function"]["name"] for each in message.get("tool_calls") or []}
        if role == "assistant":
            labelled.append((role, [Part("model", text)]))
        elif role == "tool":
            labelled.append((role, [Part(f"tool {tools.get(str(message.get('tool_call_id')), '')}".strip(), text)]))
        else:
            labelled.append((role, _split(text, known)))
    return labelled


def _known_texts(call: Span) -> list[Part]:
    agent, work = agent_outline(call), assignment(call)
    parts = [Part(key, agent[key]) for key in ("role", "goal", "backstory")] if agent else []
    if work and work.kind == "task":
        request = work.request
        parts += [Part("task", request["description"]), Part("expected output", request["expected_output"])]
        parts += [Part(f"context from {piece['task']}", piece["text"]) for piece in request["context"]]
    elif work:
        asker = work.parent.agent if work.parent else "the manager"
        parts += [
            Part(f"brief from {asker}", work.request["task"]),
            Part(f"context from {asker}", work.request["context"]),
        ]
    if work:
        parts += [Part(f"memory of {piece['task']}", piece["text"]) for piece in recalled(work)]
        for child in work.children:
            if child.id < call.id and child.exited is not None and not child.failed:
                if child.kind == "guardrail" and not child.result["passed"]:
                    parts += [Part("guardrail", child.result["value"]), Part("model", child.request["output"])]
                elif child.kind == "human":
                    parts += [Part("you", child.result), Part("model", child.request["shown"])]
    return [Part(part.origin, part.text.strip()) for part in parts if part.text.strip()]


def _split(text: str, known: list[Part]) -> list[Part]:
    """Longest first, so that a role isn't picked out of the middle of a backstory. Each is taken once."""
    parts = [Part(FRAMEWORK, text)]
    for wanted in known:
        for index, part in enumerate(parts):
            if part.origin == FRAMEWORK and (at := _find_whole(part.text, wanted.text)) >= 0:
                before, after = part.text[:at], part.text[at + len(wanted.text) :]
                parts[index : index + 1] = [
                    each for each in (Part(FRAMEWORK, before), wanted, Part(FRAMEWORK, after)) if each.text
                ]
                break
    return parts


def _find_whole(text: str, wanted: str) -> int:
    """Not inside a longer word."""
    at = text.find(wanted)
    while at >= 0 and (text[max(at - 1, 0) : at].isalnum() or text[at + len(wanted) :][:1].isalnum()):
        at = text.find(wanted, at + 1)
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
