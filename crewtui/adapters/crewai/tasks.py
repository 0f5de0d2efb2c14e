"""Tasks as spans: their context, their condition, and skipping them or supplying their output."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from ...capture import spans
from ...capture.patching import Original
from ...wire.names import one_line
from ...wire.payloads import TaskRequest
from ...wire.protocol import Json
from .crews import task_names
from .hooks import holds, task_summary, watch_callback
from .scope import RunningTask, as_data, here, within


class CrewAITaskRun(RunningTask):
    def __init__(self, task: Any, agent: Any, context: str | None, span_class: type[spans.OpenSpan]) -> None:
        super().__init__(task)
        self.agent = agent or task.agent
        self.started = False
        self.output: Any = None
        self._context, self._assigned = context, task.agent
        run = here().kickoff
        self._names = run.names if run else {}
        self._tested = run.tested.pop(id(task), None) if run else None
        self._name = self._names.get(id(task)) or task_names([task])[0]
        pieces = run.contexts.pop(id(task), None) if run else None
        if pieces is None:
            pieces = [{"task": "the program", "text": str(context)}] if context else []
        role = one_line(self.agent.role)
        request: TaskRequest = {
            "description": task.description,
            "expected_output": task.expected_output,
            "agent": role,
            "assigned": one_line(task.agent.role) if task.agent else None,
            "context": pieces,
        }
        watch_callback(task, "callback")
        watch_callback(getattr(self.agent, "crew", None), "task_callback")
        self.span = span_class("task", self._name, request, agent=role)

    def is_due(self) -> bool:
        previous = self._tested
        return previous is None or holds(self.task, self._names.get(id(previous), ""), previous)

    def context(self) -> str | None:
        if not self.span.edited:
            return self._context
        from crewai.utilities.formatter import aggregate_raw_outputs_from_task_outputs as joined

        return str(joined([SimpleNamespace(raw=piece["text"]) for piece in self.span.request["context"]]))

    @contextmanager
    def working(self, supplied: str | None = None) -> Iterator[None]:
        """CrewAI parses a supplied output, writes it and passes it to callbacks. Only the guardrails are left out."""
        self.started, self.supplied = True, supplied
        keys = () if supplied is None else ("_guardrail", "_guardrails")
        guardrails = {key: getattr(self.task, key) for key in keys if getattr(self.task, key, None)}
        for key in guardrails:
            setattr(self.task, key, None)
        try:
            with within(task=self, agent=self.agent, dispatch=None, failures=None):
                yield
        finally:
            for key, value in guardrails.items():
                setattr(self.task, key, value)

    def finish(self, output: Any, skipped: bool = False) -> Json:
        self.output = output
        self._names[id(output)] = self._name
        if isinstance(fields := as_data(output.pydantic), dict):
            self.span.facts["pydantic"] = fields
        return task_summary(output) | {"skipped": skipped}

    def skip(self) -> Json:
        """The same empty output that CrewAI gives a conditional task which doesn't run."""
        from crewai.tasks.task_output import TaskOutput

        self.task.output = None
        role = self._assigned.role if self._assigned else ""
        return self.finish(TaskOutput(description=self.task.description, raw="", agent=role), skipped=True)


def execute(original: Original, task: Any, agent: Any, context: str | None, tools: Any) -> Any:
    opened = here().task
    opened = opened if isinstance(opened, CrewAITaskRun) and opened.task is task else None
    if _has_no_span(task, agent) or (opened and opened.started):  # 0.x comes here again for a guardrail's retry
        return original(task, agent, context, tools)
    run = opened or CrewAITaskRun(task, agent, context, spans.OpenSpan)

    def perform(supplied: str | None = None) -> Json:
        with run.working(supplied):
            return run.finish(original(task, agent, run.context(), tools))

    run.span.run(
        lambda _request: perform() if run.is_due() else run.skip(),
        lambda result: run.skip() if result.get("skipped") else perform(result["raw"]),
    )
    return run.output


async def aexecute(original: Original, task: Any, agent: Any, context: str | None, tools: Any) -> Any:
    if _has_no_span(task, agent):
        return await original(task, agent, context, tools)
    run = CrewAITaskRun(task, agent, context, spans.AsyncOpenSpan)

    async def perform(supplied: str | None = None) -> Json:
        with run.working(supplied):
            return run.finish(await original(task, agent, run.context(), tools))

    async def work(_request: Json) -> Json:
        return await perform() if run.is_due() else run.skip()

    async def adopt(result: Json) -> Json:
        return run.skip() if result.get("skipped") else await perform(result["raw"])

    await run.span.run_async(work, adopt)
    return run.output


def execute_in_thread(
    original: Original, task: Any, agent: Any = None, context: str | None = None, tools: Any = None
) -> Any:
    """The span opens here, not in the thread, so that the debugger meets tasks in their order."""
    with within(task=None if _has_no_span(task, agent) else CrewAITaskRun(task, agent, context, spans.OpenSpan)):
        return original(task, agent, context, tools)


def gather_context(original: Original, *args: Any) -> Any:
    task, earlier_outputs = args[-2:]
    if run := here().kickoff:
        if isinstance(task.context, list):
            sources = [(run.names.get(id(each)) or task_names([each])[0], each.output) for each in task.context]
        else:
            sources = [(run.names.get(id(output), ""), output) for output in earlier_outputs if task.context]
        run.contexts[id(task)] = [{"task": name, "text": out.raw} for name, out in sources if out and out.raw]
    return original(*args)


def put_off_condition(original: Original, task: Any, context: Any) -> Any:
    """Let the task begin whatever its condition says, so that the condition can be tested inside its span."""
    run = here().kickoff
    if not (run and id(task) in run.names and spans.current.get() is run.span):
        return original(task, context)
    run.tested[id(task)] = context
    return True


def _has_no_span(task: Any, agent: Any) -> bool:
    """The planner's task is CrewAI's own. And CrewAI is about to refuse a task that has no agent."""
    return here().planning or not (agent or task.agent)
