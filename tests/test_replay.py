"""Replay through the commands and a real child."""

import re

import pytest

from crewtui import Session

from .support.crews import LOAD, LOOKUP, SAVE, SEND, TOOLS, call, chain, delegate, live, write_crew
from .support.project import agent, code, task
from .support.server import Reply, echo


def test_unchanged_and_edited_replays_counted_at_a_server(project, server):
    """Async, sequential and hierarchical crews in one program, since each live process must import litellm."""
    project.write("tools.py", TOOLS)
    project.write(
        "main.py",
        """
        from crewtui import Agent, Crew, Task, tool
        import tools

        def agent(role, **keys):
            return Agent(role=role, goal="Help.", backstory="Careful.", llm=f"openai/{role}", **keys)

        def task(text, agent=None, **keys):
            return Task(description=text, expected_output="A line.", agent=agent, **keys)

        team = [agent(role) for role in ("one", "two", "three", "four")]
        team[0].tools = [tool(tools.lookup, effect="reads"), tool(tools.send)]
        steps = [task(f"Step {each.role}.", each) for each in team]
        Crew(agents=team, tasks=steps, task_callback=tools.notify).kickoff()
        fan = agent("fan")
        sides = [task(side, fan, async_execution=True) for side in ("left", "right")]
        Crew(agents=[fan], tasks=[*sides, task("Join.", fan)]).kickoff()
        Crew(agents=[agent("poet")], tasks=[task("Plan.")], process="hierarchical", manager_llm="openai/boss").kickoff()
        """,
    )

    def answer(request):
        if request.model == "one" and not request.tool_results:
            return Reply(calls=[("lookup", {"term": "x"}), ("send", {"text": "hi"})])
        if request.model == "boss" and not request.tool_results:
            return Reply(calls=[tuple(delegate("poet").values())])
        return "Always this." if request.model == "three" and "differently" not in request.text else echo(request)

    server.answer = answer
    first = project.json("run", "main.py")
    assert len(server.take()) == first["model_calls"]["live"] == 11 and len(project.take()) == 6

    again = project.json("replay")
    assert (server.take(), again["model_calls"]) == ([], {"live": 0, "reused": 11})
    assert project.take() == (callbacks := [f"callback Step {role}." for role in ("one", "two", "three", "four")])
    assert all(again[key] == first[key] for key in ("raw", "tasks_output", "token_usage"))

    project.replace("main.py", "Crew(agents=team", 'steps[2].description += " Again."\nCrew(agents=team')
    project.cli("replay")
    assert (server.take(), project.take()) == (["three"], [*callbacks[:2], "callback Step three. Again.", callbacks[3]])

    project.replace("main.py", "Again.", "Do it differently.")
    project.cli("replay")
    assert server.take() == ["three", "four"] and len(project.take()) == 4


def test_tasks_can_be_added_removed_reordered_and_the_crew_renamed(project):
    def crew(*names, **settings):
        write_crew(project, [task(name, "w", context=[]) for name in names], [], **settings)

    crew("a", "b", "c")
    project.cli("run")
    crew("c", "new", "a", name="renamed")
    project.cli("replay")
    assert live(project) == ["new"]
    crew("b", "a")
    assert project.json("replay", "--offline")["model_calls"] == {"live": 0, "reused": 2}


def test_a_cut_is_fresh_and_stays_so_for_descendants(project):
    chain(project)
    project.cli("run")
    project.cli("replay", "--from", "3", "--max-tokens", "1", code=3)
    assert live(project)[:1] == ["three"]
    assert project.json("replay")["model_calls"] == {"live": 1, "reused": 3}
    assert live(project) == ["four"]
    assert [run["parent"] for run in project.json("runs")] == ["2", "1", None]


