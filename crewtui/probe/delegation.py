"""Work or a question handed to a coworker, as a span around the coworker's own."""

from __future__ import annotations

from typing import Any

from ..wire import spans
from ..wire.messages import Json
from .cache import finished_call
from .dispatch import arrive
from .patching import Original
from .scope import squeezed, within


class UnknownCoworker(Exception):
    pass


class CoworkerFailed(Exception):
    pass


def delegate(original: Original, tool: Any, agent_name: str | None, task: str, context: str | None = None) -> Any:
    def role_of(asked_for: str | None) -> str | None:
        wanted = tool.sanitize_agent_name(asked_for or "")
        return next(
            (squeezed(each.role) for each in tool.agents if tool.sanitize_agent_name(each.role) == wanted), None
        )

    name = role_of(agent_name) or agent_name or ""
    question = type(tool).__name__ == "AskQuestionTool"
    request = {"coworker": name, "task": str(task), "context": str(context or ""), "question": question}
    offered = [squeezed(agent.role) for agent in tool.agents]

    def run(cached: Any = None) -> str:
        arrive()
        span = spans.Span("delegation", name, request, offered=offered, cached=cached is not None)

        def work(request: Json) -> str:
            if cached is not None and not span.edited:
                return str(cached)
            brief = (request["coworker"], request["task"], request["context"])
            failures: list[Exception] = []
            with within(failures=failures):
                answer = str(original(tool, *(brief if span.edited else (agent_name, task, context))))
            if not role_of(request["coworker"]):
                raise UnknownCoworker(answer)
            if failures:
                raise CoworkerFailed(answer).with_traceback(failures[-1].__traceback__)
            return answer

        try:
            return str(span.run(work))
        except (UnknownCoworker, CoworkerFailed) as error:
            return str(error)  # the span has failed, but the caller reads CrewAI's words and carries on
        finally:
            finished_call.set(run)

    return run()
