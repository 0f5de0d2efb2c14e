"""Flows with no CrewAI: the reasons why a method fired, the record of the state, and the graph's layouts."""

import enum
import random
from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel

from crewtui.adapters.crewai.flow_state import MAX_FIELD_SIZE, StateWatch, set_fields, shown
from crewtui.analysis.flow_graph import Edge, FlowProgress
from crewtui.analysis.flow_reasons import explain
from crewtui.analysis.why import why
from crewtui.runs.flows import Flows
from crewtui.tui.panels.flow_boxes import in_boxes
from crewtui.tui.panels.flow_layout import Shape
from crewtui.tui.panels.flow_rows import in_rows

from .support.direct import Direct
from .support.flows import program, wiring

POST = wiring("""
    plan
    research: plan
    check: plan -> thin enough
    dig: thin
    write: research & dig
    tidy: research | check
    publish: enogh
""")
SENTENCES = [
    ("plan", "plan", None, "plan is a start, so it fires at kickoff."),
    ("plan research check>thin dig write", "write", None, "write fired because research and dig ended."),
    ("plan research check>enough", "write", None, 'write did not fire: check chose "enough".'),
    ("plan research check>enough", "write", 3, "write waits for dig."),
    ("plan research check>enough", "dig", 3, 'dig waits for the route "thin".'),
    ("plan check>enough research", "dig", 3, 'dig will not fire: check chose "enough".'),
    ("plan research check>thin dig", "dig", 5, 'dig is about to fire, since check chose "thin".'),
    ("plan check>enough", "publish", None, 'no router has chosen it (but there is "enough").'),
    ("plan research tidy check>thin", "tidy", None, "which did not fire it again: an or_ fires once in each round."),
]


@pytest.mark.parametrize(("calls", "name", "moment", "ending"), SENTENCES)
def test_why_a_method_fired_or_did_not(direct, calls, name, moment, ending):
    run = direct.run(program(POST, calls))
    [kickoff] = Flows(run).kickoffs
    sentence, _, remark = explain(FlowProgress(kickoff, run.now if moment is None else moment), name)
    assert (remark or sentence).endswith(ending)


def test_why_follows_a_text_from_field_to_field(project):
    direct = Direct(project.folder)
    works = {
        "research": lambda: {"notes": direct.model("Find the fare of 14 crowns")},
        "dig": lambda: {"found": "It costs 14 crowns.", "rate": "3 an hour"},
    }
    run = direct.run(program(POST, "plan research check>thin dig write", **works))
    trail = why(run, "14 crowns", run.flow_spans[3])
    assert [*map(trail.use_of_state, trail.path)][-2:] == ["research sets state.notes", "dig sets state.found"]
    assert project.cli("why", "3 an hour").out.startswith("The code of dig put it in the state.")
    assert project.json("why", "3 an hour")["state"] == [{"span": 5, "field": "rate", "set": True}]
    assert 'state.rate  absent → "3 an hour"' in project.cli("why", "--method", "dig").out
    assert "Did you mean 'write'?" in project.cli("why", "--method", "writ", code=2).err


def test_damaged_facts_leave_a_run_without_a_graph(direct):
    run = direct.run(program(POST | {"methods": [{"name": "plan", "condition": 7}]}, "plan"))
    assert not Flows(run).kickoffs and why(run, "anything") is None


def test_only_what_has_changed_in_the_state_is_recorded():
    state, watch = {"id": "0" * 36, "log": ["a"], "draft": "Dear", "gone": 1}, StateWatch()
    assert watch.changes(state).keys() == {"log", "draft", "gone"} and watch.changes(state) == {}
    state["log"].append("b")
    state["draft"] += " all"
    del state["gone"]
    assert watch.changes(state) == {"log": {"added": ["b"]}, "draft": {"added": " all"}, "gone": {"gone": True}}


def test_any_state_is_recorded_within_the_limit():
    loop, steps = [], iter(range(3))
    loop += [loop, loop]
    state = {"loop": loop, "rows": [{"n": n} for n in range(200_000)], "text": "word " * 10**6, "steps": steps}
    state |= {"odd": [float("nan"), 10**5000, b"bytes", {(1, 2): {3}}]}
    watch = StateWatch()
    changes = watch.changes(state)
    assert all(len(str(change)) < 2 * MAX_FIELD_SIZE for change in changes.values())
    assert [name for name, change in changes.items() if change.get("cut")] == ["loop", "rows", "text"]
    assert changes["odd"]["value"] == ["nan", "<int>", "<bytes>", {"[1, 2]": [3]}] and next(steps) == 0
    state["text"] = state["text"][:-1] + "!"
    assert watch.changes(state).keys() == {"text"}


def test_an_edit_keeps_the_programs_own_objects():
    class Size(enum.Enum):
        SMALL, LARGE = "s", "l"

    @dataclass
    class Parcel:
        size: Size
        handle: object

    class Order(BaseModel):
        due: date
        password: str

    handle = object()
    state = {"parcels": [Parcel(Size.SMALL, handle)], "order": Order(due=date(2026, 1, 1), password="tr0ub4dor&3")}
    edited = shown(state)
    assert edited["order"]["password"] == "<hidden>"
    edited["parcels"][0]["size"], edited["order"]["due"] = "l", "2026-02-03"
    set_fields(state, edited)
    assert state == {
        "parcels": [Parcel(Size.LARGE, handle)],
        "order": Order(due=date(2026, 2, 3), password="tr0ub4dor&3"),
    }
    with pytest.raises(ValueError, match="the edit of the state's order doesn't fit: Input should be a valid date"):
        set_fields(state, {"order": edited["order"] | {"due": "soon"}})


def test_in_any_flow_each_line_joins_its_two_methods_and_touches_no_other():
    boxed = 0
    for seed in range(400):
        chance = random.Random(seed)
        names = [f"step_{number}" for number in range(chance.choice([1, 3, 5, 8, 30]))]
        pairs = {(chance.choice(names[: index or 1]), name) for index, name in enumerate(names) if index}
        pairs |= {(chance.choice(names), chance.choice(names)) for _ in range(chance.randrange(len(names) // 2 + 2))}
        edges = [Edge(source, target, chance.choice([source, f"to_{target}"])) for source, target in sorted(pairs)]
        shape = Shape(names, names[:1], edges)
        for layout in filter(None, [in_rows(shape), in_boxes(shape, 140, 36)]):
            owners = {}
            for name, place in layout.places.items():
                height = len(place.lines) + 2 if place.lines else 1
                for cell in [(place.x + x, place.y + y) for x in range(place.width) for y in range(height)]:
                    assert owners.setdefault(cell, name) == name, seed
            assert layout.places.keys() == {*names} and layout.paths.keys() == {*edges}, seed
            for edge, path in layout.paths.items():
                x, y = path[-1]
                assert owners[path[0]] == edge.source, seed
                assert edge.target in map(owners.get, [(x, y), (x + 1, y), (x, y - 1)]), seed
                assert {owners[cell] for cell in path if cell in owners} <= {edge.source, edge.target}, seed
                assert all(0 <= x < layout.width and 0 <= y < layout.height for x, y in path), seed
            boxed += bool(layout.places[names[0]].lines)
    assert boxed > 150