def test_edits_carry_until_they_are_dropped(project):
    chain(project, task_callback=code("tools.notify"))
    first = project.json("run", "--skip", "2", "--set", "three=Mine.")
    assert [(each["raw"], each["skipped"]) for each in first["tasks_output"][1:3]] == [("", True), ("Mine.", False)]
    assert project.take() == ["callback one", "callback three", "callback four"]
    assert project.json("replay", "--offline")["tasks_output"] == first["tasks_output"]
    assert project.json("replay", "--drop-edit", "two")["edits"] == ["three: output supplied"]
    assert project.json("replay", "--from", "three")["tasks_output"][2]["raw"] == "Result of three."
    assert "no task 'thre'" in project.cli("run", "--skip", "thre", code=2).err


def test_a_supplied_output_is_parsed_and_written_but_faces_no_guardrail(project):
    hooks = "from pydantic import BaseModel\nclass R(BaseModel):\n    n: int\ndef never(output): return False, 'no'"
    project.write("hooks.py", hooks)
    keys = {"output_json": code("hooks.R"), "guardrail": code("hooks.never"), "output_file": "r.json"}
    write_crew(project, [task("a", "w", **keys)], [])
    assert project.json("run", "--set", 'a={"n": 1}')["json_dict"] == {"n": 1}
    assert '"n": 1' in project.read("r.json")


def test_an_edit_on_a_request_that_has_changed_needs_a_decision(project):
    chain(project)
    with Session.open(breakpoints=["task:two"]) as session:
        session.resume().wait().edit_request(context=[{"task": "one", "text": "Edited."}]).resume().wait()
    assert project.json("replay", "--offline")["edits"] == ["two: context edited"]
    project.replace("crew.yaml", "the two step.", "the two step, well.")
    assert "--drop-edit" in project.cli("replay", code=3).err
    project.cli("replay", "--drop-edit", "two")
    assert live(project) == ["two"]


def uses(project, tool, **arguments):
    name = tool["python"].removeprefix("tools.")
    rules = [{"when": "the use step", "unless": f"{name} {{", "tool_calls": [call(name, **arguments)]}]
    write_crew(project, [task("use", "w")], rules, [tool])


@pytest.mark.parametrize(
    ("old", "new"),
    [("return decorate(term)", "return decorate(term * 2)"), ("{PREFIX} for", "{PREFIX} of"), ('"entry"', '"items"')],
)
def test_an_edited_tool_never_yields_its_old_result(project, old, new):
    uses(project, LOOKUP, term="x")
    project.cli("run")
    project.take()
    project.replace("tools.py", old, new)
    reason = "tools.PREFIX, which it uses, has changed" if old == '"entry"' else "its code has changed"
    assert reason in project.cli("replay", "--offline", code=3).err
    project.cli("replay")
    [result] = [span["result"] for span in project.json("show")["spans"] if span["kind"] == "tool"]
    assert project.take() == ["lookup x"] and result != "entry for x"


def test_a_tool_that_is_named_like_a_write_is_one_until_crewtui_toml_says_otherwise(project):
    uses(project, code("tools.send"), text="x")
    project.cli("run")
    project.replace("replies.yaml", "text: x", "text: y")
    assert "crewtui.toml" in project.cli("replay", code=3).err
    project.write("crewtui.toml", '[tools]\nsend = "raeds"')
    assert "pure, reads or writes" in project.cli("replay", code=2).err
    project.replace("crewtui.toml", "raeds", "reads")
    project.cli("replay")
    assert project.take() == ["send x", "send y"]


def test_a_reworded_email_is_not_sent_again_unasked(project):
    uses(project, SEND, text="Hello")
    project.cli("run")
    project.replace("replies.yaml", "Hello", "Hi")
    stopped = project.cli("replay", "--json", code=3)
    assert stopped.json["status"] == "stopped" and "[-Hello-]{+Hi+}" in stopped.err
    project.cli("replay", "--tools", "reuse")
    assert project.take() == ["send Hello"]
    project.cli("replay", "--from", "use", code=3)
    project.replace("crew.yaml", "name: use", "name: renamed")
    project.cli("replay", "1", code=3)
    project.cli("replay", "--tools", "rerun")
    assert project.take() == ["send Hi"]


