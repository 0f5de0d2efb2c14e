"""Each finding with a near miss: first on real runs of the built-in engine, then on runs that are made span by span."""

import contextlib
import json
from dataclasses import replace

import pytest

from crewtui import Session
from crewtui.analysis.findings import Findings, findings
from crewtui.capture import spans
from crewtui.capture.context import setting
from crewtui.runs.result import final_result

from .support.crews import LOOKUP, call, delegate, managed, write_crew
from .support.project import agent, code, task
from .support.server import Reply

ONE = [task("a", "w")]
HOOKS = """
def no(output): return False
def yes(output): return True
def ok(output): return "Done" in output.raw, output.raw
"""


def looks_up(project, *terms, returns=None, **keys):
    """The worker makes these calls, one a round."""
    write_crew(project, ONE, [], agents={"w": agent("Worker", tools=[LOOKUP], **keys)})
    project.replace(
        "tools.py", "return decorate(term)", returns or "log.n = getattr(log, 'n', 0) + 1; return f'turn {log.n}.'"
    )
    rules = [
        {"unless": "lookup" if returns else f"turn {n}.", "tool_calls": [call("lookup", **each)]}
        for n, each in enumerate(terms, 1)
    ]
    project.write("replies.yaml", [*rules, {"text": "Done."}])


def says(text):
    return lambda project: write_crew(project, ONE, [{"text": text}], [LOOKUP])


def boss(*calls):
    return lambda project: managed(
        project, [{"unless": "_coworker", "agent": "Crew Manager", "tool_calls": [*calls]}] if calls else []
    )


def conditional(hook, *after):
    tasks = [*ONE, task("b", "w", type="conditional", condition=code(f"hooks.{hook}")), *after]
    return lambda project: write_crew(project, tasks, [])


def guarded(first):
    tasks = [task("a", "w", guardrail=code("hooks.ok"))]
    return lambda project: write_crew(project, tasks, [{"unless": "turned down", "text": first}])


def about(topic):
    return lambda project: write_crew(
        project, [task("a", "w", description='On {topic}, as {"a": 1}')], [], inputs={"topic": topic}
    )


X, Y = {"term": "x"}, {"term": "y"}
CASES = {
    "manager-never-delegated": (boss(), boss(delegate("Poet"))),
    "unknown-coworker": (boss(delegate("Pilot")), boss(delegate(" poet "))),
    "bad-tool-arguments": (
        lambda project: looks_up(project, {"word": "x"}, returns="return 'fine'"),
        lambda project: looks_up(project, {"term": 5}, returns="return 'fine'"),
    ),
    "bad-tool-arguments in a delegation": (boss(delegate("Poet", {"description": "x"})), boss(delegate("Poet", "{}"))),
    "tool-loop": (lambda project: looks_up(project, X, X, X), lambda project: looks_up(project, X, X, Y)),
    "forced-answer": (
        lambda project: looks_up(project, X, Y, max_iter=1),
        lambda project: looks_up(project, X, max_iter=2),
    ),
    "tool-call-as-text": (says("Action: lookup\nAction Input: {}\nObservation: 5"), says("Action: call the supplier.")),
    "tool-call-as-text in JSON": (says('{"name": "lookup", "arguments": {}}'), says('{"name": "Ada", "arguments": 3}')),
    "tool-error raised": (
        lambda project: looks_up(project, X, returns="raise OSError('offline')"),
        lambda project: looks_up(project, X, returns="return 'Error rates fell; 502 units sold.'"),
    ),
    "tool-error page": (
        lambda project: looks_up(project, X, returns="return '<html><title>502 Bad Gateway</title>'"),
        lambda project: looks_up(project, X, returns="return 'How to fix a 502 Bad Gateway'"),
    ),
    "empty-context": (conditional("no", task("c", "w", context=["b"])), conditional("no", task("c", "w", context=[]))),
    "unfilled-placeholder": (about("{subject}"), about("otters")),
    "unfilled-placeholder in code": (about(" {subject}"), about("print(f'{subject}')")),
    "empty-context of an async task": (
        conditional("no", task("c", "w", context=["b"], async_execution=True)),
        lambda project: write_crew(
            project, [*(task(name, "w", async_execution=True) for name in "ab"), task("c", "w")], []
        ),
    ),
    "guardrail-retries": (guarded("Draft."), guarded("Done at once.")),
    "result-from-earlier-task": (conditional("no"), conditional("yes")),
}


