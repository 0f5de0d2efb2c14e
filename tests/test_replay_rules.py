"""The rules of replay, with no process: what is served, what runs again, and what waits for a decision."""

from dataclasses import replace

import pytest

from crewtui.replay import format_1
from crewtui.replay.history import Tree
from crewtui.replay.rules import Facts, decide
from crewtui.runs.hashing import request_digest, with_folder_moved
from crewtui.store.journal import COLUMNS
from crewtui.wire.stamps import path_stamp

from .support.direct import kill

RECORDED = {"recorded": True}


@pytest.mark.parametrize(
    ("facts", "read", "write"),
    [
        ({}, "live", "live"),
        (RECORDED, "serve", "serve"),
        (RECORDED | {"doubt": "its code has changed"}, "live", "ask"),
        (RECORDED | {"unfinished": True}, "serve", "ask"),
        ({"may_repeat": "an earlier call"}, "live", "ask"),
        ({"unfinished": True}, "live", "ask"),
    ],
)
def test_the_table(facts, read, write):
    assert [decide(Facts(writes=writes, **facts)).action for writes in (False, True)] == [read, write]


def digest(call_id="a", text="hi", folder="/srv/app", **params):
    calls = [{"id": call_id, "function": {"name": "t", "arguments": "{}"}}]
    messages = [{"role": "assistant", "tool_calls": calls}, {"role": "tool", "tool_call_id": call_id, "content": text}]
    return request_digest("model", {"model": "m", "messages": messages, "tools": [], "params": params}, folder)


def test_the_hash_covers_what_shapes_the_result_and_no_more():
    assert digest("a") == digest("b")
    assert digest(text="<T at 0x7f3a2c001230>") == digest(text="<T at 0x7f99aa004560>")
    assert digest(text="In\n/srv/app/x.csv") == digest(text="In\n/home/me/x.csv", folder="/home/me")
    texts = ["ho", "the fault at 0x7f3a2c001230", "the fault at 0x7f99aa004560", f"<<at 0x{'a1' * 20}>>"]
    different = [digest(), digest(temperature=1), *(digest(text=text) for text in [*texts, f"<<at 0x{'b2' * 20}>>"])]
    assert len(set(different)) == len(different)


def test_a_secret_is_hashed_apart_from_its_request():
    one, other = (digest(text=f"Use [redacted {mark}]") for mark in ("aaaaaa", "bbbbbb"))
    assert one[0] == other[0] and one[1] != other[1] and digest()[1] == ""


def test_only_the_whole_folder_is_moved():
    assert (
        with_folder_moved('"/app /app/x /apple /srv/app /app.py"', "/app", "/b") == '"/b /b/x /apple /srv/app /app.py"'
    )


def test_the_hash_of_format_1_never_changes():
    request = {"arguments": {"text": "on May 1 <T at 0x7f3a2c001230>"}}
    assert format_1.request_digest("tool", request, ["May 1"]) == "4e2aa3f45bab59702d10622a04721e31"


# Reads


def test_any_run_of_the_tree_serves_but_a_sample_or_a_rejected_one(direct):
    def program(city):
        return lambda: direct.tasks(one=lambda: direct.model("one"), two=lambda: direct.model(city))

    first = direct.run(program("Leeds"))
    direct.replay(program("York"), first, sample="two")
    york = direct.replay(program("York"), first)
    assert direct.done == ["York"] and york.spans[-1].info["why_live"] == "its request has changed"
    direct.replay(program("York"), first)
    assert direct.done == []
    direct.replay(program("York"), direct.last, afresh="two", max_tokens=0)
    direct.replay(program("York"), york, afresh="two", max_tokens=0)
    direct.replay(program("York"), first)
    assert direct.done == ["York"]


def test_only_the_first_live_call_says_why(direct):
    direct.run(lambda: direct.tasks(one=lambda: direct.model("a")))
    run = direct.replay(lambda: direct.tasks(one=lambda: direct.model("a"), two=lambda: [*map(direct.model, "bc")]))
    assert [span.info.get("notes") for span in run.spans if span.kind == "model"] == [
        None,
        ["the first live call: there is no recording of it"],
        None,
    ]