def unnamed(step):
    return {key: value for key, value in task(step, "w", context=[]).items() if key != "name"}


@pytest.mark.parametrize(
    ("tasks", "text", "said"),
    [
        ([unnamed("new"), unnamed("draft"), unnamed("use")], "Hello", ""),
        ([unnamed("new"), unnamed("draft"), unnamed("use")], "Hi", "already called it in Worker 2"),
        ([unnamed("use")], "Hello", ""),
        ([unnamed("use")], "Hi", "already called it in Worker 2"),
        ([unnamed("draft"), unnamed("other"), task("use", "w")], "Hello", ""),
        ([unnamed("draft"), unnamed("use"), task("use", "w")], "Hello", "this very call in Worker 2"),
    ],
)
def test_an_email_is_not_sent_again_from_another_task(project, tasks, text, said):
    def crew(tasks, text):
        rules = [{"when": "the use step", "unless": "mail delivered", "tool_calls": [call("send", text=text)]}]
        write_crew(project, tasks, rules, [SEND])

    crew([unnamed("draft"), unnamed("use")], "Hello")
    project.cli("run")
    crew(tasks, text)
    assert said in project.cli("replay", code=3 if said else 0).err
    project.cli("replay", "--tools", "reuse")
    assert project.take() == ["send Hello"]


@pytest.mark.parametrize("name", ["use", "renamed"])
def test_an_email_is_not_sent_again_by_a_renamed_tool(project, name):
    uses(project, SEND, text="Hello")
    project.cli("run")
    uses(project, code("tools.post"), text="Hello")
    project.replace("tools.py", "def send", "def post")
    project.replace("crew.yaml", "name: use", f"name: {name}")
    assert "already called send" in project.cli("replay", code=3).err
    assert project.take() == ["send Hello"]


def test_an_email_is_not_sent_again_for_a_new_guardrail(project):
    uses(project, SEND, text="Hello")
    project.cli("run")
    project.write("checks.py", "verdicts = iter([False, True])\ndef check(output): return next(verdicts), 'Again.'")
    project.replace("crew.yaml", "name: use", "name: use\n  guardrail: {python: checks.check}")
    project.cli("replay", code=3)
    project.cli("replay", "--tools", "reuse")
    assert project.take() == ["send Hello"]


def test_a_tool_declared_as_reading_does_not_count_as_a_write_of_the_tree(project):
    uses(project, code("tools.send"), text="Hello")
    project.write("crewtui.toml", '[tools]\nsend = "reads"')
    project.cli("run")
    rules = [{"unless": "note stored", "tool_calls": [call("save", text="Hello")]}]
    write_crew(project, [task("use", "w")], rules, [SAVE])
    project.cli("replay")
    assert project.take() == ["send Hello", "save Hello"]


def two_invoices(project):
    """Both tasks make the same call. It answers with a count, and the first dies in it while `crash` exists."""
    rules = [{"when": f"number {number}", "text": f"Invoice {number}."} for number in (1, 2)]
    rules.append({"unless": "bill {", "tool_calls": [call("bill")]})
    write_crew(
        project, [task(name, "w", context=[]) for name in ("jan", "feb")], rules, [code("bills.bill", effect="writes")]
    )
    project.write(
        "bills.py",
        """
        import os

        def bill():
            print("bill", file=open("calls.log", "a"), flush=True)
            if os.path.exists("crash"):
                os.remove("crash")
                os._exit(1)
            return f"number {len(open('calls.log').readlines())}"
        """,
    )


def test_reusing_gives_a_task_its_own_result(project):
    two_invoices(project)
    project.cli("run")
    for name, raw in [("jan", "Invoice 1."), ("feb", "Invoice 2.")]:
        assert project.json("sample", name, "-n", "1", "--tools", "reuse")["samples"][0]["raw"] == raw
    assert project.json("replay", "--skip", "jan", "--from", "feb", "--tools", "reuse")["raw"] == "Invoice 2."