def codes(project):
    return [finding["code"] for finding in project.json("show")["findings"]]


@pytest.mark.parametrize("case", CASES)
def test_a_finding_and_its_near_miss(project, case):
    project.write("hooks.py", HOOKS)
    for write, expected in zip(CASES[case], ([case.split()[0]], []), strict=True):
        write(project)
        project.cli("run")
        assert codes(project) == expected


def test_findings_and_costs_from_a_real_reply(project, server):
    replies = iter(
        [Reply("a", prompt_tokens=120_000), Reply("b", prompt_tokens=90_000), Reply("c", finish_reason="length"), "d"]
    )
    server.answer = lambda request: next(replies)
    agents = {"w": agent("Worker", "openai/gpt-4o"), "u": agent("Other", "openai/unlisted")}
    project.write("crew.yaml", {"agents": agents, "tasks": [*(task(name, "w") for name in "abc"), task("d", "u")]})
    with Session.open(breakpoints=["task:d"]) as session:
        session.resume().wait()
        assert project.json("show")["cost_usd"] == pytest.approx(210_100 * 2.5e-6 + 60 * 1e-5)
        session.resume().wait()
    shown = project.json("show")
    found = [(each["code"], each["message"][0]) for each in shown["findings"]]
    assert found == [("context-near-limit", "a"), ("truncated-reply", "c")] and shown["cost_usd"] is None


@pytest.mark.parametrize("sample", ["release_notes", "supplier_quotes", "incident_review"])
def test_the_samples_are_healthy(project, sample):
    project.copy_sample(sample)
    project.cli("check")
    project.cli("run")
    assert codes(project) == []


# Runs that are made span by span

FARE = [{"type": "function", "function": {"name": "fare"}}]
MINUTES = "The item was put off until the next meeting. " * 400
PAGE = "Cookie notice and menu text. " * 900


def span(kind, name, request, result=None, facts=None, observed=None, **info):
    """`result` may be a function, which runs inside the span."""
    opened = spans.OpenSpan(kind, name, request, **info)
    opened.facts, opened.observed = facts or {}, observed or {}
    with contextlib.suppress(OSError):
        return opened.run(lambda _request: result() if callable(result) else result)


def working(*steps, context="", facts=None, crew_facts=None, inputs=None, **clerk):
    """A crew of one task, in which these steps are taken."""
    flags = {"model": "m", "tools": [], "manager": False, "delegates": False, "where": None}
    agents = [{"role": "Clerk", "goal": "Help.", "backstory": "Careful.", **flags, **clerk}]
    texts = {"description": "Quote.", "expected_output": "A line."}

    def work():
        for step in steps:
            step()
        return {"raw": "Done."}

    def program():
        outline = {"process": "sequential", "inputs": inputs or {}, "agents": agents, "tasks": []}
        crew = spans.OpenSpan("crew", "crew", outline, facts=crew_facts or {})
        request = {**texts, "agent": "Clerk", "context": [{"task": "price", "text": context}] if context else []}
        with setting(spans.current, crew):
            span("task", "quote", request, work, facts, agent="Clerk")
        crew.run(lambda _request: {"raw": "The crew's.", "json_dict": None})

    return program


def asks(*texts, reply="Done.", model="m", read=10, tools=(), **params):
    messages = [{"role": "user", "content": text} for text in texts]
    result = {
        "message": {"role": "assistant", "content": reply},
        "usage": {"prompt_tokens": read, "completion_tokens": 1},
    }
    request = {"model": model, "messages": messages, "tools": list(tools), "params": params}
    return lambda: span("model", model, request, result)


def uses(name="fare", result="12.40", arguments=None, **info):
    return lambda: span("tool", name, {"arguments": arguments or {}}, result, **info)


def judged(passed):
    return lambda: span("guardrail", "picky", {"output": "Done."}, {"passed": passed, "value": "Add sources."})


