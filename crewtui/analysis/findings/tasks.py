"""Tasks that were given the wrong thing to work on, or whose work went astray."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...runs.run import Span
from ...wire.names import PLACEHOLDER
from .. import words
from ..origins import agent_outline, context_sources
from .check import Check, Sign, children_of, prompt_of


class Tasks(Check):
    kinds = ("crew", "task", "model")

    def entered(self, span: Span) -> Iterable[Sign]:
        if span.kind == "task":
            return _placeholders(span)
        if span.kind == "model" and span.info.get("forced"):
            message = f"{span.agent} ran out of tool rounds, and was made to answer with what it had."
            return [Sign("forced-answer", span, message, "See why its tools didn't help, or raise max_iter.")]
        return ()

    def exited(self, span: Span) -> Iterator[Sign]:
        if span.kind == "task" and span.source in ("live", "reused"):
            yield from _never_delegated(span)
            yield from _empty_context(span)
            yield from _rejections(span)
        elif span.kind == "crew" and not span.failed:
            yield from _result_from_earlier_task(span)


def _placeholders(span: Span) -> Iterator[Sign]:
    agent, crew = agent_outline(span) or {}, span.task and span.task.crew
    in_task = PLACEHOLDER.findall(f"{span.request['description']}\n{span.request['expected_output']}")
    in_agent = PLACEHOLDER.findall("\n".join(agent.get(key, "") for key in ("role", "goal", "backstory")))
    if not (in_task or in_agent):
        return
    inputs = crew.request["inputs"] if crew else {}
    values = {str(value).strip() for value in inputs.values()}
    if (name := next((name for name in in_task + in_agent if not _came_with(values, name)), None)) is None:
        return
    advice = f"Pass {name} in the inputs."
    is_crewai_agent = name not in in_task and span.run.plan.target.engine == "crewai"  # our engine fills in every agent
    if is_crewai_agent and agent["manager"]:
        advice = "CrewAI fills in no inputs for a manager agent. Put the value in its text as you make it."
    elif is_crewai_agent and name in inputs:
        advice = f"Inputs are filled in only for the agents that the crew lists. Add {span.agent} to `agents`."
    yield Sign("unfilled-placeholder", span, f"{{{name}}} reaches the model unfilled.", advice)


def _came_with(values: set[str], name: str) -> bool:
    """Whether the braces are a filled-in {{topic}}, or part of an input such as source code."""
    braced = f"{{{name}}}"
    return name in values or any(braced in value and braced != value for value in values)


def _never_delegated(span: Span) -> Iterator[Sign]:
    crew = span.task and span.task.crew
    if not crew or crew.request["process"] != "hierarchical" or span.failed:
        return
    if not any(child.kind == "delegation" or child.name.endswith("_to_coworker") for child in span.children):
        message = f"{span.agent} did the work itself, and delegated none of it."
        advice = "Say in the task whose work it is, or use a stronger manager."
        yield Sign("manager-never-delegated", span, message, advice)


def _empty_context(span: Span) -> Iterator[Sign]:
    task = span.task
    assert task
    given = span.edited or any(piece["text"].strip() for piece in span.request["context"])
    sources = [] if given else context_sources(task)
    if task.outline.get("is_async") and task.outline.get("context") is None:
        while sources and sources[-1].outline.get("is_async"):  # they run beside it
            sources.pop()
    if sources:
        names = ", ".join(source.label for source in sources[-3:])
        advice = "List its sources in `context`." if task.outline.get("is_async") else f"See why {names} gave nothing."
        yield Sign("empty-context", span, f"it got no context at all, though it follows {names}.", advice)


def _rejections(span: Span) -> Iterator[Sign]:
    verdicts = [child for child in children_of(span, "guardrail") if not child.failed and child.result]
    if rejections := [child for child in verdicts if not child.result["passed"]]:
        last = rejections[-1]
        message = f"its guardrail turned down {words.count(len(rejections), 'answer')}: {last.result['value']}"
        yield Sign("guardrail-retries", last, message, "Put that requirement in `expected_output`, to pay for one try.")
        yield from _lost_context(span, rejections)


def _lost_context(task: Span, rejections: list[Span]) -> Iterator[Sign]:
    """CrewAI gives a retry the guardrail's feedback in place of the task's context."""
    calls = children_of(task, "model")
    retried = next((each for each in reversed(rejections) if calls and each.id < calls[-1].id), None)
    if retried is None:
        return
    first_try = "\n".join(prompt_of(call) for call in calls if call.id < rejections[0].id)
    retry = [call for call in calls if call.id > retried.id]
    last_try = "\n".join(map(prompt_of, retry))
    passages = [(piece["task"], piece["text"].strip()) for piece in task.request["context"]]
    if lost := [name for name, text in passages if text in first_try and text not in last_try]:
        message = f"after its guardrail's rejection, the retry was no longer shown the output of {', '.join(lost)}."
        advice = (
            "Repeat what matters from that output in the guardrail's feedback, or check the answer in a later task."
        )
        yield Sign("retry-lost-context", retry[0], message, advice)


def _result_from_earlier_task(crew: Span) -> Iterator[Sign]:
    tasks = children_of(crew, "task")
    giver = next((task for task in reversed(tasks) if (task.result or {}).get("raw")), None)
    if giver and giver is not tasks[-1]:
        state = "was skipped" if tasks[-1].source == "skipped" else "came out empty"
        message = f"this last task {state}, so the crew's result is the output of {giver.name}."
        yield Sign("result-from-earlier-task", tasks[-1], message, "End the crew with a task that always runs.")
