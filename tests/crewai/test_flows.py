"""Stepping through a Flow, reading its state and steering it, on each version of CrewAI."""

import pytest

from crewtui import Session
from crewtui.analysis.origins import standalone_agents
from crewtui.runs.errors import DebuggerError
from crewtui.runs.flows import Flows
from crewtui.runs.result import final_result, run_inputs

from .support import PYTHONS, add_program


def stops(session, *moves):
    return [move().wait(60).status.removeprefix("paused ").replace("flow ", "") for move in moves]


@pytest.mark.parametrize("python", PYTHONS)
def test_a_flow_is_stepped_and_steered(project, python):
    add_program(project, "steering.py")
    project.write("replies.yaml", [{"text": "To the depot"}])
    breakpoints = ["method:take_order", "flow:box", "flow:inspect after if state.tries == 1"]
    with Session.open("steering.py", python=python, breakpoints=breakpoints) as session:
        assert session.status == "paused before flow take_order" and run_inputs(session.run) == {
            "customer": "the depot"
        }
        [kickoff] = Flows(session.run).kickoffs
        assert kickoff.methods["box"]["condition"] == {"op": "and", "of": ["weigh", "address"]}
        assert kickoff.methods["inspect"]["condition"] == {"op": "or", "of": ["tape", "retape"]}
        assert kickoff.methods["inspect"]["routes"] == ["retry", "passed"]
        assert kickoff.methods["ship"]["where"][0] == "steering.py"

        assert stops(session, session.step_into, session.resume) == ["after take_order", "before box"]
        state = session.flow_state()
        assert state["kit"] == {"touchy": "<Touchy>", "label": "fragile"} and state["api_token"] == "<hidden>"
        assert len(state["page"]) < 101_000 and state["page"].endswith("more characters")
        [kickoff] = Flows(session.run).kickoffs
        changed = {call.name: [change.field for change in kickoff.changes(call)] for call in kickoff.calls[1:3]}
        assert changed == {"weigh": ["log"], "address": ["customer"]}
        assert standalone_agents(session.run.spans)["Clerk"]["goal"] == "Write labels"

        with pytest.raises(DebuggerError, match="tries must be a whole number"):
            session.edit_state({"tries": "two"})
        with pytest.raises(DebuggerError, match="Did you mean 'lines'"):
            session.edit_state({"line": []})
        session.edit_state({"lines": [{"item": "pears", "count": 9}], "due": "2026-06-01"})
        assert stops(session, session.next, session.resume) == ["before tape", "after inspect"]
        session.choose_route("passed").edit_state({"kit": state["kit"] | {"label": "sturdy"}})
        assert (session.resume().wait(60).run.id, session.status) == (1, "finished"), session.run.error
        steered = "9 sturdy 2026-06-01 after 1: Line date Touchy"
        assert final_result(session.run)["raw"] == steered
        assert session.flow_state("ship", after=True)["log"] == ["weighed", "boxed", "taped"]
        assert [*map(str, session.run.plan.edits)] == [
            "box: lines and due edited before it",
            'inspect: route "passed" chosen',
            "inspect: kit edited after it",
        ]

        for each in session.breakpoints:
            session.breakpoints.remove(each)
        assert session.choose_route("rejected", "inspect").wait(60).status == "paused after flow inspect"
        assert final_result(session.resume().wait(60).run)["raw"] == "scrapped after 1" and session.run.id == 2

    project.cli("export", "-o", "steered.crewrun")
    assert "f3a9Zk21xQw87Lm" not in project.read("steered.crewrun")
    replayed = project.json("replay", "steered.crewrun", "--offline", "--drop-edit", "inspect", "--python", python)
    assert replayed["raw"] == "9 fragile 2026-06-01 after 2: Line date Touchy"
