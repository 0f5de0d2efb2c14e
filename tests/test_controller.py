"""The controller and the run writer, with no process."""

import pytest

from crewtui.debugger.edits import request_edit, result_edit
from crewtui.debugger.stepping import Pace, Retrace, Step, UntilTaskEnds
from crewtui.runs.errors import DebuggerError
from crewtui.runs.plan import Plan, Target
from crewtui.runs.task_ref import TaskRef
from crewtui.store.journal import Journal
from crewtui.store.writer import RunWriter


@pytest.fixture
def program(direct):
    def research():
        direct.http("GET", "news")
        return direct.tool("look", direct.model("plan"))

    return lambda: direct.tasks(research=research, write=lambda: direct.model("draft"))


def walk(direct, program, *moves, **options):
    """Where the run stood before each move, and after the last."""
    stops, moves = [], list(moves)

    def at_stop(controller):
        stops.append(str(controller.stop))
        if moves:
            move = moves.pop(0)
            controller.resume(move(controller.stop) if move else Pace())

    direct.run(program, at_stop=at_stop, **{"pace": Step()} | options)
    return stops


def test_next_goes_from_task_to_task_and_sends_nothing_before_it_is_told(direct, program):
    assert walk(direct, program) == ["before research"] and direct.done == []
    assert walk(direct, program, Step.next) == ["before research", "before write"] and len(direct.done) == 3


def test_into_and_out_pass_over_plumbing(direct, program):
    assert walk(direct, program, Step.into, Step.into, Step.into, Step.out) == [
        "before research",
        "before model m",
        "after model m",
        "before tool look",
        "after research",
    ]


def test_breakpoints_stop_at_any_kind(direct, program):
    breakpoints = ["request", "model after if 'draft' in result"]
    stops = walk(direct, program, None, None, pace=Pace(), breakpoints=breakpoints)
    assert stops == ["before request GET news", "after model m"] and direct.last.status == "finished"


def test_edits_at_a_pause_shape_the_run_and_carry_into_its_replay(direct, program):
    def at_stop(controller):
        span = controller.stop.span
        if span.kind == "model":
            controller.edit(span, request_edit(span, {"messages": [{"role": "user", "content": "edited"}]}))
        else:
            controller.edit(span, result_edit(span, "typed"))
        controller.resume(Pace())

    run = direct.run(program, breakpoints=["model if task == 'write'", "tool after"], at_stop=at_stop)
    assert [task.span.result["raw"] for task in run.tasks] == ["typed", "edited 2"]
    again = direct.replay(program, offline=True)
    assert [task.span.result["raw"] for task in again.tasks] == ["typed", "edited 2"] and direct.done == []


def test_an_edit_of_the_wrong_shape_names_the_field(direct, program):
    call = next(span for span in direct.run(program).spans if span.kind == "model")
    with pytest.raises(DebuggerError, match=r"messages\[0\]\.role must be text"):
        request_edit(call, {"messages": [{"role": 7}]})


def test_a_resumed_run_pauses_at_the_first_call_that_is_not_recorded(direct, program):
    walk(direct, program, Step.next)
    stops = []
    direct.replay(program, pace=Retrace(direct.last, stops_at_live_call=True), at_stop=lambda at: stops.append(at.stop))
    assert [(stop.span.task.name, stop.span.kind) for stop in stops] == [("write", "model")] and direct.done == []


def test_a_budget_stops_the_next_call_until_it_is_lifted(direct, program):
    direct.run(program, max_tokens=10)
    assert direct.question.about == "budget" and "draft" not in direct.done
    assert direct.run(program, max_tokens=10, at_stop=lambda at: at.answer("lift")).status == "finished"


def test_a_samples_pace_ends_the_run_at_its_task(direct, program):
    ends = []
    direct.run(
        program,
        pace=UntilTaskEnds("research#1"),
        breakpoints=["task:write"],
        at_stop=lambda at: ends.append(at.ended_at),
    )
    assert [span.name for span in ends] == ["research"]


def test_a_run_is_written_with_no_controller(tmp_path):
    journal = Journal(tmp_path)
    run = journal.begin(Plan(Target("script", "main.py", str(tmp_path), "crewai")), "service")
    writer = RunWriter(journal, run, lambda: 1.0)
    head = {"type": "enter", "id": 7, "parent": None, "kind": "tool", "name": "look  up", "info": {}}
    writer.start(span := writer.enter(head | {"request": {"arguments": {"term": "tea"}}}))
    writer.finish(span, {"type": "exit", "id": 7, "result": "found", "error": None})
    writer.end("finished", log="printed")
    stored = Journal(tmp_path).load(run.id)
    assert (stored.status, stored.log) == ("finished", "printed")
    assert [(span.label, span.request, span.result) for span in stored.spans] == [
        ("tool look up", {"arguments": {"term": "tea"}}, "found")
    ]


@pytest.mark.parametrize(
    ("typed", "ref"),
    [
        (" first  step ", TaskRef("first step")),
        ("write#2", TaskRef("write", 2)),
        (3, TaskRef(number=3)),
        ("C#", TaskRef("C#")),
        ("007", TaskRef("007")),
    ],
)
def test_a_task_is_named_by_name_place_or_number(typed, ref):
    assert TaskRef.parse(typed) == ref == TaskRef.parse(str(ref))
