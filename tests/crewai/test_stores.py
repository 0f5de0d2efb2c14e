"""What CrewAI keeps between runs: a Flow's state, checkpoints, artifacts, memory and knowledge."""

import json
import sqlite3
from contextlib import closing

from ..support.server import KEY
from .support import needs_crewai, spans_of

pytestmark = needs_crewai

SKILL = "---\nname: tone\ndescription: How to write.\n---\nBe curt.\n"


def stored(project):
    """How many states, checkpoints and artifacts there are."""
    with closing(sqlite3.connect(project.folder / "state.db")) as database:
        (states,) = database.execute("SELECT count(*) FROM flow_states").fetchone()
    return states, *(len(list(project.folder.glob(f"{name}/**/*.*"))) for name in ("checkpoints", "artifacts"))


def test_a_replay_finds_the_stores_as_its_run_did_and_stores_only_new_work(project, server, program):
    project.write("knowledge/ferry.txt", "The ferry leaves at noon.")
    project.write("skills/tone/SKILL.md", SKILL)
    assert project.json("run", program("storing.py"))["json_dict"] == {"visits": 2}
    report, seen = project.json("show"), json.loads(project.read("seen.json"))
    assert seen == [["The harbour closes at six."], "Hello 1 after None", "Hello 2 after Hello 1 after None"]
    assert [(each["code"], '"newcomer"' in each["message"]) for each in report["findings"]] == [("flow-dead-end", True)]
    assert {span["name"] for span in spans_of(report, "state")} == {"flow state", "checkpoint", "artifact", "memory"}
    assert stored(project) == (5, 2, 2)

    server.take(), server.embedded.clear()
    assert project.json("replay")["json_dict"] == {"visits": 2}
    assert (server.requests, server.embedded, stored(project)) == ([], [], (5, 2, 2))
    assert json.loads(project.read("seen.json")) == seen

    project.replace("storing.py", "SAY Hello", "SAY Hi")
    project.replace("knowledge/ferry.txt", "noon", "dusk")
    project.replace("skills/tone/SKILL.md", "curt", "kind")
    project.json("replay")
    assert json.loads(project.read("seen.json"))[1:] == ["Hi 1 after None", "Hi 2 after Hi 1 after None"]
    assert "The ferry leaves at dusk." in server.embedded
    assert any("Be kind." in "".join(request.tool_results) for request in server.requests)
    assert stored(project) == (10, 4, 4)

    project.json("sample", "greet", "-n", "1")
    assert stored(project) == (10, 4, 4)


def test_a_look_up_whose_error_crewai_swallowed_is_tried_again(project, server, program, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    project.json("run", program("keyless.py"))
    report = project.json("show")
    assert [span["name"] for span in spans_of(report, "memory") if span["error"]] == ["recall", "knowledge", "save"]
    assert [each["code"] for each in report["findings"]] == ["memory-error"] * 3
    assert project.json("replay", "--offline")["raw"] == report["raw"]

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.take()
    project.json("replay")
    assert "The ferry leaves at noon." in server.requests[0].text