def recalls(result, observed=None):
    return lambda: span("memory", "knowledge", {"query": "When?"}, result, observed=observed)


def no_key():
    raise OSError("no key")


def flow(*methods):
    """Each method is a name, or a router's name with its route and that route's listeners."""

    def program():
        for name, *routing in (method.split() for method in methods):
            facts = routing and {"route": routing[0], "listeners": routing[1:], "known_routes": ["completed", "retry"]}
            span("flow", name, {}, routing[0] if routing else None, facts)

    return program


def structured(**keys):
    return asks(
        "Quote.", **{"reply": '{"euros": 99}', "tools": FARE, "response_format": {"type": "json_schema"}} | keys
    )


WRITTEN = "Action: fare\nAction Input: {}"
PASSAGE = [{"task": "knowledge", "text": "At 21:45."}]
EMPTY_SERVER = {"mcp_without_tools": [{"server": "python stock.py", "agent": "Clerk", "listed": ["count"]}]}
# For each: the words that it must say, a run that has it, and near misses.
MADE = {
    "flow-dead-end: never followed": (
        '"money_due", but refund never ran',
        flow("money money_due refund", "stock stock_due restock", "restock"),
        flow("money money_due refund", "stock stock_due restock", "restock", "refund"),
        flow("left a either", "either", "right b either", "more"),
    ),
    "flow-dead-end: a loop that stops": (
        "but draft never ran",
        flow("draft", "check retry draft", "draft", "check retry draft"),
        flow("draft", "check retry draft", "draft", "check done"),
    ),
    "flow-dead-end: unheard": ('"escalate", which no method', flow("check escalate"), flow("check no_action")),
    "flow-dead-end: misspelt": ('mean "completed"', flow("check Complete"), flow("check completed save", "save")),
    "no-tools: a server": ("matches none of count", working(facts=EMPTY_SERVER), working(facts={"other": 1})),
    "no-tools: not offered": (
        "has the tools Fare Table",
        working(asks("Quote."), tools=["Fare Table"]),
        working(asks("Search for?"), asks("Quote.", tools=FARE), tools=["Fare Table"]),
        working(asks("You have fare_table. Quote."), tools=["Fare Table"]),
    ),
    "tools-unused": (
        "response_format",
        working(structured()),
        working(structured(response_format=None)),
        working(structured(model="openai/gpt-4o")),
        working(structured(tools=[])),
        working(uses(), structured()),
    ),
    "memory-error": ("without it: OSError: no key", working(recalls(no_key), recalls(no_key)), working(recalls([]))),
    "memory-error: one store of several": (
        "one of its stores",
        working(recalls(PASSAGE, {"failed": True})),
        working(recalls(PASSAGE)),
    ),
    "prompt-cut": (
        "num_ctx",
        working(asks(MINUTES, read=2050), asks(MINUTES, "More.", read=2050)),
        working(asks(MINUTES, read=4096)),
        working(asks(MINUTES, read=100)),
        working(asks("-" * 30_000, read=2048)),
    ),
    "prompt-cut: an odd window": (
        "read 3,000 tokens",
        working(asks(MINUTES, read=3000, model="ollama/llama3")),
        working(asks(MINUTES, read=3900, model="ollama/llama3")),
    ),
    "result-withheld": (
        "26,100 characters",
        working(uses(result=PAGE), uses("other", PAGE), asks(PAGE, PAGE[:2000])),
        working(uses(result=PAGE), uses("other", PAGE), asks(json.dumps(PAGE), PAGE)),
        working(uses(result=PAGE), asks(PAGE[:2000]), uses("read", arguments={"path": "tool-result-1/result.md"})),
        working(uses(result=PAGE)),
    ),
    "retry-lost-context guardrail-retries": (
        "output of price",
        working(asks("41 EUR"), judged(False), asks("Add sources."), judged(True), context="41 EUR"),
    ),
    "guardrail-retries: with its context": (
        "Add sources",
        working(asks("41 EUR"), judged(False), asks("41 EUR", "Add sources."), judged(True), context="41 EUR"),
        working(asks("41 EUR"), judged(True), asks("Convert this."), context="41 EUR"),
    ),
    "tool-loop: not our own token counts": (
        "3 times",
        working(*[uses("count")] * 3),
        working(*[uses("count tokens", effect="pure")] * 3),
    ),
    "tool-call-as-text: only where tools are seen": (
        "call to fare",
        working(asks("Quote.", reply=WRITTEN)),
        working(asks("Quote.", reply=WRITTEN), asks("12.40"), crew_facts={"unrecorded": ["tools"]}),
        lambda: [asks("Quote.", reply=WRITTEN)(), asks("12.40")()],
    ),
}


