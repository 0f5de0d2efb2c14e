"""Show, why, diff, sample and the HTML page."""

import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewtui import Session
from crewtui.analysis.diff import changes, diff_runs
from crewtui.analysis.origins import labelled_messages
from crewtui.analysis.report import run_report
from crewtui.analysis.why import pattern_for, why
from crewtui.capture.spans import OpenSpan
from crewtui.runs.span_text import message_text

from .support.crews import LOOKUP, SEND, busy_crew, call, chain, live, write_crew
from .support.project import code, task
from .support.shop import change_the_quote, shop

ONE = [task("a", "w")]


def test_why_tells_a_tools_figure_from_a_made_up_one(project):
    project.copy_sample("supplier_quotes")
    project.cli("run")
    spans = {span["id"]: span for span in project.json("show")["spans"]}

    def origin(text):
        return tuple(project.json("why", text)["origin"].values())

    assert origin("4048") == origin("4,048   eur") == ("model", "script/replies.yaml", "total")
    assert origin("12 DAYS") == origin("3,680") == ("tool", "list_quotes", "quotes")
    assert origin("20")[:2] == ("input", "quantity")
    assert origin("three weeks") == ("definition", "quotes", "quotes")
    hops = [spans[hop]["name"] for hop in project.json("why", "nordlicht")["path"] if spans[hop]["kind"] != "model"]
    assert hops == ["list_quotes", "Buyer", "quotes", "memo", "Copywriter", "supplier_quotes"]
    hops_shown = project.cli("why", "nordlicht").out
    assert "  …" in hops_shown and "…\n" in hops_shown
    assert project.json("why", "404", code=1) == {"origin": None, "path": []}
    project.cli("replay", "--set", "total=It is 4,379.20 EUR.")
    assert origin("4379.2") == ("human", "edit", "total")


def test_show_and_why_see_through_requests(project):
    shop(project)
    project.write("dated", "")
    project.cli("run", "main.py")
    shown = project.cli("show").out
    assert (
        "example" not in shown and "Left out: 5 routine" in shown and "price tea  " in shown and '{"tea": 3.25' in shown
    )
    assert project.cli("show", "--all").out.count("example") == 3
    assert [span["kind"] for span in project.json("show")["spans"]].count("request") == 3

    def origin(text):
        return tuple(project.json("why", text)["origin"].values())[:2]

    assert origin("3.25") == ("tool", "price") and origin("9041") == ("state", "Orders")
    assert origin("Ottoline") == ("request", "GET crm.example/customers/7")
    assert origin("Nilgiri") == ("request", "GET shop.example/prices")
    assert origin('"text": "Tea') == ("definition", "the program")

    change_the_quote(project)
    stopped = project.cli("replay", code=3).err
    assert "before request POST mail.example/send" in stopped and '[requests], "mail.example/send" = "reads"' in stopped
    shown = project.cli("show").out
    assert "the first live call: its request has changed" in shown and "reads the recorded clock" in shown
    stubbed = project.cli("replay", "--tools", "stub", "--json")
    assert "1 stand-in result" in stubbed.err and "POST mail.example/send  stand-in" in project.cli("show").out
    assert [span["id"] for span in project.json("show")["spans"] if span.get("stand_in")] == stubbed.json["stand_ins"]
    assert "crm.example" in project.json("export", "-o", "run.html")["hosts"]
    assert "<small>stand-in" in project.read("run.html") and "Routine requests" in project.read("run.html")
    assert "recorded clock" not in project.cli("replay", "--tools", "rerun", "--clock", "now").err
    assert "POST mail.example/send" in project.cli("show").out  # a write that a replay really made


def test_why_finds_memory_and_a_persons_feedback(project):
    write_crew(project, ONE, [{"text": "The code is 7341."}], memory=True)
    project.cli("run")
    write_crew(project, [task("a", "w", human_input=True)], [{"when": "905", "text": "7341 and 905"}], memory=True)
    project.cli("run", stdin="Add 905\n\n")
    assert [project.json("why", text)["origin"]["kind"] for text in ("7341", "905")] == ["memory", "human"]


def test_why_finds_a_phrase_that_runs_through_several_messages_of_a_growing_prompt(direct):
    def program():
        for count in (3, 4):
            messages = [{"role": "user", "content": word} for word in ["so", "red", "green", "blue"][:count]]
            request = {"model": "m", "messages": messages, "tools": [], "params": {}}
            OpenSpan("model", "m", request).run(lambda _: {"message": {"role": "assistant", "content": "Yes."}})

    direct.run(program)
    assert why(direct.last, "red green blue").path == [direct.last.spans[1]]


@pytest.mark.parametrize(
    ("text", "found", "passed_over"),
    [
        ("1200", "costs 1,200.00 EUR", "11200 12000 1200.5 3,1200"),
        ("4.5", "4.50", "14.5 4.55"),
        ("a  B", "A\nb", "a-b"),
    ],
)
def test_what_why_takes_for_the_same_text(text, found, passed_over):
    assert pattern_for(text).search(found) and not pattern_for(text).search(passed_over)


def test_every_part_of_a_prompt_has_an_origin(project):
    busy_crew(project)
    with Session.open() as session:
        calls = [span for span in session.resume().wait().run.spans if span.kind == "model"]
        for span in calls:
            joined = ["".join(part.text for part in parts) for _, parts in labelled_messages(span)]
            assert joined == [message_text(message) for message in span.request["messages"]]
        origins = [
            part.origin for _, parts in labelled_messages(calls[-1]) for part in parts if part.origin != "framework"
        ]
    wanted = "role, backstory, goal, task, expected output, context from left, context from right, model"
    assert ", ".join(origins) == f"{wanted}, tool delegate_work_to_coworker"


