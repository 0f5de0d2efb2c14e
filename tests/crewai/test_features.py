"""CrewAI's features under the debugger, on each version. A process takes seconds, so each program runs many crews."""

import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from ..support.server import KEY
from .support import PYTHONS, outputs_of, spans_of

pytestmark = pytest.mark.parametrize("python", PYTHONS)

TYPED = "tea\nShorter, please.\n\n"


def bodies(server):
    """As they were sent, but for the ids that the server makes up. Parallel branches come in any order."""
    sent, server.requests = server.requests, []
    return Counter(re.sub(r"call_\d+_\d+| at 0x\w+", "", json.dumps(request.body)) for request in sent)


def inside(report, name):
    """The kind and name of each span directly within a task."""
    parent = spans_of(report, "task", name=name)[0]["id"]
    return [(span["kind"], span["name"]) for span in report["spans"] if span["parent"] == parent]


def test_a_program_behaves_as_it_does_alone_and_replays_with_no_calls(project, server, program, python, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "1")  # the order of stop words
    alone = [python, program("features.py"), "--city", "Leeds"]
    environment = os.environ | {"CREWAI_TESTING": "true"}
    subprocess.run(alone, input=TYPED, text=True, env=environment, check=True, stdout=subprocess.DEVNULL)
    sent, seen, effects = bodies(server), project.read("seen.json"), sorted(project.take())
    stores = list((project.folder.parent / "data").rglob("latest_kickoff_task_outputs.db"))
    stored = [store.read_bytes() for store in stores]

    recorded = project.json("run", "features.py", "--python", python, "--", "--city", "Leeds", stdin=TYPED)
    assert bodies(server) == sent
    assert (project.read("seen.json"), sorted(project.take())) == (seen, effects)
    assert "waited for max_rpm" in effects
    assert stored and [store.read_bytes() for store in stores] == stored
    assert recorded["model_calls"]["live"] == sent.total() + effects.count("parrot")

    report = project.json("show")
    assert KEY not in json.dumps(report)
    assert [span["source"] for span in spans_of(report, "tool")[:3]] == ["live", "live", "cached"]
    assert inside(report, "unmet") == [("condition", "<lambda>")]
    assert [kind for kind, _ in inside(report, "guarded")] == ["model", "guardrail", "model", "guardrail"]
    assert ("guardrail", "It is polite.") in inside(report, "judged")
    assert ("file", "v.json") in inside(report, "converted")
    assert ("callback", "<lambda>") in inside(report, "limited")
    assert inside(report, "first") == [("model", "gpt-4o"), ("callback", "<lambda>")]
    assert ("tool", "price") in inside(report, "timed")
    assert inside(report, "left") == inside(report, "north") == [("model", "gpt-4o")]
    assert [span["name"] for span in spans_of(report, "flow")] == ["planning", "shop", "report"]
    assert {span["request"]["question"] for span in spans_of(report, "delegation", name="Poet")} == {True}
    people = [(span["name"], span["request"]["shown"], span["result"]) for span in spans_of(report, "human")]
    assert people == [("input", "", "tea"), ("feedback", "draft", "Shorter, please."), ("feedback", "draft", "")]
    assert [span["agent"] for span in spans_of(report, "task", name="{name} Fan 1")] == ["Ann Fan", "Bo Fan"]
    assert [piece["task"] for piece in spans_of(report, "task", name="joined")[0]["request"]["context"]] == [
        "left",
        "right",
    ]
    assert spans_of(report, "model", agent="Loner")
    assert [name for name in outputs_of(report) if name in ("late", "prompt")] == ["late", "prompt"]
    first = spans_of(report, "model")[0]["result"]
    assert (first["usage"], first["window"]) == ({"prompt_tokens": 100, "completion_tokens": 20}, 128_000)
    # An environment without litellm may have no price list.
    assert first["cost"] == pytest.approx(100 * 2.5e-6 + 20 * 1e-5) or (python != sys.executable and not first["cost"])
    parrot = spans_of(report, "model", name="parrot")[0]["result"]
    assert (parrot["usage"], parrot["cost"], parrot["window"]) == (None, None, None)

    monkeypatch.setenv("PYTHONHASHSEED", "2")
    monkeypatch.delenv("OPENAI_API_KEY")
    (project.folder / "seen.json").unlink()
    replayed = project.json("replay", "--offline")
    assert (server.requests, project.read("seen.json")) == ([], seen)
    assert sorted(project.take()) == [line for line in effects if line.startswith(("step", "done"))]  # the callbacks
    assert replayed["token_usage"] == recorded["token_usage"]


def test_each_finding_has_a_trigger_and_a_near_miss(project, program, python):
    project.json("run", program("troubles.py"), "--python", python)
    report = project.json("show")
    spans = {span["id"]: span for span in report["spans"]}

    def task_of(span):
        return span["name"] if span["kind"] == "task" else task_of(spans[span["parent"]])

    found = {(task_of(spans[finding["span"]]), finding["code"]) for finding in report["findings"]}
    triggers = [span["name"] for span in spans_of(report, "task") if not span["name"].startswith("miss")]
    assert found == {(name, name.partition(":")[0]) for name in triggers}
    assert len({code for _, code in found}) == 13

    failed = {span["name"]: span["error"] for span in report["spans"] if span["error"]}
    assert failed["fetch"]["frames"][-1][::2] == ["troubles.py", "fetch"]
    assert [failed[name]["type"] for name in ("teleport", "Ghost", "Poet")] == [
        "UnknownTool",
        "UnknownCoworker",
        "CoworkerFailed",
    ]
    assert len(spans_of(report, "tool", request={"arguments": {"thing": "tea"}})) == 1
    assert "miss: async fails" in failed
    assert outputs_of(report)["unknown-coworker"]


def test_memory_knowledge_dates_and_ids_do_not_defeat_replay(project, server, program, python):
    recorded = project.json("run", program("remembering.py"), "--python", python)
    report = project.json("show")
    assert "The ferry leaves at noon." in server.embedded
    assert ("memory", "knowledge") in inside(report, "known")
    assert {name.split()[0] for kind, name in inside(report, "learn") if kind == "memory"} == {"recall", "save"}
    assert spans_of(report, "memory", name="recall")[-1]["result"]

    server.requests.clear()
    server.embedded.clear()
    assert project.json("replay", "--offline")["tasks_output"] == recorded["tasks_output"]
    assert (server.requests, server.embedded) == ([], [])