def test_a_result_holds_while_what_it_read_is_unchanged(direct, tmp_path):
    def program():
        read = {"file:prices.csv": path_stamp("file", prices), "variable:REGION": region}
        direct.tool("price", observed={"read": read}, stamps={"variable:REGION": region})

    prices, region = tmp_path / "prices.csv", "north"
    prices.write_text("10")
    direct.run(program)
    prices.write_text("99")
    direct.replay(program, offline=True)
    assert direct.question.text == "prices.csv has changed"
    direct.replay(program)
    assert direct.done == ["price"]
    prices.write_text("10")
    direct.replay(program)
    assert direct.done == []  # the first run's result holds again
    region = "south"
    direct.replay(program)
    assert direct.done == ["price"]
    prices.unlink()
    region = None
    assert direct.replay(program, offline=True).status == "finished"


def test_a_failed_read_is_tried_again_except_offline(direct):
    def program():
        direct.tool("look", work=lambda: direct.http("GET", "shop/stock", observed={"failed": True}))

    direct.run(program)
    assert direct.replay(program, offline=True).status == "finished" and direct.done == []
    direct.replay(program)
    assert direct.done == ["look", "GET shop/stock"]


def test_a_new_write_makes_later_reads_of_its_host_live(direct):
    def program(text):
        return lambda: [
            direct.http("POST", "shop/cart", text),
            direct.http("GET", "shop/cart"),
            direct.http("GET", "news"),
        ]

    direct.run(program("tea"))
    direct.replay(program("coffee"), tools="rerun")
    assert direct.done == ["POST shop/cart coffee", "GET shop/cart"]
    direct.replay(program("coffee"))
    assert direct.done == []


def test_a_parallel_write_is_not_before_a_read(direct):
    def program(text):
        with direct.crew("write", "read", parallel=True):
            direct.task("write", lambda: direct.http("POST", "shop/cart", text))
            direct.task("read", lambda: direct.http("GET", "shop/cart"))

    direct.run(lambda: program("tea"))
    direct.replay(lambda: program("coffee"), tools="rerun")
    assert direct.done == ["POST shop/cart coffee"]


def test_a_persons_answer_is_served_only_if_all_before_it_is_unchanged(direct):
    def program(*drafts):
        return lambda: [*map(direct.model, drafts), direct.ask("Send?")]

    direct.run(program("10 EUR", "today"), at_stop=lambda controller: controller.answer("y"))
    first = direct.last
    assert direct.replay(program("10 EUR", "today")).status == "finished"
    for drafts in [("9000 EUR", "today"), ("10 EUR",), ("10 EUR", "today", "more")]:
        direct.replay(program(*drafts), first)
        assert direct.question.about == "human"


# Writes


def mailing(direct, **texts):
    return lambda: direct.tasks(**{name: lambda text=text: direct.tool("send", text) for name, text in texts.items()})


def test_a_write_serves_one_call_wherever_that_now_comes(direct):
    direct.run(mailing(direct, old="hello"))
    assert direct.replay(mailing(direct, new="hello")).status == "finished" and direct.done == []
    direct.replay(mailing(direct, new="hello", again="hello"))
    assert direct.question.span.task.name == "again" and direct.done == []


@pytest.mark.parametrize(
    ("name", "info", "asks"),
    [
        ("look_up", {}, False),
        ("postcode", {}, False),
        ("sendMail", {}, True),
        ("Delete a row", {}, True),
        ("stock", {"opaque": True}, True),
        ("send", {"effect": "reads"}, False),
        ("look_up", {"effect": "writes"}, True),
    ],
)
def test_an_undeclared_tool_is_a_write_by_its_name_or_if_it_cannot_be_watched(direct, name, info, asks):
    direct.run(lambda: direct.tool(name, "a", **info))
    direct.replay(lambda: direct.tool(name, "b", **info))
    assert bool(direct.question) == asks and len(direct.done) == (not asks)


