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
        lambda limits, call, *rest: turns.append(call_limits._rates(call)) or admit(limits, call, *rest),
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


LOCAL = """
import os
from crewai import LLM, Agent, Crew, Task
from pydantic import BaseModel

class Bill(BaseModel):
    total: int

llm = LLM("openai/home-made", base_url=os.environ["LOCAL_SERVER"], api_key="none")
worker = Agent(role="Worker", goal="Work.", backstory="You are careful.", llm=llm)
bill = Task(name="bill", description="Add it up.", expected_output="A bill.", agent=worker, output_pydantic=Bill)
Crew(agents=[worker], tasks=[bill]).kickoff()
"""


def test_a_pydantic_output_can_be_expected_and_is_judged_by_the_crews_local_server(project, server, monkeypatch):
    project.write("main.py", LOCAL)
    expect = ["json_dict == tasks['bill'].json_dict == {'total': 12}", {"judge": "It is a bill."}]
    project.write("cases.yaml", [{"name": "tea", "expect": expect}])
    monkeypatch.setenv("LOCAL_SERVER", server.env["OPENAI_BASE_URL"])
    for name in server.env:
        monkeypatch.delenv(name)
    server.answer = lambda request: "PASS" if "requirement" in request.text else '{"total": 12}'
    assert project.json("test")["passed"] == 1 and server.take() == ["home-made"] * 2
