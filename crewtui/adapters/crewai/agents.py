"""An agent at work: who it is, and the questions that it puts to a person."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from ...capture.context import setting
from ...capture.human import ask_human, real_input
from ...capture.network import libraries
from ...capture.patching import Original
from . import outline
from .hooks import watch_callback
from .scope import directly_in, here, within
from .source_lines import Sources

_FEEDBACK_PROMPT = "Feedback on this answer, or nothing to accept it: "


def execute(original: Original, agent: Any, task: Any, *args: Any, **kwargs: Any) -> Any:
    if (supplied := _supplied_for(task)) is not None:
        return supplied
    with _at_work(agent), _without_a_crew(agent):
        return original(agent, task, *args, **kwargs)


async def aexecute(original: Original, agent: Any, task: Any, *args: Any, **kwargs: Any) -> Any:
    if (supplied := _supplied_for(task)) is not None:
        return supplied
    with _at_work(agent), _without_a_crew(agent):
        return await original(agent, task, *args, **kwargs)


def kickoff(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    with _at_work(agent), _working_alone(agent):
        return original(agent, *args, **kwargs)


async def akickoff(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    with _at_work(agent), _working_alone(agent):
        return await original(agent, *args, **kwargs)


def force_answer(original: Original, *args: Any, **kwargs: Any) -> Any:
    with within(forced=True):
        return original(*args, **kwargs)


def read_input(prompt: object = "") -> str:
    """`input()`. For `human_input`, CrewAI prints the answer and its question to the log, and passes no prompt."""
    if libraries.called_by(*libraries.TELEMETRY):  # CrewAI's offer to share a trace is no part of the program
        return real_input(prompt)
    run = here().task
    if not prompt and run and run.task.human_input and directly_in("task"):
        return ask_human(_FEEDBACK_PROMPT, run.last_reply.rpartition("Final Answer:")[2].strip(), "feedback")
    return ask_human(prompt)


async def aread_input(_original: Original) -> str:
    return await asyncio.to_thread(input)


def _supplied_for(task: Any) -> str | None:
    run = here().task
    return run.supplied if run and run.task is task else None


def _without_a_crew(agent: Any) -> AbstractContextManager[None]:
    """A program may call `execute_task` itself."""
    return nullcontext() if here().kickoff else _working_alone(agent)


def _working_alone(agent: Any) -> AbstractContextManager[None]:
    """CrewAI's own helpers, such as the agent behind a guardrail, are kicked off in the same way, inside a task."""
    described = None
    if not directly_in("task", "guardrail", "delegation"):
        with suppress(Exception):
            described = outline.agent_outline(agent, False, False, Sources())
    return setting(outline.standalone_agent, described)


@contextmanager
def _at_work(agent: Any) -> Iterator[None]:
    for owner in (agent, getattr(agent, "agent_executor", None)):
        watch_callback(owner, "step_callback")
    failures = here().failures
    try:
        with within(agent=agent, dispatch=None, failures=None):
            yield
    except Exception as error:
        if failures is not None:
            failures.append(error)
        raise
