"""Stepping, breakpoints and edits, through `Session`."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crewtui import Session
from crewtui.debugger import edit_forms
from crewtui.debugger.breakpoints import Breakpoint
from crewtui.debugger.session import Changes, Step
from crewtui.launch.targets import find_target
from crewtui.runs.errors import DebuggerError
from crewtui.runs.plan import Policy
from crewtui.store.run_lookup import project_journal

from .support.crews import LOOKUP, busy_crew, call, chain, delegate, managed, write_crew
from .support.project import agent, code, eventually, task
from .support.shop import shop

MODEL = "model script/replies.yaml"


def stops(session, *commands):
    return [getattr(session, command)().wait(30).status.removeprefix("paused ") for command in commands]


def begun(session, kind="model"):
    return [span.task.name for span in session.run.spans if span.kind == kind and span.started is not None]


def test_next_into_and_out(project):
    chain(project, ["one", "two", "three"])
    with Session.open() as session:
        assert session.status == "paused before one" and begun(session) == []
        assert stops(session, *["step_into"] * 4) == [f"before {MODEL}", f"after {MODEL}", "after one", "before two"]
        assert stops(session, "step_into", "step_out", "next", "next") == [
            f"before {MODEL}",
            "after two",
            "before three",
            "finished",
        ]


def test_a_state_is_frozen_and_each_change_is_published(project):
    chain(project, ["one", "two"])
    with Session.open() as session:
        first, seen = session.state, []
        unsubscribe = session.subscribe(seen.append)
        session.next().wait(30)
        assert (first.status, seen[-1].status) == ("paused before one", "paused before two") and first.now < seen[
            -1
        ].now
        assert [state.version for state in seen] == list(range(first.version + 1, session.state.version + 1))
        assert any([span.kind for span in state.in_flight] == ["model"] for state in seen)
        with pytest.raises(AttributeError):
            first.stop.after = True
        unsubscribe()
        assert stops(session, "resume") == ["finished"] and seen[-1].status == "paused before two"


def test_a_crew_that_is_refused_after_a_request_has_never_loaded(project):
    shop(project)
    project.replace("main.py", 'kickoff(inputs={"customer": customer})', "kickoff(inputs={'other': 1})")
    with Session(project_journal(), find_target("main.py"), Policy()) as session:
        assert session.start(Changes(), Step()).wait(30).status == "needs input"
        assert session.reload({"customer": "Ada"}).wait(30).status == "paused before quote"
    project.replace("main.py", "clerk = ", "1 / 0\nclerk = ")
    assert "ZeroDivisionError" in project.cli("open", "main.py", code=2).err


def test_a_step_stays_on_its_branch(project):
    busy_crew(project)
    with Session.open() as session:
        assert stops(session, "step_into", "next", "next") == [
            f"before {MODEL}",
            "before tool lookup",
            "before tool lookup",
        ]
        assert begun(session) == ["left"] and project.take() == ["lookup x"]
        assert stops(session, "step_out", "next") == ["after left", "before right"]
        assert set(begun(session)) == {"left"}


def test_a_pause_lets_calls_finish_and_starts_none(project):
    rules = [{"unless": "entry", "tool_calls": [call("lookup", term="x")]}]
    write_crew(project, [task("one", "w")], rules, [LOOKUP])
    project.replace("tools.py", "    return decorate", "    while not Path('go').exists(): pass\n    return decorate")
    with Session.open() as session:
        session.resume()
        eventually(project.take)
        assert session.pause().status == "running"
        project.write("go", "")
        assert session.wait(30).status == "paused after tool lookup" and begun(session) == ["one"]


def test_time_spent_paused_counts_against_no_timeout(project):
    write_crew(project, [task("one", "w")], [], agents={"w": agent("Worker", max_execution_time=0.5)})
    with Session.open() as session:
        session.step_into().wait()
        time.sleep(1)
        assert stops(session, "resume") == ["finished"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("task:3", ["before join"]),
        ("task:JOIN after", ["after join"]),
        ("agent:Beta", ["before right", "before delegation → Beta"]),
        ("delegation", ["before delegation → Beta"]),
        ('tool:look* after if "for y" in result', ["after tool lookup"]),
        ("tool:send if args['text'] == 'second'", ["before tool send"]),
        ("model if hits == 5", [f"before {MODEL}"]),
        ("model if tokens > 8000", []),
        ("error", []),
    ],
)
def test_breakpoints(project, text, expected):
    busy_crew(project)
    with Session.open(breakpoints=[text]) as session:
        assert stops(session, *["resume"] * (len(expected) + 1)) == [*expected, "finished"]
        assert [each.hits for each in session.breakpoints] == [len(expected)]


def test_an_error_stops_once_where_it_began_and_a_failing_condition_says_so(project):
    write_crew(project, [task("one", "w")], [{"error": "down"}])
    with Session.open(breakpoints=["error", "model if args['nope']"]) as session:
        assert "KeyError" in session.resume().wait().stop.reason
        assert stops(session, "resume", "resume") == [f"after {MODEL}", "failed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tsak:a", "Did you mean 'task'"),
        ("model if", "not an expression"),
        ("tool if 'x' in result", "Put `after`"),
        ("model if open('x')", "no `open`"),
        ("model if text.__class__", "can't be used"),
        ("model if (lambda: 1)()", "can't be used"),
        ("task write", "KIND"),
        pytest.param("task:" + "x" * 2000, "up to 2,000 characters", id="overlong"),
    ],
)
def test_a_bad_breakpoint_is_explained(text, cause):
    with pytest.raises(DebuggerError, match=cause):
        Breakpoint.parse(text)


WORDS = st.sampled_from(["task", "tool", "error", ":", " ", " after", " if ", "tokens", ">", "1", '"', "\\", "(", "\n"])


@settings(max_examples=400)
@given(st.lists(WORDS | st.text(max_size=3), max_size=9).map("".join))
def test_any_text_is_a_breakpoint_that_reads_back_or_is_refused(text):
    try:
        parsed = Breakpoint.parse(text)
    except DebuggerError:
        return
    again = Breakpoint.parse(str(parsed))
    assert (again.kind, again.name, again.after, str(again)) == (parsed.kind, parsed.name, parsed.after, str(parsed))


def test_a_reload_returns_to_the_pause_and_served_spans_hit_no_breakpoints(project):
    chain(project)
    with Session.open() as session:
        stops(session, "next", "next", "step_into")
        session.breakpoints.add("model")
        session.breakpoints.add("task:two")
        assert stops(session, "reload") == [f"before {MODEL}"] and session.stop.span.task.name == "three"
        project.replace("crew.yaml", "name: three", "name: other")
        assert stops(session, "reload", "resume") == [f"before {MODEL}", f"before {MODEL}"]
        assert session.stop.span.task.name == "four"


def test_a_run_in_which_nothing_happened_is_not_kept(project):
    chain(project)
    with Session.open() as session:
        assert stops(session, "reload") == ["before one"]
    assert project.json("runs") == []


def test_every_kind_of_result_can_be_edited(project):
    project.write("hooks.py", "def no(output): return False\ndef reject(output): return False, 'no'")
    tasks = [
        task("one", "w", guardrail=code("hooks.reject")),
        task("two", "w", type="conditional", condition=code("hooks.no"), output_file="two.txt"),
    ]
    rules = [{"when": "the one step", "unless": "lookup", "tool_calls": [call("lookup", term="x")]}]
    write_crew(project, tasks, [*rules, {"when": "typed result", "text": "Saw it."}], [LOOKUP])
    points = ["tool", "tool after", "guardrail after", "condition", "model if task == 'two'", "task:two after"]
    with Session.open(breakpoints=points) as session:
        session.resume().wait().edit_request(arguments={"term": "y"})
        session.resume().wait().edit_result("typed result")
        assert session.resume().wait().stop.span.request == {"output": "Saw it."}
        session.edit_result({"passed": True, "value": "Kept."})
        session.resume().wait().edit_result(True)
        session.resume().wait().edit_result("By hand.")
        assert session.resume().wait().stop.span.result["raw"] == "By hand."
        assert stops(session.supply("two", "Last word."), "resume") == ["finished"]
    assert project.take() == ["lookup y"] and project.read("two.txt") == "Last word."
    replayed = project.json("replay", "--offline")
    assert [each["raw"] for each in replayed["tasks_output"]] == ["Kept.", "Last word."]


def test_dropping_an_edit_brings_back_the_recorded_result_for_nothing(project):
    chain(project, ["one"])
    with Session.open(breakpoints=["model after"]) as session:
        session.resume().wait().edit_result("Edited.").resume().wait()
    assert project.json("replay", "--offline")["raw"] == "Edited."
    assert project.json("replay", "--offline", "--drop-edit", "one")["raw"] == "Result of one."


def test_an_edit_that_does_not_fit_changes_nothing(project):
    chain(project)
    with Session.open() as session:
        session.step_into().wait()
        for changes, cause in [({"messages": "hi"}, "must be a list"), ({"params": {}}, "can't be edited")]:
            with pytest.raises(DebuggerError, match=cause):
                session.edit_request(**changes)
        assert session.run.plan.edits == ()


def test_overruling_a_guardrail_keeps_the_answer_not_the_feedback(project):
    write_crew(project, [task("a", "w", guardrail=code("checks.check"))], [])
    project.write("checks.py", "def check(output): return False, 'Too long.'")
    with Session.open(breakpoints=["guardrail after"]) as session:
        span = session.resume().wait().stop.span
        form = edit_forms.result_form(span, span.result)
        session.edit_result(form.read(form.text.replace("false", "true"))).resume().wait()
        assert session.run.tasks[0].span.result["raw"] == "Done."


def test_forms_read_back_what_they_show(project):
    busy_crew(project)
    project.replace("replies.yaml", "text: Found both.", 'text: "Found both.\\n=== from right ===\\n\\n"')
    with Session.open() as session:
        spans = session.resume().wait().run.spans
        assert len([span for span in spans if edit_forms.request_form(span)]) > 15
        for span in spans:
            if form := edit_forms.request_form(span):
                assert span.request | form.read(form.text) == span.request
            if span.kind == "model":
                form = edit_forms.result_form(span, span.result)
                assert form.read(form.text)["message"] == span.result["message"]


def test_a_reload_starts_no_parallel_branch_that_was_waiting(project):
    first = {"agent": "Crew Manager", "unless": "_coworker", "tool_calls": [delegate("Poet"), delegate("Clerk")]}
    managed(
        project, [first, {"agent": "Poet", "unless": "entry", "tool_calls": [call("lookup", term="x")]}], tools=[LOOKUP]
    )
    with Session.open() as session:
        stops(session, "step_into", "next", "step_into", "next", "next")
        assert stops(session, "reload") == [f"before {MODEL}"] and session.stop.span.agent == "Poet"
        assert [span.started is None for span in session.run.delegations] == [False, True]


def test_an_edit_in_the_past_waits_for_a_broken_file_to_be_mended(project):
    chain(project)
    with Session.open() as session:
        session.resume().wait()
        project.replace("crew.yaml", "tasks:", "tsaks:")
        assert "tsaks" in session.supply("two", "Mine.").wait().refusal["message"]
        project.replace("crew.yaml", "tsaks:", "tasks:")
        assert stops(session, "reload") == ["after two"] and session.stop.span.result["raw"] == "Mine."


def test_forks_inside_async_branches_and_delegations(project):
    busy_crew(project)
    with Session.open() as session:
        session.resume().wait()
        project.take()
        lookup = next(span for span in session.run.spans if span.request.get("arguments") == {"term": "x"})
        assert session.edit_result("typed", lookup).wait(30).status == "paused after tool lookup"
        assert stops(session, "resume") == ["finished"] and project.take() == []

        reply = [span for span in session.run.delegations[0].children if span.kind == "model"][-1]
        assert session.retry_from(reply).wait(30).status == f"paused before {MODEL}"
        assert stops(session, "resume") == ["finished"] and project.take() == []
        assert [span.agent for span in session.run.spans if span.kind == "model" and span.source == "live"] == [
            "Beta",
            "Chief",
        ]

        assert session.retry_from("right").wait(30).status == "paused before right"
        assert session.resume().wait(30).question.span.label == "tool send" and project.take() == []