def found_in(run):
    return [each.code for each in findings(run)], " ".join(f"{each.message} {each.advice}" for each in findings(run))


@pytest.mark.parametrize("case", MADE)
def test_a_finding_in_a_made_run_and_its_near_misses(direct, case):
    said, trigger, *near_misses = MADE[case]
    found, text = found_in(direct.run(trigger))
    assert sorted(found) == sorted(case.partition(":")[0].split()) and said in text
    assert [found_in(direct.run(program))[0] for program in near_misses] == [[]] * len(near_misses)


@pytest.mark.parametrize(
    ("manager", "inputs", "advice"),
    [
        (True, {"topic": "tea"}, "no inputs for a manager"),
        (True, {}, "no inputs for a manager"),
        (False, {"topic": "tea"}, "Add Clerk to `agents`"),
        (False, {}, "Pass topic in the inputs"),
    ],
)
def test_the_advice_for_a_placeholder_in_an_agent(direct, manager, inputs, advice):
    run = direct.run(working(goal="Cover {topic}.", manager=manager, inputs=inputs))
    run.plan = replace(run.plan, target=replace(run.plan.target, engine="crewai"))
    assert advice in found_in(run)[1]


def test_a_stand_in_is_named_and_a_served_write_is_not(direct):
    def sends(text):
        return working(lambda: direct.http("POST", "mail.test/send", text), uses("send", arguments={"text": text}))

    first = direct.run(sends("a"))
    assert found_in(direct.replay(sends("a")))[0] == []
    assert found_in(direct.replay(sends("b"), first, tools="stub"))[0] == ["stand-in-result"] * 2
    assert found_in(direct.replay(sends("c"), first, tools="rerun"))[0] == []


@pytest.mark.parametrize(("unservable", "expected"), [(True, ["objects-not-restored"]), (False, [])])
def test_objects_that_a_served_tool_could_not_restore(direct, unservable, expected):
    def insert():
        return direct.http("POST", "db.test/rows", unservable=unservable)

    program = working(lambda: direct.tool("add", work=insert, observed={"changed_objects": True}))
    assert found_in(direct.run(program))[0] == []
    assert found_in(direct.replay(program))[0] == expected


def test_plumbing_causes_no_finding(direct):
    def plumbing():
        for _ in range(3):
            direct.http("GET", "wiki.test/page", observed={"failed": True})
            span("state", "flow state", {"how": "load", "data": 1}, no_key)
            span("disk", "log", {"how": "write", "path": "log", "content": ""})

    assert found_in(direct.run(working(asks("Quote.", reply=WRITTEN), plumbing, uses(), plumbing)))[0] == []


def test_a_dead_end_is_known_only_once_the_run_has_finished(direct):
    run = direct.run(flow("check retry draft"))
    run.status, reader = "running", Findings(run)
    assert reader.read() == [] and not reader.backlog
    run.status = "finished"
    assert reader.backlog and [each.code for each in reader.read(1)] == ["flow-dead-end"] and not reader.backlog


def test_a_runs_result_is_its_flows(direct):
    def method(result, **facts):
        return lambda: span("flow", "last", {}, lambda: working()() or result, facts)

    structure = {"raw": "7", "json_dict": {"score": 7}}
    assert final_result(direct.run(method("The Flow's.")))["raw"] == "The Flow's."
    assert final_result(direct.run(method("score=7", flow_result=structure))) == structure
    assert final_result(direct.run(method(None)))["raw"] == "The crew's."
    assert final_result(direct.run(lambda: [method("The Flow's.")(), working()()]))["raw"] == "The crew's."
