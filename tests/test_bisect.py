"""Bisections on the real rules of replay, with no process."""

import itertools
import random
import statistics
from dataclasses import replace

import pytest

from crewtui.analysis.bisecting import bisect_report, culprit_of, forecast, outcome_lines
from crewtui.analysis.styled import plain
from crewtui.capture import spans
from crewtui.debugger.bisection.search import Search
from crewtui.debugger.forks import replay_plan
from crewtui.runs.errors import DebuggerError
from crewtui.runs.plan import Edit
from crewtui.runs.task_ref import TaskRef

from .support.bisecting import STAGES, Relay, bisected
from .support.direct import Direct, kill


def ask(prompt, answer):
    def work(_request):
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        return {"message": {"role": "assistant", "content": answer()}, "usage": usage, "cost": 0.01}

    request = {"model": "m", "messages": [{"role": "user", "content": prompt}], "tools": [], "params": {}}
    return spans.OpenSpan("model", "m", request).run(work)["message"]["content"]


def chain(steps):
    """A program in which each step is a task, and gets the output of the one before."""

    def program():
        outline = {"agent": None, "is_async": False, "conditional": False, "context": None, "where": None}
        tasks = [{"name": name, "description": name, "expected_output": "", **outline} for name in steps]

        def run_tasks(_request):
            text, context = "", []
            for name, step in steps.items():
                asked = {"description": name, "expected_output": "", "agent": "Clerk", "context": context}
                task = spans.OpenSpan("task", name, asked)
                text = task.run(lambda _, step=step, text=text: {"raw": step(text)})["raw"]
                context = [{"task": name, "text": text}]
            return {"raw": text, "json_dict": None}

        request = {"process": "sequential", "inputs": {}, "agents": [], "tasks": tasks}
        spans.OpenSpan("crew", "crew", request).run(run_tasks)

    return program


def relay_program(direct, relay, sent, prompts=None):
    def step(name):
        def work(context):
            text = ask(f"{(prompts or {}).get(name, name)}: {context}", lambda: relay.say(name, context))
            if name == "notify":
                direct.tool("send_mail", text, work=lambda: sent.append(text))
            return text

        return work

    return chain({name: step(name) for name in STAGES})


def says(name, answer):
    return lambda context: ask(f"{name}: {context}", lambda: answer(context))


def bad_first(bad, good, seed=0, rate=0.5):
    draws, count = random.Random(seed), itertools.count()
    return lambda *_: bad if not next(count) or draws.random() >= rate else good


def culprit(bisection):
    found = bisect_report(bisection)["culprit"]
    return found and (found["task"], found["kind"])


def test_a_culprit_that_is_wrong_half_the_time_is_named_95_times_in_100(tmp_path):
    right, requests = 0, []
    for seed in range(100):
        (folder := tmp_path / str(seed)).mkdir()
        direct, sent, relay = Direct(folder), [], Relay(STAGES[seed % 8], seed, wordy=seed % 16 >= 8)
        direct.journal = type(direct.journal)(None)
        program = relay_program(direct, relay, sent)
        bisection = bisected(direct, program, direct.run(program))
        right += culprit(bisection) == (relay.culprit, "model")
        requests.append(relay.requests - len(STAGES))
        assert len(sent) == 1
        assert bisection.spent.calls == requests[-1]
    print(f"{right} right, with a mean of {statistics.mean(requests)} requests")
    assert right >= 95
    assert statistics.mean(requests) < 60


def searched(draws, culprit, rate, steps=8, hints=(), repair=0.0):
    search, requests = Search(range(steps), [1] * steps), 0
    while not search.is_over:
        start = search.next_start(hints)
        requests += steps - start
        if draws.random() < (rate if start <= culprit else repair):
            search.passed(start)
            search.suspect([culprit] if repair else [])
        else:
            search.failed(start)
    return search.likeliest, requests


@pytest.mark.parametrize(("rate", "repair", "least"), [(0.5, 0, 196), (0.95, 0, 200), (0.4, 0, 188), (0.5, 0.1, 192)])
def test_the_search_is_as_sure_as_it_says(rate, repair, least):
    draws = random.Random(1)
    assert sum(searched(draws, trial % 8, rate, repair=repair)[0] == trial % 8 for trial in range(200)) >= least


