"""`crewtui bisect` on real processes."""

import itertools
import os
import random
import re
import time

import pytest

import crewtui

from .crewai.support import needs_crewai
from .support.bisecting import EXPECT
from .support.crews import LOAD, call, delegate, managed, write_crew
from .support.project import code, eventually, task
from .support.server import Reply


def test_the_sample_is_bisected_from_the_case_that_fails(project):
    project.copy_sample("expense_claims")
    [failed] = [case for case in project.json("test", code=1)["cases"] if not case["passed"]]
    outcome = project.cli("bisect", failed["run_id"], "--expect", '"300.00" in result')
    assert "usually takes about 40 model calls" in outcome.err
    assert outcome.out.startswith("The culprit is Clerk's answer (call 2 of 2) in convert.")
    assert re.search(r"160\.00.*250\.00.*audit.*reply", outcome.out, re.DOTALL)
    assert project.json("runs") == []
    assert "no `reslt` here" in project.cli("bisect", failed["run_id"], "--expect", "reslt", code=2).err


def test_a_bad_delegation_is_found_in_a_recording(project):
    rules = [
        {"agent": "Crew Manager", "when": "about a tenth", "text": "It is spoiled."},
        {"agent": "Crew Manager", "when": "exactly 19", "text": "It is sound."},
        {"agent": "Crew Manager", "chance": 0.5, "tool_calls": [delegate("Poet")]},
        {"agent": "Crew Manager", "tool_calls": [delegate("Clerk")]},
        {"agent": "Poet", "text": "VAT is about a tenth."},
        {"agent": "Clerk", "text": "VAT is exactly 19%."},
    ]
    managed(project, rules)
    project.cli("run")
    project.cli("export", "-o", "bad.crewrun")
    report = crewtui.bisect("bad.crewrun", expect=EXPECT)
    spans = {span["id"]: span for span in project.json("show", report["run_id"])["spans"]}
    assert (report["culprit"]["kind"], spans[report["culprit"]["span"]]["name"]) == ("delegation", "Poet")
    assert "Clerk" in report["good_answer"]


def test_a_fault_is_followed_through_async_tasks_and_files_which_stay_as_they_were(project):
    tasks = [
        task("left", "w", async_execution=True),
        task("right", "w", async_execution=True),
        task("keep", "w", tools=[code("tools.save")]),
        task("copy", "w", tools=[LOAD], context=[], output_file="note.txt"),
        task("tell", "w", tools=[LOAD], context=[]),
    ]
    rules = [{"when": "the right step", "chance": 0.5, "text": "a spoiled one"}]
    rules += [{"when": "the right step", "text": "a sound one"}]
    for word in ("spoiled", "sound"):
        rules += [
            {"when": ["the keep step", f"a {word} one"], "turn": 1, "tool_calls": [call("save", text=f"{word} note")]},
            {"when": ["the copy step", f"says {word} note"], "text": f"{word} copy"},
            {"when": ["the tell step", f"says {word} copy"], "text": f"It is {word}."},
        ]
    rules += [{"when": f"the {name} step", "turn": 1, "tool_calls": [call("load")]} for name in ("copy", "tell")]
    write_crew(project, tasks, rules)
    project.replace("tools.py", '    log(f"save {text}")\n', "")
    project.replace("tools.py", '    log("load")\n', "")
    assert project.json("run")["raw"] == "It is spoiled."
    report = project.json("bisect", "--expect", '"sound" in result')
    assert report["culprit"]["task"] == "right"
    assert "has changed" not in report["summary"]
    assert project.read("note.txt") == "spoiled copy"


SCRIPT = """
import json
import os
import urllib.request

import crewtui  # so that no process has to load CrewAI


def post(path, body):
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    return json.load(urllib.request.urlopen(request))


def ask(prompt):
    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": prompt}]}
    return post("/chat/completions", body)["choices"][0]["message"]["content"]


text = ""
for step in range(4):
    text = ask(f"{step} {text}")
    if step == 3:
        post("/outbox", text)
assert "spoiled" not in text
"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("CREWTUI_STRESS_SEEDS", "1"))))
def test_a_killed_bisection_repeats_no_write_and_loses_no_try(project, server, seed):
    asked, sent, draws, kills = server.requests, [], random.Random(7 + seed), 3
    server.routes = {"/outbox": lambda body: sent.append(body) or {}}
    server.answer = lambda request: "spoiled" if len(asked) == 3 or "spoiled" in request.text else f"take {len(asked)}"
    project.write("main.py", SCRIPT)
    project.cli("run", "main.py", code=1)
    for _ in range(kills):
        enough = len(asked) + draws.randint(1, 3)
        with project.spawn("bisect") as process:
            eventually(lambda enough=enough, process=process: len(asked) >= enough or process.poll() is not None, 120)
            time.sleep(draws.random() / 100)
            process.kill()
    outcome = project.cli("bisect", "--json", "--max-cost", 1)
    report, paid = outcome.json, len(asked) - 4
    assert (report["culprit"], sent) == ({"task": None, "kind": "model", "span": 3}, ["spoiled"])
    needed = sum(4 + 1 - int(call) for call in re.findall(r"afresh from gpt-4o-mini's call (\d)", outcome.err))
    assert needed <= paid <= needed + kills  # a kill may lose the call that was in flight


TWO_CREWS = '''
import os
import urllib.request

from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool
def rate(currency: str) -> str:
    """Look a rate up."""
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/rate", b"{}")
    return urllib.request.urlopen(request).read().decode()


def crew(name, text, tools=()):
    clerk = Agent(role="Clerk", goal="Work.", backstory="Careful.", llm="gpt-4o-mini", tools=list(tools))
    return Crew(agents=[clerk], tasks=[Task(name=name, description=text, expected_output="A line.", agent=clerk)])


found = crew("research", "Find the rate.", [rate]).kickoff().raw
memo = crew("memo", f"Write a memo on this: {found}").kickoff().raw
urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/outbox", b'"%d"' % len(memo)))
'''


@pytest.mark.parametrize("engine", [pytest.param("crewai", marks=needs_crewai)])
def test_a_bad_tool_result_is_found_in_the_first_of_two_crews(project, server, engine):
    rates, sent = itertools.cycle(["spoiled", "spoiled", "sound"]), []
    server.routes = {"/rate": lambda body: {"rate": next(rates)}, "/outbox": lambda body: sent.append(body) or {}}

    def answer(request):
        if request.tools and not request.tool_results:
            return Reply(calls=[("rate", {"currency": "EUR"})])
        return "It is spoiled." if "spoiled" in request.text else "It is sound."

    server.answer = answer
    project.write("main.py", TWO_CREWS)
    project.write("crewtui.toml", '[tools]\nrate = "reads"\n')
    project.cli("run", "main.py", "--engine", engine)
    report = project.json("bisect", "--expect", EXPECT)
    assert (report["culprit"]["task"], report["culprit"]["kind"], len(sent)) == ("research", "tool", 1)
    assert "sound" in report["good_answer"]
    profile = project.json("profile")
    assert [(tool["name"], tool["calls"], tool["tokens"] > 0) for tool in profile["by_tool"]] == [("rate", 1, True)]
