"""CrewAI's time limits, replaced by ones that don't count the time spent paused."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from ...capture import spans
from ...capture.patching import Original, Wrapper
from ...wire.names import one_line

_deadlines: dict[int, float] = {}  # of agents that were kicked off by themselves, by the id of the executor


def run_task(_original: Original, agent: Any, task_prompt: str, task: Any, timeout: float) -> Any:
    role = one_line(agent.role)
    return spans.within_time_limit(timeout, lambda: agent._execute_without_timeout(task_prompt, task), role)


async def arun_task(_original: Original, agent: Any, task_prompt: str, task: Any, timeout: float) -> Any:
    return await _awaited_within(timeout, agent._aexecute_without_timeout(task_prompt, task), agent)


def set_deadline(original: Original, executor: Any, seconds: float | None) -> None:
    """From 1.15.56, `Agent.kickoff` has one limit, which covers its guardrail's retries too."""
    original(executor, None)
    if seconds is None:
        _deadlines.pop(id(executor), None)
    else:
        _deadlines[id(executor)] = spans.link_here().clock() + seconds


def run_kickoff(original: Original, agent: Any, executor: Any, *args: Any, **kwargs: Any) -> Any:
    if (left := _time_left(executor)) is None:
        return original(agent, executor, *args, **kwargs)
    return spans.within_time_limit(left, lambda: original(agent, executor, *args, **kwargs), one_line(agent.role))


async def arun_kickoff(original: Original, agent: Any, executor: Any, *args: Any, **kwargs: Any) -> Any:
    work, left = original(agent, executor, *args, **kwargs), _time_left(executor)
    return await (work if left is None else _awaited_within(left, work, agent))


def choose_model(original: Original, ask: Callable[[], str]) -> str:
    """For `llm=[a, b]`. When the time is up, CrewAI goes on with the first model."""
    return spans.within_time_limit(original.__globals__["_TIMEOUT_SECONDS"], ask, "the choice of a model")


WRAPPERS: tuple[Wrapper, ...] = (run_task, arun_task, set_deadline, run_kickoff, arun_kickoff, choose_model)


def _time_left(executor: Any) -> float | None:
    deadline = _deadlines.get(id(executor))
    return None if deadline is None else max(round(deadline - spans.link_here().clock(), 1), 0)


async def _awaited_within(seconds: float, awaited: Awaitable[Any], agent: Any) -> Any:
    work, deadline = asyncio.ensure_future(awaited), spans.link_here().clock() + seconds
    while not work.done():
        if (remaining := deadline - spans.link_here().clock()) <= 0:
            work.cancel()
            raise spans.overtime(one_line(agent.role), seconds)
        await asyncio.wait([work], timeout=max(remaining, 0.05))
    return work.result()
