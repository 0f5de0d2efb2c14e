import re
import subprocess
import sys

import pytest

from crewtui import Session, __version__
from crewtui.debugger.session import Changes, Pace
from crewtui.launch.targets import find_target
from crewtui.runs.plan import Policy
from crewtui.store.run_lookup import project_journal

from .support.crews import chain, write_crew
from .support.project import ROOT, agent, code, task
from .support.server import Reply


def test_help_and_version(project):
    assert project.cli("--version").out == f"crewtui {__version__}\n"
    listed = re.findall(r"^    (\w+) ", project.cli("--help").out, re.MULTILINE)
    described = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert listed[:4] == ["open", "demo", "run", "replay"] and len(listed) == 20
    assert [name for name in listed if not re.search(rf"^\| (`[^|]*`, )?`{name}\b", described, re.MULTILINE)] == []


def test_the_result_goes_to_stdout_and_progress_to_stderr(project):
    chain(project, ["one", "two"], task_callback=code("loud.shout"))
    project.write(
        "loud.py", "import os\ndef shout(output):\n    print('from print')\n    os.system('echo from a process')"
    )
    outcome = project.cli("run")
    assert outcome.out == "Result of two.\n"
    assert all(text in outcome.err for text in ("✓ one", "from print", "from a process", "run 1 finished"))
    assert project.json("run")["tasks_output"][0] == {
        "name": "one",
        "agent": "Worker",
        "raw": "Result of one.",
        "json_dict": None,
        "skipped": False,
    }
    assert "✓ model script/replies.yaml" in project.cli("show").out and "2  finished" in project.cli("runs").out


def test_init_writes_a_crew_that_runs_and_overwrites_nothing(project):
    project.cli("init", "starter")
    assert "Version 2.4" in project.cli("run", "starter").out
    assert "Nothing was written" in project.cli("init", "starter", code=2).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "nowhere.yaml"], "no such file"),
        (["run", "-i", "novalue"], "NAME=VALUE"),
        (["run", "--inputs", "tools.py"], "tools.py:"),
        (["run", "--python", "nowhere"], "no such interpreter"),
        (["run", "--model", "script/gone.yaml"], "gone.yaml: can't be read"),
        (["show"], "no runs here yet"),
        (["show", "7"], "no run 7"),
        (["show", "crew.yaml"], "crew.yaml:1: not a whole recording"),
        (["export", "-o", "x.txt"], ".crewrun"),
        (["open", "-b", "tsak"], "Did you mean 'task'"),
        (["open"], "needs a terminal"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(project, arguments, cause):
    chain(project)
    outcome = project.cli(*arguments, code=2)
    assert cause in outcome.err and outcome.out == "" and project.json("runs") == []


@pytest.mark.parametrize("command", ["run", "open", "check"])
def test_a_bad_crew_file_exits_2_with_file_line_and_cause(project, command):
    project.write("crew.yaml", "agents: {}\ntasks: []\ncolour: red")
    outcome = project.cli(command, code=2)
    assert "crew.yaml:3: unknown key `colour`" in outcome.out + outcome.err


def test_inputs_come_from_the_crew_a_file_and_the_command_line(project):
    write_crew(project, [task("a", "w", description="{x} {y} {z}")], [], inputs={"x": 1, "y": 1})
    assert "-i z=VALUE" in project.cli("run", code=2).err
    project.write("in.yaml", "y: NO\nz: 2")
    project.cli("run", "--inputs", "in.yaml", "-i", "z=a=b")
    project.cli("replay", "--offline")
    assert project.json("show")["spans"][1]["request"]["description"] == "1 NO a=b"


SCRIPT = """
import sys
from crewtui import Agent, Crew, Task

agent = Agent(role="Worker", goal="Help.", backstory="Careful.", llm="script/replies.yaml")
crew = Crew(agents=[agent], tasks=[Task(description="About {topic}.", expected_output="A line.", agent=agent)])
for topic in [*sys.argv[1:], input("Topic? ")]:
    crew.copy().kickoff(inputs={"topic": topic})
"""


def test_a_script_with_several_crews_arguments_and_input(project):
    write_crew(project, [], [{"when": word, "text": word.upper()} for word in ("otters", "voles")])
    project.write("main.py", SCRIPT)
    outcome = project.cli("run", "main.py", "--json", "--", "otters", stdin="voles\n")
    assert [each["raw"] for each in outcome.json["tasks_output"]] == ["OTTERS", "VOLES"]
    with Session.replay() as session:
        assert [session.status, session.next().wait().status] == ["paused before Worker 1"] * 2
        assert [each.label for each in session.run.tasks] == ["Worker 1", "Worker 1#2"]
        assert session.run.tasks[0].outline["where"] == ["main.py", 5]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("agent=agent)", "agnet=agent)", "main.py:5: Task: unknown key `agnet`"),
        ("import sys", "import sys; 1 / 0", "main.py:1 in <module>"),
        ("for topic", "sys.exit()\nfor topic", "without running a crew"),
    ],
)
def test_a_broken_script_shows_the_users_own_line(project, old, new, cause):
    project.write("main.py", SCRIPT.replace(old, new))
    errors = project.cli("run", "main.py", code=2).err
    assert cause in errors and "crewtui/" not in errors


