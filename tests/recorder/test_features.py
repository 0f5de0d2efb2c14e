"""A program that uses most of CrewAI does the same under the recorder as it does alone."""

import io
import subprocess
import sys

from crewtui.adapters.crewai import agents

from ..crewai.conftest import program  # noqa: F401
from ..crewai.support import needs_crewai
from ..crewai.test_features import TYPED, bodies
from .support import record, runs

pytestmark = needs_crewai


def test_the_recorder_changes_nothing_and_its_run_replays(project, server, program, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PYTHONHASHSEED", "1")  # the order of stop words
    monkeypatch.setenv("CREWAI_TESTING", "true")
    command = [program("features.py"), "--city", "Leeds"]
    subprocess.run([sys.executable, *command], input=TYPED, text=True, check=True, stdout=subprocess.DEVNULL)
    alone = bodies(server), project.read("seen.json"), sorted(project.take())
    [store] = (project.folder.parent / "data").rglob("latest_kickoff_task_outputs.db")
    store.unlink()

    _, err = record(project, *command, stdin=TYPED)
    assert (bodies(server), project.read("seen.json"), sorted(project.take())) == alone
    assert store.exists()  # the debugger leaves it alone, but a service's own `crewai replay` needs it
    assert [line for line in err.splitlines() if "crewtui" in line] == [
        "crewtui: recorded 1 run. `crewtui runs` lists it."
    ]

    assert [run["label"] for run in runs(project)] == ["features.py"]
    (project.folder / "seen.json").unlink()
    project.json("replay", "--offline")
    assert (server.requests, project.read("seen.json")) == ([], alone[1])


def test_the_offer_to_share_a_trace_is_no_step_of_the_program(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    monkeypatch.setattr(agents, "ask_human", lambda _prompt: "a span")
    code = compile("input()", "<CrewAI>", "eval")
    modules = ("crewai.events.listeners.tracing.utils", "crewai.agent")
    assert [eval(code, {"__name__": name, "input": agents.read_input}) for name in modules] == ["n", "a span"]
