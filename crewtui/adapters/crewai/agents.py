"""An agent at work: who it is, its time limit, and the questions that it puts to a person."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...capture import spans
from ...capture.human import ask_human
from ...capture.patching import Original
from ...wire.names import one_line
from .hooks import watch_callback
from .scope import directly_in, here, within

_FEEDBACK_PROMPT = "Feedback on this answer, or nothing to accept it: "


def execute(original: Original, agent: Any, task: Any, *args: Any, **kwargs: Any) -> Any:
    if (supplied := _supplied_for(task)) is not None:
        return supplied
    with _at_work(agent):
        return original(agent, task, *args, **kwargs)


async def aexecute(original: Original, agent: Any, task: Any, *args: Any, **kwargs: Any) -> Any:
    if (supplied := _supplied_for(task)) is not None:
        return supplied
    with _at_work(agent):
        return await original(agent, task, *args, **kwargs)


def kickoff(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    with _at_work(agent):
        return original(agent, *args, **kwargs)


async def akickoff(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    with _at_work(agent):
        return await original(agent, *args, **kwargs)


def within_time_limit(_original: Original, agent: Any, task_prompt: str, task: Any, timeout: float) -> Any:
    """Replaces CrewAI's own time limit, which would count the time spent paused."""
    role = one_line(agent.role)
    return spans.within_time_limit(timeout, lambda: agent._execute_without_timeout(task_prompt, task), role)


async def awithin_time_limit(_original: Original, agent: Any, task_prompt: str, task: Any, timeout: float) -> Any:
    work = asyncio.ensure_future(agent._aexecute_without_timeout(task_prompt, task))
    deadline = spans.link.clock() + timeout
    while not work.done():
        if (remaining := deadline - spans.link.clock()) <= 0:
            work.cancel()
            raise spans.overtime(one_line(agent.role), timeout)
        await asyncio.wait([work], timeout=max(remaining, 0.05))
    return work.result()


def force_answer(original: Original, *args: Any, **kwargs: Any) -> Any:
    with within(forced=True):
        return original(*args, **kwargs)


def read_input(prompt: object = "") -> str:
    """`input()`. For `human_input`, CrewAI prints the answer and its question to the log, and passes no prompt."""
    run = here().task
    if not prompt and run and run.task.human_input and directly_in("task"):
        return ask_human(_FEEDBACK_PROMPT, run.last_reply.rpartition("Final Answer:")[2].strip(), "feedback")
    return ask_human(prompt)


async def aread_input(_original: Original) -> str:
    return await asyncio.to_thread(input)


def _supplied_for(task: Any) -> str | None:
    run = here().task
    return run.supplied if run and run.task is task else None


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