def test_model_text_is_inert_in_every_command(project, server):
    hostile = "\x1b[2J\x9b1m [/bold] \ud83d 漢字 " + "x" * 5_000_000
    replies = iter([Reply(status=503, text="busy \x1b[2J"), hostile])
    server.answer = lambda request: next(replies)
    project.write("crew.yaml", {"agents": {"w": agent("Worker", "openai/m")}, "tasks": [task("a", "w")]})
    outcomes = [project.cli("run"), project.cli("replay", "--set", "a=x"), project.cli("show", 1)]
    outcomes += [project.cli("diff", 1, 2, code=1), project.cli("why", "漢字", 1)]
    assert "attempt 1 failed" in outcomes[0].err
    for outcome in outcomes:
        assert not re.search("[\x1b\x9b\ud83d]", outcome.out + outcome.err)
    assert all("␛[2J\ufffd1m [/bold] \ufffd 漢字" in outcomes[index].out for index in (0, 2, 3, 4))
    assert project.json("show", 1)["raw"] == hostile


def test_a_watched_run_streams_and_takes_a_cut_off_reply_for_an_error(project, server):
    replies = iter(
        [Reply("half an ans", cut_off=True), Reply(calls=[("send", {"text": "a"})]), "<think>hm</think>Whole."]
    )
    server.answer = lambda request: next(replies)
    write_crew(project, [task("a", "w")], [], agents={"w": agent("Worker", "openai/m", tools=[code("tools.send")])})
    with Session(project_journal(), find_target(None), Policy(watched=True)) as session:
        run = session.start(Changes(), Pace()).wait().run
        assert run.spans[0].result["raw"] == "Whole."
        assert re.search("cut off mid-stream|ended before a finish_reason", run.spans[2].info["notes"][0])
    assert all(request.body["stream"] for request in server.requests) and project.take() == ["send a"]
    assert project.json("replay", "--offline")["token_usage"]["total_tokens"] == 240


def test_max_cost_stops_a_run_resumably(project, server):
    project.write(
        "crew.yaml", {"agents": {"w": agent("Worker", "openai/gpt-4o")}, "tasks": [task(name, "w") for name in "abc"]}
    )
    assert project.json("run", "--max-cost", "0.0005", code=3)["model_calls"]["live"] == 2
    assert project.json("replay")["model_calls"] == {"live": 1, "reused": 2}
    assert not any(request.body.get("stream") for request in server.requests)


@pytest.mark.parametrize(
    ("program", "absent"),
    [
        ("import crewtui", ["pydantic", "textual", "yaml"]),
        ("import crewtui.cli.screen, crewtui.tui.app", ["litellm", "crewai", "pydantic"]),
        ("import crewtui.cli.reports", ["crewtui.debugger.session", "crewtui.launch.child", "crewtui.analysis.why"]),
        ("import crewtui.cli.running", ["textual", "rich", "pydantic"]),
        ("import crewtui; crewtui.Crew.from_file('crew.yaml').kickoff()", ["litellm", "apsw", "sqlite3", "textual"]),
    ],
)
def test_a_fresh_process_loads_only_what_it_needs(project, program, absent):
    chain(project)
    loaded = subprocess.run(
        [sys.executable, "-c", f"{program}\nimport sys; print(*sys.modules)"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "crewtui" in loaded.stdout.split() and not set(absent) & set(loaded.stdout.split())