def test_an_undeclared_tool_is_stopped_at_its_first_write_and_then_known_for_one(direct, tmp_path):
    def program(text, posts):
        def work():
            direct.http("GET", "shop/stock")
            return posts and direct.http("POST", "shop/search", text)

        return lambda: [direct.http("POST", "mail/send"), direct.tool("look", text, work)]

    direct.run(program("a", posts=False))
    direct.replay(program("b", posts=True))
    assert direct.done == ["look b", "GET shop/stock"] and direct.question.subject == "shop/search"
    direct.replay(program("b", posts=True), tools="rerun")
    direct.replay(program("c", posts=True))
    assert direct.done == [] and direct.question.subject == "look"
    (tmp_path / "crewtui.toml").write_text('[requests]\n"https://shop/search" = "reads"')
    assert direct.replay(program("c", posts=True)).status == "finished"


def test_a_write_goes_ahead_if_no_run_wrote_or_got_that_far(direct):
    direct.run(lambda: direct.tasks(one=lambda: direct.model("a")))
    direct.replay(mailing(direct, one="1"))
    assert direct.done == ["send 1"]
    direct.run(lambda: direct.tasks(one=lambda: direct.tool("send", "1"), two=kill))
    direct.replay(mailing(direct, one="reworded", two="2"))
    assert direct.done == [] and "already called it in this task" in direct.question.text
    direct.replay(mailing(direct, one="1", two="2"))
    assert direct.done == ["send 2"]
    direct.replay(mailing(direct, one="1", two="2", three="3"))
    assert direct.done == [] and "got this far" in direct.question.text


def test_a_parallel_tasks_write_does_not_hold_up_a_new_one(direct):
    def program(*order):
        with direct.crew("left", "right", parallel=True):
            for name, work in order:
                direct.task(name, work)

    left, right = (("left", lambda: direct.tool("send", "l")), ("right", lambda: direct.tool("send", "r")))
    direct.run(lambda: program(left, ("right", kill)))
    direct.replay(lambda: program(right, left))
    assert direct.done == ["send r"]


def test_no_exception_holds_in_a_sample_or_for_an_imported_run(direct):
    first = direct.run(lambda: direct.tasks(one=lambda: direct.model("a")))
    direct.replay(mailing(direct, one="new"), sample="one")
    assert direct.question.text == "each sample would run it"
    journal = direct.journal
    direct.replay(mailing(direct, one="new"), journal.adopt(first, journal.span_rows(1), [], []))
    assert "recorded elsewhere" in direct.question.text


def test_a_recorded_write_is_a_question_once_it_is_in_doubt(direct):
    def program(text, code="1"):
        return lambda: direct.tasks(one=lambda: direct.tool("send", text, stamps={"code:": code}))

    first = direct.run(program("a"))
    direct.replay(program("a"), first, afresh="one")
    assert "fresh try" in direct.question.text
    direct.replay(program("a", code="2"), first)
    assert "its code has changed" in direct.question.text
    direct.replay(program("a", code="2"), first, tools="reuse")
    assert direct.replay(program("a", code="2")).status == "finished" and direct.done == []
    direct.replay(program("b"), first, tools="rerun")
    direct.replay(program("a"), first)
    assert direct.question.text == "a later run has used it differently"


def test_an_unfinished_write_is_asked_about_once(direct):
    direct.run(lambda: direct.tool("send", "a", kill))
    direct.replay(lambda: direct.tool("send", "a"))
    assert "never finished" in direct.question.text
    direct.replay(lambda: direct.tool("send", "a"), tools="reuse")
    [span] = direct.replay(lambda: direct.tool("send", "a")).spans
    assert span.info["stand_in"] and "not recorded" in span.result and direct.done == []


def test_of_two_equal_writes_only_the_unfinished_one_is_asked_about(direct):
    direct.run(lambda: [direct.tool("send", "a"), direct.tool("send", "a", kill)])
    direct.replay(lambda: [direct.tool("send", "a"), direct.tool("send", "a")])
    assert direct.question.span.id == 2


