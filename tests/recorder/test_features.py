"""A program that uses most of CrewAI does the same under the recorder as it does alone."""

import subprocess
import sys

from ..crewai.conftest import program, quick_and_quiet  # noqa: F401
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