def test_a_right_hint_saves_requests_and_a_wrong_one_does_not_mislead():
    def trials(hints):
        draws = random.Random(2)
        return [searched(draws, 20, 0.5, steps=30, hints=hints) for _ in range(20)]

    unhinted, hinted, misled = trials(()), trials({20}), trials({5})
    assert {step for step, _ in hinted + misled} == {20}
    assert sum(requests for _, requests in hinted) < 0.85 * sum(requests for _, requests in unhinted)


def test_it_shows_the_bad_answer_beside_a_good_one_and_the_path(direct):
    steps = {
        "plan": says("plan", lambda _: "Buy chairs."),
        "total": says("total", bad_first("It is 4,048 EUR.", "It is 4,379 EUR.")),
        "memo": says("memo", lambda context: f"Please approve. {context}"),
    }
    program = chain(steps)
    bisection = bisected(direct, program, run := direct.run(program), '"4,379" in result')
    found = culprit_of(bisection)
    assert (found.span.run, found.bad, found.good) == (run, "It is 4,048 EUR.", "It is 4,379 EUR.")
    assert [(hop.span.name, hop.match) for hop in found.path] == [("total", "4,048"), ("memo", "4,048")]
    assert "$0.130" in plain(forecast(bisection))
    assert "% sure: of the tries that drew it afresh" in plain(outcome_lines(bisection))
    assert [each.id for each in direct.journal.runs(samples=False)] == [run.id]


def test_long_answers_are_cut_to_what_differs_and_a_figure_is_followed_as_it_changes(direct):
    page = "A line that both have.\n" * 30
    steps = {
        "rate": says("rate", bad_first(f"{page}It is 15p.\n{page}", f"{page}It is 4p.\n{page}")),
        "years": says("years", lambda context: f"{page}So {5.1 if '15p' in context else 6.8} years."),
    }
    program = chain(steps)
    found = culprit_of(bisected(direct, program, direct.run(program), '"6.8" in result'))
    assert found.answers == ("…\nIt is 15p.\n…", "…\nIt is 4p.\n…")
    assert [hop.match for hop in found.path] == ["15", "5.1"]


def test_it_narrows_to_a_call_within_a_task(direct):
    slip = bad_first("spoiled", "sound")

    def loop(context):
        for turn in range(6):
            context = ask(f"{turn} {context}", slip if turn == 3 else lambda text=context: f"{text}.")
        return context

    program = chain({"one": says("one", lambda _: "x"), "loop": loop, "end": says("end", str)})
    found = culprit_of(bisected(direct, program, direct.run(program)))
    assert found.span.detail.place == "loop#1/model#4"


@pytest.mark.parametrize("how", ["wrong", "failed", "from a file that has changed"])
def test_it_finds_a_bad_tool_result(direct, how):
    look = bad_first("spoiled", "sound")
    observed = {"wrong": {}, "failed": {"failed": True}}.get(how, {"read": {"file:rates.csv": "long gone"}})

    def research(_):
        found = direct.tool("rates", ask("what to look up", lambda: "EUR"), look, observed, effect="reads")
        return ask(found, lambda: f"The rate is {found}.")

    program = chain({"research": research, "end": says("end", str)})
    assert culprit(bisected(direct, program, direct.run(program))) == ("research", "tool")


def test_a_later_step_that_sometimes_makes_up_for_the_fault_is_not_blamed(direct):
    draws = random.Random(3)
    steps = {
        "total": says("total", bad_first("4,048", "4,379", seed=1)),
        "draft": says("draft", lambda context: f"Pay {context}"),
        "review": says("review", lambda context: mend(context)),
        "memo": says("memo", str),
    }
    reviews = itertools.count()

    def mend(context):
        return "Pay 4,379" if next(reviews) == 1 or draws.random() < 0.05 else context

    program = chain(steps)
    bisection = bisected(direct, program, direct.run(program), '"4,379" in result')
    assert any(each.start > 0 for each in bisection.good_tries)
    assert culprit(bisection) == ("total", "model")


@pytest.mark.parametrize(("echoed", "expect"), [(99, '"sound" in result'), (3, '"spo" not in result')])
def test_a_write_that_repeats_its_text_does_not_bring_the_fault_into_a_try(direct, echoed, expect):
    def send(text):
        return direct.tool("send", f"{text} indeed", lambda: f"Sent: {f'{text} indeed'[:echoed]}")

    program = chain({"one": says("one", bad_first("spo", "sound")), "two": send, "end": says("end", str)})
    assert culprit(bisected(direct, program, direct.run(program), expect)) == ("one", "model")


