"""What the debugger promises, on either engine. The same program runs on both; only its imports differ."""

import threading

import pytest

from crewtui import Session
from crewtui.debugger.forks import Changes
from crewtui.debugger.stepping import Pace
from crewtui.launch.targets import find_target
from crewtui.runs.plan import Policy
from crewtui.store.run_lookup import project_journal

from .crewai.support import PYTHONS, obedient, outputs_of, spans_of
from .support.project import eventually
from .support.server import Reply

IMPORTS = {
    "builtin": "from crewtui import Agent, Crew, Task, tool",
    "crewai": "from crewai import Agent, Crew, Task\nfrom crewai.tools import tool",
}
PROGRAM = '''

import _io


def log(line):
    with _io.FileIO("calls.log", "a") as file:
        file.write(f"{line}\\n".encode())


@tool("price")
def price(item: str) -> str:
    """What an item costs."""
    log(f"price {item}")
    return f"{item} costs {len(item)} euros"


def agent(role, **keys):
    return Agent(role=role, goal="Work well.", backstory="Careful.", llm=f"openai/gpt-4o-{role.lower()}", **keys)


def task(name, description, **keys):
    return Task(name=name, description=description, expected_output="One line.", **keys)


buyer, clerk, poet = agent("Buyer", tools=[price]), agent("Clerk"), agent("Poet")
lead = agent("Lead", allow_delegation=True)
quote = task("quote", 'CALL price {"item": "tea"}', agent=buyer)
check = task("check", "Check the quote.", agent=clerk, callback=lambda output: log(f"checked {output.raw}"))
ORDER = '{"coworker": "Poet", "task": "Add the tax.", "context": "It is 20%."}'
tax = task("tax", f"CALL delegate_work_to_coworker {ORDER}", agent=lead, context=[quote])
report = task("report", "Write it up.", agent=clerk, output_file="report.md")
Crew(agents=[buyer, clerk, poet, lead], tasks=[quote, check, tax, report]).kickoff()
'''
EVERY_CALL = ["buyer", "buyer", "clerk", "lead", "poet", "lead", "clerk"]


@pytest.fixture(params=[pytest.param(None, id="builtin"), *PYTHONS])
def python(request, project, server):
    """The interpreter that has CrewAI, or None for the built-in engine."""
    project.write("main.py", IMPORTS["crewai" if request.param else "builtin"] + PROGRAM)
    server.answer = obedient
    return request.param


def asked(server):
    return [model.removeprefix("gpt-4o-") for model in server.take()]


def test_stepping_sends_nothing_until_told(project, server, python):
    with Session.open("main.py", python=python) as session:
        assert session.target.engine == ("crewai" if python else "builtin")
        assert (session.status, server.requests) == ("paused before quote", [])
        assert [task.name for task in session.run.tasks] == ["quote", "check", "tax", "report"]

        assert session.step_into().wait().stop.span.kind == "model"
        assert server.requests == []
        assert session.next().wait().status == "paused before tool price"
        assert (asked(server), project.take()) == (["buyer"], [])
        assert session.step_into().wait().status == "paused after tool price"
        assert (session.stop.span.result, project.take()) == ("tea costs 3 euros", ["price tea"])
        assert session.step_out().wait().status == "paused after quote"
        quoted = session.stop.span.result["raw"]

        assert session.next().wait().status == "paused before check"
        assert session.stop.span.request["context"] == [{"task": "quote", "text": quoted}]
        assert session.next().wait().status == "paused before tax"
        assert asked(server) == ["buyer", "clerk"]

        session.breakpoints.add("delegation")
        assert session.resume().wait().status == "paused before delegation → Poet"
        assert session.stop.span.info["offered"] == ["Buyer", "Clerk", "Poet"]
        assert session.resume().wait().status == "finished"
        assert asked(server) == ["lead", "poet", "lead", "clerk"]
    assert project.json("show")["token_usage"]["total_tokens"] == 7 * 120


