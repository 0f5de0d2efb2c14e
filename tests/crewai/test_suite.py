import shutil

import pytest

from crewtui.debugger import call_limits

pytestmark = pytest.mark.crewai

PROGRAM = """
from crewai import Agent, Crew, Task

worker = Agent(role="Worker", goal="Work.", backstory="You are careful.", llm="gpt-4o")
steps = ["Research {topic}.", "Outline it.", "Draft it.", "Polish it."]
tasks = [Task(description=text, expected_output="One line.", agent=worker, name=text[:4]) for text in steps]
Crew(agents=[worker], tasks=tasks, max_rpm=5).kickoff({"topic": "the default"})
"""


def test_an_edit_costs_one_request_for_each_case_and_model_and_ci_needs_no_key(project, server, monkeypatch, tmp_path):
    project.write("main.py", PROGRAM)
    project.write("cases.csv", "Name,TOPIC,expect\nbees,bees,inputs.topic == 'bees'\nants,ants,'says' in result\n")
    models = ["--model", "gpt-4o-mini", "--model", "gpt-4.1-mini"]
    monkeypatch.setattr(call_limits, "_MINUTE", 0.2)
    turns, admit = [], call_limits.CallLimits.admit
    monkeypatch.setattr(
        call_limits.CallLimits,
        "admit",
        lambda limits, call: turns.append(call_limits._rates(call)) or admit(limits, call),
    )

    assert project.json("test", *models)["passed"] == 4
    assert sorted(server.take()) == ["gpt-4.1-mini"] * 8 + ["gpt-4o-mini"] * 8
    assert len(turns) >= 16 and turns[0] == {("crew", ""): 5}

    project.replace("main.py", "Polish it.", "Polish it well.")
    report = project.json("test", *models, "--record")
    assert len(server.take()) == 4 and report["model_calls"] == {"live": 4, "reused": 12} and report["cost_usd"] > 0

    monkeypatch.chdir(shutil.copytree(project.folder, tmp_path / "ci", ignore=shutil.ignore_patterns(".crewtui")))
    for name in server.env:
        monkeypatch.delenv(name)
    assert project.json("test", *models, "--offline")["passed"] == 4 and server.take() == []