@pytest.mark.parametrize("first", ["stopped", "sampled", "crashed"])
def test_a_call_that_no_run_had_come_to_is_made(project, first):
    two_invoices(project)
    if first == "crashed":
        project.write("crash", "")
        project.cli("run", code=1)
    else:
        with Session.open() as session:
            session.next().wait()
    if first == "sampled":
        project.cli("sample", "jan", "-n", "1", "--tools", "reuse")
    assert project.json("replay", "--tools", "reuse")["raw"] == "Invoice 2."
    assert project.take() == ["bill"] * 2


def test_a_later_crews_call_is_not_taken_for_one_that_has_moved(project):
    rules = [
        {"when": f"Mail {who}", "unless": "mail delivered", "tool_calls": [call("send", text=who)]} for who in "AB"
    ]
    write_crew(project, [], rules)
    project.write("main.py", LOOP.replace('[["draft", "mail"]] * 3 + [["drafts"]]', '[["Draft"], ["Mail B"]]'))
    project.replace("main.py", "worker = Agent(", "from tools import send\nworker = Agent(tools=[send], ")
    project.cli("run", "main.py")
    project.replace("main.py", '"Draft"', '"Mail A"')
    project.cli("replay", "--tools", "rerun")
    assert project.take() == ["send B", "send A"]


def test_a_second_fork_does_not_repeat_what_its_sibling_sent(project):
    uses(project, SEND, text="Hello")
    with Session.open(breakpoints=["tool"]) as session:
        session.resume().wait()
    project.cli("replay", "1")
    project.cli("replay", "1")
    assert project.take() == ["send Hello"]


def notes_crew(project):
    rules = [
        {"when": "the write step", "unless": "note stored", "tool_calls": [call("save", text="old")]},
        {"when": "the read step", "unless": "note says", "tool_calls": [call("load")]},
        *({"when": f"note says {word}", "text": f"It is {word}."} for word in ("old", "new")),
    ]
    write_crew(project, [task("write", "w"), task("read", "w"), task("end", "w")], rules, [SAVE, LOAD])
    project.write("note.txt", "old")
    project.cli("run")
    project.take()
    project.replace("replies.yaml", "text: old", "text: new")


def test_a_read_after_a_changed_write_sees_the_new_content_even_across_a_stop(project):
    notes_crew(project)
    with Session.replay(tools="rerun") as session:
        session.next().wait()
    assert project.json("replay")["tasks_output"][1]["raw"] == "It is new."
    assert project.take() == ["save new", "load"]
    project.replace("replies.yaml", "text: new", "text: old")
    assert "a later run has used it differently" in project.cli("replay", "1", code=3).err


def test_a_failed_tool_runs_again_once_env_has_changed(project):
    uses(project, LOOKUP, term="x")
    project.replace("tools.py", "return decorate(term)", "return __import__('os').environ['REGION']")
    project.cli("run")
    project.cli("replay", "--offline")
    project.write(".env", "REGION=north")
    project.cli("replay")
    assert project.take() == ["lookup x", "lookup x"] and project.json("show")["findings"] == []


def test_an_error_that_ended_the_run_is_not_replayed(project):
    chain(project, ["one", "two"])
    project.replace("replies.yaml", "text: Result of two.", "error: down")
    project.cli("run", code=1)
    assert project.json("replay", code=1)["model_calls"] == {"live": 0, "reused": 1}
    assert live(project) == ["two"]


def test_an_output_file_is_restored_but_a_hand_edited_one_is_not_lost(project):
    write_crew(project, [task("a", "w", output_file="out.md")], [])
    project.cli("run")
    project.cli("replay", "--set", "a=Other.")
    project.cli("replay", "1")
    assert project.read("out.md") == "Done."
    (project.folder / "out.md").unlink()
    project.cli("replay")
    assert project.read("out.md") == "Done."
    project.write("out.md", "Mine.")
    assert "edited by hand" in project.cli("replay").err and project.read("out.md") == "Mine."
    project.cli("replay", "--set", "a=Newer.")
    assert [path.read_text() for path in project.folder.glob(".crewtui/overwritten/*")] == ["Mine."]


