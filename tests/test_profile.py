"""The profile, on runs whose every token and second is known."""

import json

import pytest

from crewtui.analysis.profile import profile_lines, profile_of, profile_report, spent_since_launch
from crewtui.analysis.profile.prices import fitted_prices
from crewtui.analysis.styled import plain
from crewtui.capture import spans
from crewtui.store.journal import Journal

from .support.crews import busy_crew

INPUT, CACHED, OUTPUT = 2e-6, 0.2e-6, 10e-6


def ask(messages, reply, cached=0, priced=True):
    """A token is one character."""

    def work(request):
        sent, written = sum(len(text_of(message)) for message in request["messages"]), len(text_of(reply))
        usage = {"prompt_tokens": sent, "completion_tokens": written, "cached_tokens": cached}
        cost = (sent - cached) * INPUT + cached * CACHED + written * OUTPUT
        return {"message": reply, "usage": usage, "cost": cost if priced else None}

    spans.OpenSpan("model", "m", {"model": "m", "messages": list(messages), "tools": [], "params": {}}).run(work)


def text_of(message):
    return message["content"] or f"{message['tool_calls'][0]['function']['name']}({{}})"


def research(direct, pages=("a", "b", "a"), size=1000, native=True, caching=False, priced=True):
    """An agent reads each page in a turn of its own, and a second task only writes."""

    def read():
        messages, sent_before = [{"role": "user", "content": "?" * 100}], 0
        for turn, page in enumerate(pages):
            calls = [{"id": str(turn), "function": {"name": "Read_Page", "arguments": "{}"}}]
            reply = {"role": "assistant"} | ({"content": None, "tool_calls": calls} if native else {"content": "Read."})
            ask(messages, reply, sent_before * caching, priced)
            sent_before = sum(len(text_of(message)) for message in messages)
            text = direct.tool("read page", page, lambda page=page: page * size, effect="reads", agent="Reader")
            result = {"role": "tool", "tool_call_id": str(turn), "content": text}
            messages += [reply, result] if native else [reply | {"content": f"Read.\nObservation: {text}"}]
        ask(messages, {"role": "assistant", "content": "!" * 50}, sent_before * caching, priced)

    def write():
        ask([{"role": "user", "content": "." * 300}], {"role": "assistant", "content": "!" * 200})

    return lambda: direct.tasks(research=read, write=write)


@pytest.mark.parametrize("native", [True, False])
def test_a_tool_is_charged_with_its_results_each_time_they_are_sent(direct, native):
    run = direct.run(research(direct, native=native))
    report = profile_report(profile := profile_of(run))
    [tool] = report["by_tool"]
    assert (tool["name"], tool["calls"], tool["tokens"]) == ("read page", 3, (3 + 2 + 1) * 1000)
    assert tool["cost_usd"] == pytest.approx(6000 * INPUT, rel=1e-4)
    again = [(each["name"], each["times"], each["tokens"]) for each in report["sent_again"]][:2]
    assert again == [("read page a", 3, 3000), ("read page b", 1, 1000)]
    assert [(each["arguments"], each["calls"]) for each in report["duplicate_tool_calls"]] == [({"text": "a"}, 2)]
    for task in report["by_task"]:
        assert sum(part["cost_usd"] for part in task["parts"]) == pytest.approx(task["cost_usd"])
    assert sum(task["cost_usd"] for task in report["by_task"]) == pytest.approx(
        sum(each.cost or 0 for each in run.spans)
    )
    assert "was results of read page: 3 texts sent 6 times" in plain(profile_lines(profile))


def test_cached_text_is_charged_at_its_own_price(direct):
    report = profile_report(profile_of(direct.run(research(direct, "abc", caching=True))))
    assert report["by_tool"][0]["cost_usd"] == pytest.approx(3000 * INPUT + 3000 * CACHED, rel=1e-4)
    assert report["sent_again"][0]["cost_usd"] == pytest.approx(2000 * CACHED, rel=1e-3)
    assert report["total"]["cached_tokens"] == 100 + 1113 + 2126


def test_prices_that_the_calls_cannot_tell_apart_are_taken_in_the_usual_proportion():
    plain_price, _, output = fitted_prices([(100, 0, 20)] * 3, [0.18] * 3)
    assert (plain_price, output) == pytest.approx((0.001, 0.004), rel=1e-3)


def test_reused_calls_show_what_they_once_cost_apart_from_what_was_paid(direct):
    program = research(direct)
    first = profile_report(profile_of(direct.run(program)))
    replay = direct.replay(program, afresh="write")
    direct.journal = Journal(direct.folder / ".crewtui")
    again = profile_report(profile_of(direct.journal.load(replay.id)))
    for before, after in [(first[key][0], again[key][0]) for key in ("by_task", "by_tool")]:
        assert (after["cost_usd"], after["saved_usd"], after["tokens"]) == (0, before["cost_usd"], before["tokens"])
    written = first["by_task"][1]["cost_usd"]
    assert again["tree_cost_usd"] == pytest.approx(first["total"]["cost_usd"] + written)
    direct.replay(program, afresh="write")
    assert spent_since_launch(direct.journal).cost == pytest.approx(written)


def test_with_an_unknown_price_shares_go_by_tokens(direct):
    profile = profile_of(direct.run(research(direct, priced=False)))
    report = profile_report(profile)
    assert [task["cost_usd"] is None for task in report["by_task"]] == [True, False]
    assert report["by_tool"][0]["cost_usd"] is None
    assert plain(profile_lines(profile)).startswith("research was 93% of the tokens.")


def test_parallel_and_delegated_time_is_counted_once_and_the_rest_is_unaccounted(project):
    busy_crew(project)
    project.cli("run")
    run = Journal(project.folder / ".crewtui").load(1)
    times = {  # and all other calls take no time
        "crew#1": (0, 20),
        "left#1": (1, 6),
        "left#1/tool:lookup#1": (2, 5),
        "left#1/tool:lookup#2": (3, 6),
        "right#1": (1, 8),
        "right#1/model#1": (4, 8),
        "join#1": (10, 19),
        "join#1/model#1": (10, 11),
        "join#1/delegation#1": (11, 19),
        "join#1/delegation#1/model#1": (12, 19),
    }
    for span in run.spans:
        span.started, span.ended = times.get(span.detail.place, (10, 10))
    report = json.loads(json.dumps(profile_report(profile_of(run))))
    seconds = {each["name"]: each["seconds"] for key in ("by_task", "by_agent", "by_tool") for each in report[key]}
    assert seconds == {"left": 5, "right": 7, "join": 9, "Alpha": 4, "Beta": 11, "Chief": 1, "lookup": 4, "send": 0}
    assert report["unaccounted_seconds"] == 20 - 6 - 1 - 7
    total = project.json("show")["token_usage"]["total_tokens"]
    assert [sum(each["tokens"] for each in report[key]) for key in ("by_task", "by_agent")] == [total, total]
    assert "coworkers' answers" in json.dumps(report["by_task"])
    assert "By agent" in project.cli("profile").out