@pytest.mark.fresh_processes
def test_skip_supply_edit_and_redirect_shape_the_run_and_carry_into_its_replay(project, server, python):
    with Session.open("main.py", python=python, breakpoints=["tool", "delegation"]) as session:
        session.supply("check", "All is well.").skip("report")
        session.edit_request(context=[{"task": "you", "text": "The shop is in Leeds."}])
        messages = session.step_into().wait().stop.span.request["messages"]
        session.edit_request(messages=[messages[0] | {"content": messages[0]["content"] + " Be terse."}, *messages[1:]])
        session.resume().wait().edit_request(arguments={"item": "coffee"})
        session.next().wait().edit_request(model="openai/gpt-4o-other")
        assert session.step_into().wait().stop.after
        session.edit_result("Six euros.")

        session.resume().wait().redirect("Clerk").edit_request(task="Add the duty.")
        assert session.step_into().wait().stop.span.agent == "Clerk"
        session.step_out().wait().edit_result("Two euros of duty.")
        assert session.resume().wait().status == "finished"

    first, second, lead, coworker, lead_again = server.requests
    assert asked(server) == ["buyer", "other", "lead", "clerk", "lead"]
    assert "The shop is in Leeds." in first.text
    assert "Be terse." in first.text and "Be terse." in second.text
    assert "coffee costs 6 euros" in second.text
    assert "Six euros." in lead.text
    assert "Add the duty." in coworker.text and "Add the tax." not in coworker.text
    assert "Two euros of duty." in lead_again.text
    assert project.take() == ["price coffee", "checked All is well."]
    assert not (project.folder / "report.md").exists()
    recorded = project.json("show")
    assert [task["skipped"] for task in recorded["tasks_output"]] == [False, False, False, True]
    assert outputs_of(recorded) == {
        "quote": "Six euros.",
        "check": "All is well.",
        "tax": recorded["raw"],
        "report": "",
    }

    assert project.json("replay", "--offline")["tasks_output"] == recorded["tasks_output"]
    assert (server.requests, project.take()) == ([], ["checked All is well."])  # callbacks run again


def test_a_failure_that_is_let_through_pauses_only_once(project, server, python):
    server.answer = lambda request: Reply(status=401)
    target = find_target("main.py", python=python)
    with Session(project_journal(), target, Policy(watched=True)) as session:
        assert session.start(Changes(), Pace()).wait().call_failed
        assert session.carry_on(accept_failure=True).wait().status == "failed"


def test_a_killed_run_resumes_replays_offline_and_pays_only_for_an_edit(project, server, python, monkeypatch):
    killed = threading.Event()

    def stall_the_poet(request):
        if request.model.endswith("poet"):
            killed.wait(60)
        return obedient(request)

    server.answer = stall_the_poet
    with project.spawn("run", "main.py", *(["--python", python] if python else [])) as process:
        eventually(lambda: len(server.requests) == 5 or process.poll() is not None, seconds=120)
        process.kill()
    killed.set()
    assert asked(server) == EVERY_CALL[:5]
    assert project.json("show")["status"] == "interrupted"
    assert len(project.take()) == 2

    resumed = project.json("replay")
    checked = [f"checked {outputs_of(resumed)['check']}"]
    assert (asked(server), project.take()) == (EVERY_CALL[4:], checked)
    assert resumed["model_calls"] == {"live": 3, "reused": 4}
    assert project.read("report.md") == resumed["raw"]

    (project.folder / "report.md").unlink()
    with monkeypatch.context() as offline:
        offline.delenv("OPENAI_API_KEY")
        offline.delenv("OPENAI_BASE_URL")
        offline.delenv("OPENAI_API_BASE")
        replayed = project.json("replay", "--offline")
    assert replayed["tasks_output"] == resumed["tasks_output"]
    assert replayed["token_usage"] == resumed["token_usage"]
    assert (server.requests, project.take(), project.read("report.md")) == ([], checked, resumed["raw"])

    project.replace("main.py", "Check the quote.", "Check the quote twice.")
    edited = project.json("replay")
    assert asked(server) == ["clerk", "clerk"]  # the task itself, and the one that reads its output
    assert project.take() == [f"checked {outputs_of(edited)['check']}"]
    sources = [span["source"] for span in spans_of(project.json("show"), "task")]
    assert sources == ["reused", "live", "reused", "live"]