@pytest.mark.parametrize(("choice", "result"), [("stub", "Done. It succeeded."), ("reuse", "send did a")])
def test_a_stand_in_is_marked_and_never_served_as_real(direct, choice, result):
    direct.run(mailing(direct, one="a"))
    span = direct.replay(mailing(direct, one="b"), tools=choice).spans[-1]
    assert (span.result, span.info["stand_in"], direct.done) == (result, True, [])
    direct.replay(mailing(direct, one="b"))
    assert direct.question
    direct.replay(mailing(direct, one="b"), tools="rerun")
    assert direct.done == ["send b"]


@pytest.mark.parametrize("arguments", ["differ", "are the same"])
def test_one_customer_never_gets_anothers_result(direct, arguments):
    def billing(*people):
        for who in people:
            with direct.crew("bill", who=who):
                text = who if arguments == "differ" else ""
                results[who] = direct.task("bill", lambda: direct.tool("send", text, lambda: f"billed {who}"))  # noqa: B023

    results = {}
    first = direct.run(lambda: billing("bob", "carol"))
    direct.replay(lambda: billing("alice", "bob", "carol"), tools="reuse")
    assert results == {"alice": "Done. It succeeded.", "bob": "billed bob", "carol": "billed carol"}
    direct.replay(lambda: billing("alice", "bob", "carol"), first, tools="rerun")
    assert len(direct.done) == 1 and results["alice"] == "billed alice"


def test_an_answer_can_be_kept_for_good(direct, tmp_path):
    direct.run(lambda: direct.http("POST", "mail/send", "a"))
    direct.replay(lambda: direct.http("POST", "mail/send", "b"), at_stop=lambda run: run.answer("stub", for_good=True))
    assert '"mail/send" = "stub"' in (tmp_path / "crewtui.toml").read_text()
    assert direct.replay(lambda: direct.http("POST", "mail/send", "c")).status == "finished" and direct.done == []


def test_a_write_that_cannot_be_served_is_always_a_question(direct):
    def program():
        direct.http("INSERT", "db", unservable=True)

    direct.run(program)
    direct.replay(program)
    assert direct.question.text == "it can't be served"
    direct.replay(program, tools="rerun", offline=True)
    assert direct.question.about == "offline" and direct.done == []


@pytest.mark.parametrize("unservable", [False, True])
def test_a_tool_that_changed_objects_runs_again_with_its_requests_served(direct, unservable):
    def program():
        def work():
            cart.append(direct.http("POST", "shop/cart", "tea", unservable=unservable))

        cart.clear()
        direct.tool("add", work=work, observed={"changed_objects": True})

    cart = []
    direct.run(program)
    for _ in range(2):
        tool = direct.replay(program).spans[0]
        assert (cart, direct.done) == (([], []) if unservable else (["got tea"], ["add"]))
        assert tool.source == "reused" and tool.info.get("objects_not_restored", False) == unservable


def test_a_write_that_is_later_declared_a_read_puts_nothing_in_doubt(direct, tmp_path):
    def program():
        direct.http("POST", "shop/search", "tea")
        direct.http("GET", "shop/tea")

    direct.run(program)
    (tmp_path / "crewtui.toml").write_text('[requests]\n"shop/search" = "reads"')
    assert direct.replay(program, offline=True).status == "finished"


def test_a_call_that_only_read_is_live_after_another_call_of_its_tool_has_written(direct):
    def program(item):
        direct.tool("shop", f"add {item}", lambda: direct.http("POST", "shop/cart", item))
        direct.tool("shop", "list", lambda: direct.http("GET", "shop/cart"))

    direct.run(lambda: program("tea"))
    direct.replay(lambda: program("coffee"), tools="rerun")
    assert direct.done[2:] == ["shop list", "GET shop/cart"]
    assert direct.replay(lambda: program("coffee")).status == "finished" and direct.done == []


def test_a_write_that_is_reused_after_its_file_changed_is_asked_about_once(direct, tmp_path):
    def program():
        direct.tool("send", observed={"read": {"file:list.csv": path_stamp("file", people)}})

    (people := tmp_path / "list.csv").write_text("bob")
    direct.run(program)
    people.write_text("carol")
    direct.replay(program, tools="reuse")
    assert direct.replay(program).status == "finished" and direct.done == []
    people.write_text("dave")
    direct.replay(program)
    assert direct.question.text == "list.csv has changed"


