"""Work or a question handed to a coworker, as a span around the coworker's own."""

from __future__ import annotations

from typing import Any

from ...capture import spans
from ...capture.patching import Original
from ...wire.names import one_line
from ...wire.payloads import DelegationRequest
from ...wire.protocol import Json
from .cache import finished_call
from .dispatch import arrive
from .mcp_tools import note_unused_servers
from .scope import within


class UnknownCoworker(Exception):
    pass


class CoworkerFailed(Exception):
    pass


def delegate(original: Original, tool: Any, agent_name: str | None, task: str, context: str | None = None) -> Any:
    def role_of(asked_for: str | None) -> str | None:
        wanted = tool.sanitize_agent_name(asked_for or "")
        return next(
            (one_line(each.role) for each in tool.agents if tool.sanitize_agent_name(each.role) == wanted), None
        )

    name = role_of(agent_name) or agent_name or ""
    question = type(tool).__name__ == "AskQuestionTool"
    request: DelegationRequest = {
        "coworker": name,
        "task": str(task),
        "context": str(context or ""),
        "question": question,
    }
    offered = [one_line(agent.role) for agent in tool.agents]

    def run(cached: Any = None) -> str:
        arrive()
        span = spans.OpenSpan("delegation", name, request, offered=offered, cached=cached is not None)

        def work(request: Json) -> str:
            if cached is not None and not span.edited:
                return str(cached)
            brief = (request["coworker"], request["task"], request["context"])
            failures: list[Exception] = []
            with within(failures=failures):
                answer = str(original(tool, *(brief if span.edited else (agent_name, task, context))))
            if not role_of(request["coworker"]):
                raise UnknownCoworker(answer)
            coworker = next(each for each in tool.agents if one_line(each.role) == role_of(request["coworker"]))
            # CrewAI resolves `mcps` only for the agent that a task is given to.
            note_unused_servers(span, coworker, getattr(coworker, "mcps", None) or [], coworker.tools or [])
            if failures:
                raise CoworkerFailed(answer).with_traceback(failures[-1].__traceback__)
            return answer

        try:
            return str(span.run(work))
        except (UnknownCoworker, CoworkerFailed) as error:
            return str(error)  # the span has failed, but the model is given CrewAI's message and carries on
        finally:
            finished_call.set(run)

    return run()
