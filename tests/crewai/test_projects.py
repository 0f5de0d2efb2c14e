"""Each kind of project on real CrewAI, and what the user is told when one can't run."""

import subprocess
import sys
import sysconfig
import time

import pytest

from crewtui import Session
from crewtui.debugger.forks import Changes
from crewtui.debugger.stepping import Step
from crewtui.launch.targets import find_target
from crewtui.runs.plan import Policy
from crewtui.store.run_lookup import project_journal

from ..support.project import agent, code, eventually, task
from ..support.server import Reply
from ..support.systems import PYTHON_IN_ENVIRONMENT
from .support import needs_crewai, obedient, outputs_of, spans_of

pytestmark = needs_crewai

TASKS = "src/support_triage/config/tasks.yaml"


def files_of(project):
    files = (path for path in project.folder.rglob("*") if path.is_file() and ".crewtui" not in path.parts)
    return {path.relative_to(project.folder).as_posix(): path.read_bytes() for path in files}


def line_at(project, where):
    return project.read(where[0]).splitlines()[where[1] - 1].strip()


def bare_environment(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / PYTHON_IN_ENVIRONMENT


def watched(**changes):
    """A session as the screen opens it: replies stream, a failed call pauses, and a spare process is kept."""
    session = Session(project_journal(), find_target(None), Policy(watched=True))
    return session.start(Changes(**changes), Step()).wait()


@pytest.mark.fresh_processes
def test_editing_one_task_of_a_crewbase_project_costs_that_task_and_what_it_changes(project, server):
    def answer(request):
        if "Look up the order" in request.text and not request.tool_results:
            return Reply(calls=[("look_up_order", {"order": "a-1042"})])
        return obedient(request)

    server.answer = answer
    project.copy_sample("support_triage")
    before = files_of(project)
    with watched(model="openai/gpt-4o-chosen", inputs={"ticket": "Where is A-1042?"}) as session:
        assert (session.status, session.run.title) == ("paused before find_facts", "SupportTriage")
        outline = session.run.crews[0].request
        assert [line_at(project, each["where"]) for each in outline["tasks"][1:3]] == ["decide_refund:", "write_reply:"]
        assert line_at(project, outline["agents"][0]["where"]) == "role: Support Investigator"

        assert session.resume().wait().status == "finished"
        assert "Where is A-1042?" in server.requests[0].text
        assert "Standing desk" in server.requests[1].tool_results[0]
        assert server.take() == ["gpt-4o-chosen"] * 5
        assert files_of(project).keys() - before.keys() == {"out/reply.md"}
        assert before.items() <= files_of(project).items()

        project.replace(TASKS, "Answer the customer", "Answer the customer warmly")
        assert session.changed_sources() == [project.folder / TASKS]
        assert session.reload().wait().status == "finished"
        assert ["warmly" in request.text for request in server.requests] == [True]
        assert [each.span.source for each in session.run.tasks] == ["reused", "reused", "live", "reused"]

    server.requests.clear()
    sampled = project.json("sample", "file_note", "-n", "1", "--model", "openai/gpt-4o-rival")
    assert server.take() == ["gpt-4o-rival"]
    assert sampled["samples"][0]["raw"].startswith("gpt-4o-rival says")


def test_a_json_crew_asks_for_its_inputs_and_replays(project, server):
    project.write("agents/poet.jsonc", '{"role": "Poet", "goal": "Rhyme.", "backstory": "Old.", "llm": "gpt-4o"}')
    project.write(
        "crew.jsonc",
        """
        {
          // One task is enough.
          "agents": ["poet"],
          "tasks": [
            {"name": "rhyme", "description": "Rhyme on {topic}.", "expected_output": "A line.", "agent": "poet"}
          ]
        }
        """,
    )
    with watched() as session:
        assert session.refusal["missing_inputs"] == ["topic"]
        assert session.reload({"topic": "tea"}).wait().status == "paused before rhyme"
        assert session.run.tasks[0].outline["where"] == ["crew.jsonc", 5]
        assert session.resume().wait().reload().wait().status == "finished"
        assert session.field("Poet", "goal").place == "agents/poet.jsonc:1"
        session.field_edits.write(session.field("rhyme", "description"), 'Rhyme on "{topic}".')
    assert r'"description": "Rhyme on \"{topic}\".", ' in project.read("crew.jsonc")
    assert ["Rhyme on tea." in request.text for request in server.requests] == [True]


def test_a_crew_file_runs_where_only_crewai_is_installed(project, server, tmp_path):
    python = bare_environment(tmp_path / "theirs")
    # A path in a .pth file brings its packages along, but not the .pth file that an editable crewtui is.
    next(python.parents[1].glob("lib/*/site-packages")).joinpath("crewai.pth").write_text(sysconfig.get_path("purelib"))
    project.write(
        "tools.py",
        '''
        from crewtui import tool

        @tool("add", effect="pure")
        def plus(a: int, b: int) -> int:
            """The sum."""
            return a + b

        def read(name: str) -> str:
            return name
        ''',
    )
    tools = [code("tools.plus"), code("tools.read", effect="reads")]
    work = task("sum", "clerk", description='CALL add {"a": 1, "b": 2} CALL read {"name": "x"}')
    llm = {"model": "openai/org/own", "base_url": server.url, "api_key": "key-in-code"}
    project.write("crew.yaml", {"agents": {"clerk": agent("Clerk", llm, tools=tools)}, "tasks": [work]})
    server.answer = obedient
    project.json("run", "--engine", "crewai", "--python", python, "--model", "gpt-4o")
    assert {(each.model, "key-in-code" in str(each.headers)) for each in server.requests} == {("gpt-4o", True)}
    run = project_journal().load(1)
    calls = [(span.name, span.result, span.info["effect"]) for span in run.spans if span.kind == "tool"]
    assert calls == [("add", "3", "pure"), ("read", "x", "reads")]
    assert line_at(project, run.tasks[0].outline["where"]) == "- name: sum"


def test_a_pause_streams_retries_and_uses_up_no_time_limit_under_akickoff(project, server, program):
    project.write(
        "main.py",
        """
        import asyncio
        from crewai import LLM
        from kit import agent, crew, price, task

        streaming = agent(llm=LLM(model="gpt-4o", stream=True, max_retries=0), max_execution_time=2)
        tasks = [
            task("left", 'CALL price {"item": "tea"}', agent=agent(tools=[price]), async_execution=True),
            task("right", async_execution=True),
            task("last", "SAY " + "slow words " * 8, agent=streaming, human_input=True),
        ]
        asyncio.run(crew(*tasks).akickoff())
        """,
    )
    with watched() as session:
        # Both tasks share one event loop, and only the one that is stepped may move.
        assert session.next().wait().status == "paused before right"
        assert (len(server.take()), project.take()) == (2, ["price tea"])
        session.next().wait().step_into().wait()
        time.sleep(2.2)

        server.answer = lambda request: Reply("try later", status=400)
        assert session.resume().wait().call_failed
        server.answer = lambda request: Reply(obedient(request).text, chunk_seconds=0.03)
        session.resume()
        assert "slow" in eventually(lambda: "".join(session.state.streams.values()))
        assert session.wait().question.span.request["shown"].startswith("slow words")
        assert session.answer("").wait().status == "finished"


def test_a_changed_tool_is_never_served_stale(project, server, program):
    project.write("shop/orders.py", """TEA = 'CALL price {"item": "tea"}'""")
    project.write(
        "shop/main.py",
        """
        from kit import agent, crew, price, task
        from .orders import TEA  # so it has to run as a module

        if __name__ == "__main__":
            crew(task("quote", TEA, agent=agent(tools=[price]))).kickoff()
        """,
    )
    project.write("crewtui.toml", '[tools]\nprice = "reads"\n')
    recorded = project.json("run", "shop/main.py")
    project.replace("kit.py", "(len(item), 50)", "(len(item), 99)")
    assert outputs_of(project.json("replay")) != outputs_of(recorded)
    assert "99" in spans_of(project.json("show"), "tool")[0]["result"]


def test_a_crew_inside_a_tool_and_a_result_that_no_recording_holds_are_never_served_stale(project, server, program):
    project.write("inner.yaml", "description: Count the tea.\n")
    project.write(
        "main.py",
        '''
        from decimal import Decimal
        import yaml
        from crewai.tools import tool
        from kit import agent, crew, log, task

        @tool("audit")
        def audit() -> str:
            """Runs a crew."""
            return crew(task("inner", **yaml.safe_load(open("inner.yaml")))).kickoff().raw

        @tool("total")
        def total():
            """Gives an object."""
            log("total")
            return Decimal("1.5")

        crew(task("outer", f"{total.run() * 2} CALL audit {{}}", agent=agent(tools=[audit]))).kickoff()
        ''',
    )
    project.write("crewtui.toml", '[tools]\naudit = "reads"\n')
    project.json("run")
    assert (len(server.take()), project.take()) == (3, ["total"])
    project.replace("inner.yaml", "tea", "jam")
    project.json("replay")
    assert ["Count the jam." in request.text for request in server.requests] == [True, False]
    assert "3.0 CALL" in server.requests[1].text
    assert project.take() == ["total"]


def test_an_error_shows_the_users_own_frames(project):
    project.write("shop.py", "def open_up():\n    raise KeyError('door')\n\ndef run():\n    open_up()\n")
    told = project.cli("run", "shop:run", code=2).err
    assert "open_up" in told and "KeyError" in told
    assert "adapters" not in told


@pytest.mark.parametrize(
    ("changes", "words"),
    [({}, "replies.yaml: can't be read"), ({"llm": "gpt-4o"}, "See task 'first'")],
)
def test_a_crew_file_that_crewai_cannot_run_is_refused_in_plain_words(project, changes, words):
    project.write("checks.py", "def always(output):\n    return True\n")
    tasks = [task("first", "clerk", type="conditional", condition=code("checks.always")), task("second", "clerk")]
    project.write("crew.yaml", {"agents": {"clerk": agent("Clerk", **changes)}, "tasks": tasks})
    told = project.cli("run", "--engine", "crewai", code=2).err
    assert words in told and "Traceback" not in told


def test_an_environment_without_crewai_is_told_what_to_run(project):
    python = bare_environment(project.folder / ".venv")
    project.write("main.py", "import crewai\n")
    assert f"{python} -m pip install crewai" in project.cli("run", code=2).err
    project.write("pyproject.toml", "")
    assert "crewai install" in project.cli("run", code=2).err
