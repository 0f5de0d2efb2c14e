"""One task: its condition, the agent's answer, guardrails, a person's feedback, and delivery of the output."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import Any

from ..capture import spans
from ..capture.fingerprint import name_of, where
from ..capture.human import ask_human
from ..definition.models import ConditionalTask, Guardrail, Task
from ..definition.outputs import TaskOutput
from ..wire.payloads import ConditionRequest, Passage, TaskRequest
from ..wire.protocol import Json
from .agent import AgentRun
from .delegation import delegation_tools
from .guardrails import judge, with_raw
from .hooks import call, fire
from .structured import parse_as, response_format
from .team import Team
from .tools import FunctionTool, OfferedTool


class TaskRun:
    def __init__(self, team: Team, task: Task, name: str, context: list[Passage]) -> None:
        self.team, self.task, self.name = team, task, name
        self.agent = team.executor(task)
        self.schema = task.output_json or task.output_pydantic
        self.output = TaskOutput()
        own_tools = task.tools or (task.agent.tools if task.agent else [])
        self.tools: list[OfferedTool] = [*map(FunctionTool, own_tools), *delegation_tools(team, team.coworkers(task))]
        request: TaskRequest = {
            "description": task.description,
            "expected_output": task.expected_output,
            "agent": self.agent.role,
            "assigned": task.agent.role if task.agent else None,
            "context": context,
        }
        self.span = spans.OpenSpan("task", name, request, agent=self.agent.role)

    def execute(self, previous: tuple[str, TaskOutput] | None = None) -> TaskOutput:
        """`previous` is the name and output of the task before, which a condition tests."""

        def work(request: Json) -> Json:
            if isinstance(self.task, ConditionalTask) and previous and not _holds(self.task, *previous):
                return self._skip()
            return self._deliver(self._work(request))

        def adopt(result: Json) -> Json:
            return self._skip() if result.get("skipped") else self._deliver(self._parsed(result["raw"], strict=True))

        self.span.run(work, adopt)
        return self.output

    def _work(self, request: Json) -> TaskOutput:
        prompts, task = self.team.prompts, self.task
        self.team.narrate(self.agent, "task", request["description"])
        sections = [prompts("slices.task", description=request["description"])]
        sections.append(prompts("slices.expected_output", expected_output=request["expected_output"]))
        if task.markdown:
            sections.append(prompts("slices.markdown"))
        if self.schema:
            sections.append(prompts("slices.json", schema=json.dumps(self.schema.model_json_schema())))
        recalled = self.team.memory.recall(request["description"], request["context"]) if self.team.memory else []
        for key, pieces in (("context", request["context"]), ("memory", recalled)):
            if texts := [piece["text"] for piece in pieces if piece["text"]]:
                sections.append(prompts(f"slices.{key}", **{key: prompts("slices.context_divider").join(texts)}))
        return self._until_accepted("\n\n".join(sections))

    def _until_accepted(self, prompt: str) -> TaskOutput:
        task, agent = self.task, self.agent
        listed: list[Guardrail | None] = [*task.guardrails] or [task.guardrail]
        guardrails = [(guardrail, task.guardrail_max_retries) for guardrail in listed]
        guardrails.append((agent.guardrail, agent.guardrail_max_retries))
        output = self._answer(prompt)
        while True:
            retries: Counter[int] = Counter()
            for index, (guardrail, limit) in enumerate(guardrails):
                while guardrail:
                    passed, value = judge(self.team, agent, guardrail, output)
                    if passed:
                        output = output if value == output.raw else self._parsed(value)
                        break
                    if retries[index] == limit:
                        raise RuntimeError(f"the guardrail of task {self.name!r} failed after {limit} retries: {value}")
                    retries[index] += 1
                    output = self._answer(prompt, output, value)
            if not task.human_input:
                break
            feedback = ask_human(self.team.prompts("slices.human_feedback"), output.raw, "feedback").strip()
            if not feedback:
                break
            output = self._answer(prompt, output, feedback)
            prompt += f"\n\n{feedback}"  # a later round of feedback must not undo this one
        return self._structured(output)

    def _answer(self, prompt: str, rejected: TaskOutput | None = None, feedback: str = "") -> TaskOutput:
        if rejected:
            prompt += "\n\n" + self.team.prompts("slices.rejected", answer=rejected.raw, feedback=feedback)
        params = response_format(self.schema) if self.schema and not self.tools else {}
        output = self._parsed(AgentRun(self.team, self.agent, self.tools).answer(prompt, params))
        if params and self.schema and (output.pydantic or output.json_dict is not None):
            output.raw = parse_as(self.schema, output.raw).model_dump_json(by_alias=True)
        return output

    def _structured(self, output: TaskOutput) -> TaskOutput:
        """Fill the structured field. An agent with tools answers in prose, which one more call converts."""
        if not self.schema or output.pydantic or output.json_dict is not None:
            return output
        if not self.tools:
            return self._parsed(output.raw, strict=True)
        schema = json.dumps(self.schema.model_json_schema())
        prompt = self.team.prompts("slices.convert", schema=schema, text=output.raw)
        converted = self.team.models.say(self.agent, prompt, response_format(self.schema))
        return self._parsed(converted, strict=True).model_copy(update={"raw": output.raw})

    def _parsed(self, raw: str, strict: bool = False) -> TaskOutput:
        task = self.task
        output = TaskOutput(name=task.name or task.description, agent=self.agent.role)
        output.description, output.expected_output, output.raw = task.description, task.expected_output, raw
        if self.schema:
            try:
                model = parse_as(self.schema, raw)
            except ValueError as error:
                if strict:
                    raise ValueError(f"the output of task {self.name!r} {error}") from None
            else:
                output.pydantic = model if task.output_pydantic else None
                output.json_dict = model.model_dump(mode="json") if task.output_json else None
        return output

    def _skip(self) -> Json:
        self.output = self._parsed("")
        self.output.skipped = True
        self.output.agent = (self.task.agent or self.agent).role
        return _summary(self.output)

    def _deliver(self, output: TaskOutput) -> Json:
        self.output = output
        if output.pydantic and spans.attached():
            self.span.facts["pydantic"] = output.pydantic.model_dump(mode="json", fallback=str)
        self.team.narrate(self.agent, "answer", output.raw)
        if self.team.memory:
            self.team.memory.save(self.name, self.task.description, output.raw)
        if path := output_path(self.task, self.team.crew.folder):
            self._write(path, output)
        callbacks = [self.task.callback, self.team.crew.task_callback]
        for callback in callbacks[:1] if callbacks[0] == callbacks[1] else callbacks:
            if callback:
                fire(callback, output, _summary(output))
        return _summary(output)

    def _write(self, path: Path, output: TaskOutput) -> None:
        structured: Any = output.pydantic.model_dump(mode="json") if output.pydantic else output.json_dict
        content = output.raw if structured is None else json.dumps(structured, ensure_ascii=False, indent=2)

        def work(request: Json) -> None:
            if self.task.create_directory:
                path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(request["content"].encode(errors="replace"))

        name = str(self.task.output_file)
        spans.OpenSpan("file", name, {"path": name, "content": content}, path=str(path)).run(work)


def output_path(task: Task, folder: Path) -> Path | None:
    """The real path of `output_file`, with links resolved; None if that is outside the crew's folder."""
    if not task.output_file or "\0" in task.output_file:
        return None
    path = (folder / task.output_file).resolve()
    return path if folder.resolve() in path.parents else None


def _holds(task: ConditionalTask, previous_name: str, previous: TaskOutput) -> bool:
    request: ConditionRequest = {"task": previous_name, "output": previous.raw}
    span = spans.OpenSpan("condition", name_of(task.condition), request, where=where(task.condition))
    return bool(span.run(lambda request: bool(call(task.condition, with_raw(previous, request["output"])))))


def _summary(output: TaskOutput) -> Json:
    return {"raw": output.raw, "json_dict": output.json_dict, "agent": output.agent, "skipped": output.skipped}