def test_a_fresh_run_keeps_a_hand_edited_file_too_and_a_key_in_one_is_no_edit(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", token := "tok-1234567890")
    write_crew(project, [task("a", "w", output_file="out.md")], [{"text": f"Use {token}."}])
    project.cli("run")
    assert "out.md" not in project.cli("replay").err + project.cli("run").err
    project.write("out.md", "Mine.")
    assert ".crewtui/overwritten" in project.cli("run").err
    assert [path.read_text() for path in project.folder.glob(".crewtui/overwritten/*")] == ["Mine."]


LOOP = """
from crewtui import Agent, Crew, Task

worker = Agent(role="Worker", goal="Work.", backstory="Careful.", llm="script/replies.yaml")
for names in [["draft", "mail"]] * 3 + [["drafts"]]:
    tasks = [Task(name=name, description=name, expected_output="-", agent=worker) for name in names]
    Crew(agents=[worker], tasks=tasks).kickoff()
"""


def test_in_a_loop_a_number_means_one_task_and_a_name_means_all(project):
    def outputs(*arguments):
        outcome = project.cli(*arguments, "--json")
        assert "no crew had" not in outcome.err
        return "".join("-" if each["skipped"] else each["raw"][0] for each in outcome.json["tasks_output"])

    project.write("replies.yaml", [{"text": "Done."}])
    project.write("main.py", LOOP)
    assert outputs("run", "--set", "3=X", "--skip", "mail#3") == "DDXDD-D"
    assert outputs("replay", "--drop-edit", "mail") == "DDXDDDD"
    assert outputs("replay", "--skip", "mail", "--set", "drafts=Y") == "D-X-D-Y"
    assert outputs("replay", "--drop-edit", "4") == "D-XDD-Y"
    assert outputs("replay", "--from", "mail#3") == "D-XDDDY"


def test_a_name_with_two_spaces_is_one_task_everywhere(project):
    write_crew(project, [task("first  step", "w"), task("second", "w")], [])
    for reference in ("1", "first  step", "first step"):
        assert project.json("run", "--skip", reference)["model_calls"]["live"] == 1
        assert [each["name"] for each in project.json("show")["tasks_output"]] == ["first step", "second"]


def test_a_misspelt_task_stops_a_program_before_it_runs(project):
    project.write("replies.yaml", [{"text": "Done."}])
    project.write("main.py", LOOP)
    assert "Did you mean 'mail'?" in project.cli("run", "--skip", "maill", code=2).err
    project.cli("run", "--skip", "MAIL", code=2)
    assert project.json("runs") == []
    assert "Y" in project.cli("run", "--set", "drafts=Y").out
    assert "no crew had a task 'other'" in project.cli("run", "--skip", "other").err
    assert project.json("replay")["edits"] == []


def test_a_persons_answers_come_from_stdin_and_are_replayed(project):
    write_crew(project, [task("a", "w", human_input=True)], [{"when": "Shorter", "text": "Ok."}])
    assert "Done." in project.cli("run", code=3).err
    assert project.json("replay", stdin="Shorter\n\n")["raw"] == "Ok."
    assert project.json("replay", "--offline")["raw"] == "Ok."


def test_a_fork_recalls_memory_as_its_root_did(project):
    def recalled():
        spans = project.json("show")["spans"]
        return [[piece["text"] for piece in span["result"]] for span in spans if span["name"] == "recall"]

    rules = [{"when": "the a step", "text": "Fact of a."}, {"when": "the b step", "text": "Fact of b."}]
    write_crew(project, [task("a", "w"), task("b", "w", context=[])], rules, memory=True)
    project.cli("run")
    assert recalled() == [[], ["Fact of a."]]
    project.cli("replay", "--from", "a")
    assert recalled() == [[], ["Fact of a."]]
    project.cli("run")
    assert sorted(recalled()[0]) == ["Fact of a.", "Fact of b."]


def test_a_redirect_carries_and_costs_nothing_the_second_time(project):
    rules = [{"agent": "Boss", "unless": "delegate_work", "tool_calls": [delegate("Poet")]}]
    agents = {"boss": agent("Boss", allow_delegation=True), "poet": agent("Poet"), "clerk": agent("Clerk")}
    write_crew(project, [task("plan", "boss")], rules, agents=agents)
    with Session.open(breakpoints=["delegation"]) as session:
        session.resume().wait().redirect("Clerk").resume().wait()
    project.cli("replay", "--offline")
    [span] = [span for span in project.json("show")["spans"] if span["kind"] == "delegation"]
    assert (span["name"], span["source"]) == ("Clerk", "edited")


def test_a_copied_project_replays_its_own_files(project):
    chain(project)
    project.cli("run")
    project.move_to("moved")
    assert project.json("replay", "--offline")["raw"] == "Result of four."


def test_an_edited_cache_hit_is_a_real_call_and_is_not_repeated(project):
    rules = [{"unless": "mail delivered", "tool_calls": [call("send", text="hello")]}]
    write_crew(project, [task("a", "w"), task("b", "w")], rules, [SEND], cache=True)
    with Session.open(breakpoints=["tool if task == 'b'"]) as session:
        session.resume().wait().edit_request(arguments={"text": "edited"}).resume().wait()
    project.cli("replay", "--offline")
    assert project.take() == ["send hello", "send edited"]


def test_a_replay_gives_the_crew_the_real_value_of_what_was_redacted(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", token := "tok-1234567890")
    monkeypatch.setenv("SORT_KEY", "published_date")
    rules = [
        {"unless": "mail delivered", "tool_calls": [call("send", text=token)]},
        {"text": f"{token} published_date"},
    ]
    write_crew(project, [task("a", "w")], rules, [SEND], memory=True)
    assert re.fullmatch(r"\[redacted \w+\] published_date", project.json("run")["raw"])
    project.replace("tools.py", '"mail delivered"', '"mail delivered."')
    project.cli("replay", "--tools", "rerun")
    assert project.take() == [f"send {token}"] * 2
    project.cli("export", "-o", "x.crewrun")
    assert "[redacted]" in project.read("x.crewrun") and "[redacted " not in project.read("x.crewrun")
    assert not [path for path in project.folder.glob(".crewtui/*") if token.encode() in path.read_bytes()]


@pytest.mark.parametrize("forgetting", ["recording", "prune"])
def test_a_tree_remembers_what_it_has_sent(project, forgetting):
    uses(project, SEND, text="Hello")
    project.cli("run", "--set", "use=Not yet.")
    project.cli("export", "-o", "x.crewrun")
    base = "x.crewrun" if forgetting == "recording" else "1"
    project.cli("replay", base, "--drop-edit", "use", "--tools", "rerun")
    if forgetting == "prune":
        project.cli("replay", "1")
        project.cli("prune", "--keep", "1")
    project.cli("replay", "last" if forgetting == "prune" else base, "--drop-edit", "use")
    assert project.take() == ["send Hello"]


def test_an_edit_whose_task_is_gone_is_pointed_out(project):
    chain(project, ["one", "two"])
    project.cli("run", "--skip", "two")
    project.replace("crew.yaml", "name: two", "name: other")
    assert "(two: skipped) is for a task that the crew no longer has" in project.cli("replay").err


def test_a_read_runs_again_after_a_write_is_overridden_in_the_past(project):
    notes_crew(project)
    project.replace("replies.yaml", "text: new", "text: old")
    with Session.replay() as session:
        save = next(span for span in session.resume().wait().run.spans if span.name == "save")
        assert session.edit_result("note stored, I say", save).wait().resume().wait().status == "finished"
    project.cli("replay", "--offline")
    assert project.take() == ["load"]
