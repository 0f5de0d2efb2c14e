"""Findings, why, diff, sample and the HTML page."""

import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewtui import Session
from crewtui.analysis.diff import changes
from crewtui.analysis.origins import labelled_messages
from crewtui.analysis.why import pattern_for
from crewtui.runs.span_text import message_text

from .support.crews import LOOKUP, SEND, busy_crew, call, chain, delegate, live, managed, write_crew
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
    assert project.json("why", "404", code=1) == {"origin": None, "path": []}
    project.cli("replay", "--set", "total=It is 4,379.20 EUR.")
    assert origin("4379.2") == ("human", "edit", "total")


def test_why_finds_memory_and_a_persons_feedback(project):
    write_crew(project, ONE, [{"text": "The code is 7341."}], memory=True)
    project.cli("run")
    write_crew(project, [task("a", "w", human_input=True)], [{"when": "905", "text": "7341 and 905"}], memory=True)
    project.cli("run", stdin="Add 905\n\n")
    assert [project.json("why", text)["origin"]["kind"] for text in ("7341", "905")] == ["memory", "human"]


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
    assert project.json("show") == before and project.take() == [] and project.read("two.txt") == "Result of two."
    assert (project.folder / ".crewtui/memory.db").read_bytes() == memory


def test_a_sample_asks_for_no_feedback(project):
    write_crew(project, [task("draft", "w", human_input=True)], [])
    project.cli("run", stdin="\n")
    assert [each["raw"] for each in project.json("sample", "draft", "-n", "2")["samples"]] == ["Done."] * 2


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
    assert "<title>Report · run 1</title>" in page and "<script" not in page and "<img" not in page
    assert (
        '<pre id="result">&lt;/pre&gt;&lt;script&gt;' in page
        and ">tool-error</a>" in page
        and 'data-origin="goal"' in page
    )