def test_diff_tells_a_changed_input_from_a_different_answer(project):
    rules = [{"when": "the b step", "unless": "lookup", "tool_calls": [call("lookup", term="x")]}]
    write_crew(project, [task(name, "w") for name in "abc"], rules, [LOOKUP])
    project.cli("run")
    project.cli("run")
    assert project.json("diff", 1, 2)["first_difference"] is None
    project.replace("tools.py", '"entry"', '"article"')
    project.replace("crew.yaml", "name: c", "name: d")
    project.cli("replay")
    report = project.json("diff", 1, 3, code=1)
    assert report["first_difference"] == {"task": "b", "kind": "tool", "cause": "answer"}
    assert [(each["name"], each["cause"]) for each in report["tasks"]] == [
        ("a", None),
        ("b", "answer"),
        ("c", "removed"),
        ("d", "added"),
    ]
    project.replace("crew.yaml", "the a step", "the first step")
    project.cli("replay")
    printed = project.cli("diff", 3, 4, code=1).out
    assert "first difference: a: its input changed" in printed and "the [-a-]{+first+} step" in printed


def test_diff_compares_what_a_flow_returned(direct):
    def flow(answer):
        return lambda: OpenSpan("flow", "decide", {}).run(
            lambda _: direct.tasks(a=lambda: direct.model("Hi")) and answer
        )

    first = direct.run(flow("Ship it."))
    assert not any(diff.first for diff in diff_runs(first, direct.replay(flow("Ship it."))))
    changed = [diff for diff in diff_runs(first, direct.replay(flow("Hold it."))) if diff.first]
    assert [(diff.name, diff.first.texts()) for diff in changed] == [("the Flow's result", ("Ship it.", "Hold it."))]
    assert run_report(direct.last)["raw"] == "Hold it."


@given(*[st.text("ab \n.", max_size=30)] * 2)
def test_changes_rebuild_both_texts(old, new):
    marked = list(changes(old, new))
    assert "".join(text for mark, text in marked if mark != "added") == old
    assert "".join(text for mark, text in marked if mark != "removed") == new


def test_sample_asks_for_that_task_only_and_leaves_the_run_untouched(project, server):
    chain(project, task_callback=code("tools.notify"), memory=True)
    project.replace("crew.yaml", "- name: two", "- name: two\n  output_file: two.txt")
    project.cli("run")
    before, memory = project.json("show"), (project.folder / ".crewtui/memory.db").read_bytes()
    project.take()
    answers = iter(["good", "bad", "good", "good", "bad"])
    server.answer = lambda request: next(answers)
    samples = project.json("sample", "two", "-n", "5", "--model", "openai/other", "--expect", "result == 'good'")[
        "samples"
    ]
    assert sorted((each["raw"], each["passed"]) for each in samples) == [("bad", False)] * 2 + [("good", True)] * 3
    assert ["the two step" in each.text and "Result of one." in each.text for each in server.requests] == [True] * 5
    assert project.take() == ["callback one"] * 5  # callbacks run again, but not the sampled task's
    assert project.json("show") == before and project.read("two.txt") == "Result of two."
    assert (project.folder / ".crewtui/memory.db").read_bytes() == memory


def test_a_sample_asks_for_no_feedback(project):
    write_crew(project, [task("draft", "w", human_input=True)], [])
    project.cli("run", stdin="\n")
    assert [each["raw"] for each in project.json("sample", "draft", "-n", "2")["samples"]] == ["Done."] * 2
    assert "0 of 1 passed" in project.cli("sample", "draft", "-n", "1", "--expect", "'x' in result", code=1).out


def test_sample_runs_no_async_sibling_and_multiplies_no_write_unasked(project):
    busy_crew(project)
    project.cli("run")
    project.take()
    assert "1 distinct answer" in project.cli("sample", "left", "-n", "2").out
    assert set(live(project, run="3")) == {"left"} and not any("send" in line for line in project.take())
    assert "--tools" in project.cli("sample", "right", "-n", "2", code=3).err
    assert [each["raw"] for each in project.json("sample", "right", "-n", "2", "--tools", "reuse")["samples"]] == [
        "Told them."
    ] * 2
    assert "with a stand-in" in project.cli("sample", "right", "-n", "1", "--tools", "stub", code=None).out
    assert project.take() == []
    assert "`reslt`" in project.cli("sample", "right", "--expect", "reslt", code=2).err


def test_a_script_tag_is_text_in_a_real_browser(project, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser and not os.environ.get("CI"):
        pytest.skip("no Chromium on PATH")
    attack = "</pre><script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"
    rules = [{"unless": "send", "tool_calls": [call("send", text=attack), call("ghost")]}, {"text": attack}]
    write_crew(project, [task(f'"><b>{attack}', "w")], rules, [SEND], name="Report")
    project.cli("run")
    project.cli("export", "-o", "run.html")
    # The page's own policy would stop a script, so it is taken out to test the escaping by itself.
    project.replace("run.html", "Content-Security-Policy", "X-Removed")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"--user-data-dir={tmp_path / 'browser'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    url = (project.folder / "run.html").as_uri()
    page = subprocess.run([browser, *flags, "--dump-dom", url], capture_output=True, text=True, check=True).stdout
    assert "<title>Report · run 1</title>" in page and page.count("<script") == 1 and "<img" not in page
    assert (
        "<nav>" in page  # the page's own script has run
        and "&lt;/pre&gt;&lt;script&gt;" in page
        and ">tool-error</a>" in page
        and 'data-origin="goal"' in page
    )