def test_a_fault_that_every_try_has_is_systematic(direct):
    sent = []
    steps = {
        "one": says("one", lambda _: "spoiled"),
        "two": lambda text: direct.tool("send", text, lambda: sent.append(1)),
    }
    program = chain(steps | {"end": says("end", lambda _: "spoiled")})
    report = bisect_report(bisected(direct, program, direct.run(program)))
    assert (report["verdict"], report["culprit"], sent) == ("systematic", None, [1])
    assert report["confidence"] >= 0.98
    assert "No try ran send" in report["summary"]


def test_a_run_that_passes_costs_nothing(direct):
    program = chain({"one": says("one", lambda _: "sound")})
    report = bisect_report(bisected(direct, program, direct.run(program)))
    assert (report["verdict"], report["probes"], len(direct.journal.runs())) == ("passes", 0, 1)


def test_tries_are_independent_and_are_not_paid_for_twice(direct):
    relay = Relay("price", 5, wordy=True)
    program = relay_program(direct, relay, [])
    run = direct.run(program)
    direct.replay(program, run, afresh="sort", tools="stub")  # it must serve no try
    first, paid = bisected(direct, program, run), relay.requests
    assert all(each.spent.calls == len(STAGES) - each.start for each in first.tries)

    again = bisected(direct, program, run)
    assert (relay.requests, culprit(again)) == (paid, ("price", "model"))
    assert [(each.start, each.passed) for each in again.tries] == [(each.start, each.passed) for each in first.tries]
    assert bisected(direct, program, run, fresh=True).spent.calls == relay.requests - paid > 0


def test_it_keeps_to_its_budget_and_goes_on_from_there(direct):
    relay = Relay("sort", 1)
    program = relay_program(direct, relay, [])
    run = direct.run(program)
    stopped = bisected(direct, program, run, max_cost=0.2)
    assert (stopped.verdict, bisect_report(stopped)["culprit"]) == ("unsure", None)
    assert 0.1 < stopped.spent.cost <= 0.2
    assert bisected(direct, program, run, max_tokens=50).spent.calls == 0
    rest = bisected(direct, program, run)
    assert culprit(rest) == ("sort", "model")
    assert rest.spent.calls == sum(len(STAGES) - each.start for each in rest.tries) - stopped.spent.calls


def test_changed_source_is_bisected_as_it_is_today(direct):
    relay, prompts = Relay("sort", 2), {}
    program = relay_program(direct, relay, [], prompts)
    run = direct.run(program)
    prompts["draft"] = "Write it better"
    report = bisect_report(bisected(direct, program, run))
    assert (report["culprit"]["task"], report["run_id"]) == ("sort", str(run.id))
    assert "has changed since" in report["summary"]
    assert bisected(direct, program, run).spent.calls == 0

    relay.culprit, prompts["sort"] = None, "Sort with care"
    report = bisect_report(bisected(direct, program, run))
    assert report["verdict"] == "passes"
    assert "sort: its request has changed" in report["summary"]


def test_a_supplied_output_can_be_the_culprit(direct):
    program = chain({"one": says("one", lambda _: "x"), "two": says("two", str), "end": says("end", str)})
    plan = replay_plan(first := direct.run(program))
    run = direct._launch(program, replace(plan, edits=(Edit("output", TaskRef("two"), "spoiled", run=first.id),)))
    report = bisect_report(bisected(direct, program, run))
    assert (report["culprit"]["task"], report["culprit"]["kind"], report["good_answer"]) == ("two", "task", "x")


def test_tries_that_are_cut_short_are_no_evidence(direct):
    answers = iter(["spoiled"])
    program = chain({"one": says("one", lambda _: next(answers, None) or kill())})
    report = bisect_report(bisected(direct, program, direct.run(program)))
    assert (report["verdict"], report["probes"]) == ("unsure", 3)


def test_a_run_that_has_not_ended_is_refused(direct):
    program = chain({"one": says("one", str), "two": lambda _: kill()})
    with pytest.raises(DebuggerError, match="has not got to its end"):
        bisected(direct, program, direct.run(program))
