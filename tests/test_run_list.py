"""The list of runs: what its rows say, and finding a run in it."""

import shutil
from contextlib import closing
from pathlib import Path

import apsw

from .support.project import agent, task


def test_rows_say_what_each_run_was_for_and_what_changed(project):
    project.write(
        "replies.yaml",
        [
            {"when": "Straße", "text": "The  QUAY\nis shut."},
            {"when": "QUAY", "text": "The  QUAY\nis shut."},
            {"text": "All is open."},
        ],
    )
    tasks = [task("look", "Scout", description="Look at {place}."), task("tell", "Scout")]
    project.write("crew.yaml", {"name": "harbour", "agents": [agent("Scout")], "tasks": tasks})
    project.cli("run", "-i", "place=Straße 5")
    project.cli("run", "-i", "place=100% 'sure'")
    project.cli("replay", "1", "--set", "look=Nothing.")
    project.replace("crew.yaml", "Do the tell step", "Tell it")
    project.cli("replay")
    project.cli("replay")
    project.cli("sample", "tell", "-n", "1")

    rows = project.cli("runs").out.splitlines()
    assert [row.split("$")[1].split(maxsplit=1)[1] for row in rows] == [
        "harbour · place=100% 'sure'",
        "harbour · place=Straße 5",
        "from 1 · look: output supplied",
        "from 3 · tell: its request has changed",
        "from 4 · nothing changed",
    ]
    newest = project.json("runs")[0]
    assert (newest["run_id"], newest["label"], newest["inputs"]) == ("5", "harbour", {"place": "Straße 5"})
    assert newest["started"].endswith("Z") and "cost_usd" in newest

    def found(text):
        return [run["run_id"] for run in project.json("runs", "--find", text)]

    assert found("the quay is") == ["1"]
    assert found("place=STRASSE") == ["5", "4", "3", "1"]
    assert found("% 'su") == ["2"] and found("_") == [] and len(found("harbour")) == 5


def test_runs_of_an_earlier_release_can_be_found(project):
    shutil.copytree(Path(__file__).with_name("formats") / "2", project.folder, dirs_exist_ok=True)
    (project.folder / ".crewtui").mkdir()
    with closing(apsw.Connection(str(project.folder / ".crewtui/journal.db"))) as database:
        database.execute(project.read("journal.sql")).fetchall()
    assert [run["run_id"] for run in project.json("runs", "--find", "is joined")] == ["2", "1"]