def test_a_request_between_kickoffs_never_gets_another_customers_reply(direct):
    def billing(*people):
        for who in people:
            with direct.crew("bill", who=who):
                direct.task("bill")
            replies[who] = direct.http("POST", "bank/invoices", who)

    replies = {}
    direct.run(lambda: billing("bob", "carol"))
    direct.replay(lambda: billing("alice", "bob", "carol"), tools="reuse")
    assert replies == {"alice": "stub", "bob": "got bob", "carol": "got carol"}


def test_a_loop_whose_inputs_hold_the_projects_folder_replays_in_another(direct, tmp_path):
    def billing(folder):
        for who in ("bob", "carol"):
            with direct.crew("bill", letter=f"{folder}/{who}.txt"):
                direct.task("bill", lambda: direct.tool("send"))

    first = direct.run(lambda: billing(tmp_path))
    first.plan = replace(first.plan, target=replace(first.plan.target, folder=str(tmp_path / "moved")))
    assert direct.replay(lambda: billing(tmp_path / "moved")).status == "finished" and direct.done == []


def test_a_failed_write_is_served_offline_so_that_a_crash_can_be_seen_again(direct):
    def program():
        direct.http("POST", "mail/send", observed={"failed": True})
        kill()

    direct.run(program)
    direct.replay(program)
    assert "may or may not" in direct.question.text
    direct.replay(program, offline=True)
    assert direct.question is None and direct.done == []


def test_a_read_that_cannot_be_served_is_live_in_a_tool_that_runs_again(direct):
    def program():
        direct.tool("add", work=lambda: direct.http("GET", "db", unservable=True), observed={"changed_objects": True})

    direct.run(program)
    direct.replay(program)
    assert direct.done == ["add", "GET db"]


def test_an_answer_outside_any_task_is_asked_for_again_when_the_inputs_change(direct):
    direct.run(lambda: direct.ask("Refund?"), at_stop=lambda controller: controller.answer("y"))
    direct.replay(lambda: direct.ask("Refund?"), inputs={"amount": 9000})
    assert direct.question.about == "human"


# Pruning


def test_prune_keeps_the_last_run_that_knows_of_a_write(direct):
    direct.run(lambda: direct.tasks(one=lambda: direct.tool("send", "a", lambda: direct.http("POST", "mail"))))
    direct.replay(mailing(direct, one="a"))
    assert direct.prune(keep=1) == [1]
    direct.replay(mailing(direct, one="a"), afresh="one", tools="stub")
    direct.replay(lambda: direct.tasks(one=lambda: direct.model("a")))
    direct.replay(mailing(direct, one="a"), afresh="one", tools="stub")
    assert direct.prune(keep=1) == [3, 4]
    direct.replay(mailing(direct, one="a"))
    assert direct.done == []


def test_prune_keeps_what_the_tree_knows_of_the_variables_that_tools_read(direct):
    def program():
        direct.tool("price", observed={"read": {"variable:REGION": "north"}})

    direct.run(program)
    direct.replay(program)
    assert direct.prune(keep=1) == [1]
    assert Tree(direct.journal, 1, direct.last.plan).watchlist() == {"price": ["variable:REGION"]}


def test_a_format_1_export_serves_requests_from_which_it_has_taken_a_secret(direct):
    def program(text):
        return lambda: [direct.model(text), direct.tool("send", text)]

    recorded, exported, journal = direct.run(program("a password")), direct.run(program("[redacted]")), direct.journal
    rows = [list(row) for row in journal.span_rows(exported.id)]
    for row, span in zip(rows, recorded.spans, strict=True):
        row[COLUMNS.index("key")], row[COLUMNS.index("digest")] = span.detail.key, span.detail.digest
    old = journal.adopt(replace(exported, format=1), rows, [], [])
    assert direct.replay(program("[redacted]"), old, offline=True).status == "finished"
