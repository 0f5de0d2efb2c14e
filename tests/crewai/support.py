"""The interpreters to test, and a model that follows orders written in its task."""

import importlib.util
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from ..support.server import Reply, echo

needs_crewai = [
    pytest.mark.crewai,
    pytest.mark.skipif(not importlib.util.find_spec("crewai"), reason="CrewAI is not installed"),
]
OTHER_PYTHONS = [path for path in os.environ.get("CREWTUI_TEST_PYTHONS", "").split(os.pathsep) if path]
PYTHONS = [
    pytest.param(sys.executable, id="crewai", marks=needs_crewai),
    *(
        pytest.param(str(Path(path).absolute()), id=Path(path).absolute().parents[1].name, marks=pytest.mark.crewai)
        for path in OTHER_PYTHONS
    ),
]

# What CrewAI's own helpers are told, by a word that only their prompt or schema has.
_HELPERS = {
    "list_of_plans_per_task": {"list_of_plans_per_task": [{"task_number": 1, "task": "t", "plan": " Go slowly."}]},
    "Guardrail Agent": {"valid": True, "feedback": None},
    "LLMGuardrailResult": {"valid": True, "feedback": None},
    "ExtractedMemories": {"memories": ["The harbour closes at six."]},
    "TaskEvaluation": {"suggestions": ["Be brief."], "quality": 8, "entities": []},
}


def add_program(project, name):
    shutil.copy(Path(__file__).with_name("programs") / name, project.folder)
    return name


def obedient(request):
    """Makes each `CALL name {arguments}` of its task in turn, natively or as text, and then answers.

    `SAY text` sets the answer, `RAMBLE` has it cut off, `BULKY` reports a huge prompt, and `FAIL` is refused.
    """
    messages, whole = request.body["messages"], json.dumps(request.body)
    task = next(message["content"] for message in messages if message["role"] == "user")
    reads_text = "Final Answer:" in messages[0]["content"] and not request.tools
    structured = next((answer for word, answer in _HELPERS.items() if word in whole), None)
    if "Verdict" in whole and (request.body.get("tool_choice", "auto") != "auto" or "response_format" in request.body):
        structured = {"score": 7}
    if structured and request.body.get("tool_choice") not in (None, "auto"):
        return Reply(calls=[(request.tools[0], structured)])
    if structured:
        prefix = "Final Answer: " if reads_text and not request.body.get("response_format") else ""
        return prefix + json.dumps(structured)
    if "FAIL" in task:
        return Reply("no such model", status=400)
    done = sum(message["role"] == "assistant" for message in messages)
    calls = re.findall(r"CALL (\w+) (.*?)(?= CALL | SAY |$)", task, re.MULTILINE)
    if done < len(calls) and request.tools:
        return Reply("I need this.", [calls[done]])
    if done < len(calls) and reads_text and "Action Input" in messages[0]["content"]:
        name, arguments = calls[done]
        name = name.replace("_", " ").capitalize() if name.endswith("_to_coworker") else name
        return f"Thought: I need this.\nAction: {name}\nAction Input: {arguments}"
    said = re.search(r"SAY (.*)", task)
    answer = ("Final Answer: " if reads_text else "") + (said[1].replace("\\n", "\n") if said else echo(request))
    return Reply(
        answer, finish_reason="length" if "RAMBLE" in task else None, prompt_tokens=120_000 if "BULKY" in task else 100
    )


def spans_of(report, kind, **wanted):
    spans = (span for span in report["spans"] if span["kind"] == kind)
    return [span for span in spans if all(span[key] == value for key, value in wanted.items())]


def outputs_of(report):
    return {task["name"]: task["raw"] for task in report["tasks_output"]}
