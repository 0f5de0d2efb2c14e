"""A field is found in the file that it came from, and written back there."""

import os
import stat
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest

from crewtui import DebuggerError, Session
from crewtui.debugger.field_edits import FieldEdits
from crewtui.debugger.workspace import Workspace

from .support.project import agent, task

YAML = """\
# The shop's crew
inputs: {item: tea}
agents:
  clerk: &usual
    role: Clerk
    goal: &goal Sell {item}.
    backstory: Careful.
    llm: script/replies.yaml
  buyer:
    <<: *usual
    role: Buyer
    goal: *goal
tasks:
  - name: quote
    description: >  # keep it short
      Quote a price
      for {item}.
    expected_output: A line.
    agent: clerk
  - name: order
    description: Order {item} with the key sk-proj-a1B2c3D4e5F6g7H8i9J0k1L2m3N4.
    Expected Output: A line.
    agent: buyer
"""

PYTHON = '''
from textwrap import dedent

from crewtui import Agent, Crew, Task
from texts import CAREFUL, GOAL

city = "York"
clerk = Agent(role="Clerk", goal=GOAL, backstory=CAREFUL, llm="script/replies.yaml")
buyer = Agent(role="Buy" + "er", goal="Buy {}.".format(city), backstory=CAREFUL, llm="script/replies.yaml")
tasks = [
    Task(name=name, description=f"Do the {name} step in {city}, as {{json}}.", expected_output="A line.", agent=clerk)
    for name in ("one", "two")
]
last = Task(
    description=dedent("""\\
        Sum it up
          for {item}.
    """),
    expected_output="A line.",
    agent=buyer,
    name="last",
)
Crew(agents=[clerk, buyer], tasks=[*tasks, last]).kickoff(inputs={"item": ["tea", 2], "json": "JSON"})
'''


@pytest.fixture
def shop(project):
    project.write("replies.yaml", [{"text": "Done."}])
    (project.folder / "crew.yaml").write_bytes(YAML.replace("\n", "\r\n").encode())
    return project


def test_an_edit_is_written_reloaded_and_undone(shop):
    real = shop.folder / "real.yaml"
    (shop.folder / "crew.yaml").rename(real)
    (shop.folder / "crew.yaml").symlink_to("real.yaml")
    real.chmod(0o640)
    before = real.read_bytes()
    with Session.open("crew.yaml") as session:
        field = session.field("quote", "description")
        assert (field.text, field.place.partition(":")[2], field.inputs) == (
            "Quote a price for {item}.",
            "15",
            ("item",),
        )

        session.edit_field(field, "Quote a fair price for {item}.").wait()

        assert real.read_bytes() == before.replace(b"a price", b"a fair price")
        assert (shop.folder / "crew.yaml").is_symlink()
        assert os.name == "nt" or stat.S_IMODE(real.stat().st_mode) == 0o640
        assert session.stop.span.request["description"].strip() == "Quote a fair price for tea."
        session.undo_field_edit().wait()
        assert real.read_bytes() == before and "fair" not in session.stop.span.request["description"]
        with pytest.raises(DebuggerError, match="nothing to undo"):
            session.undo_field_edit()


def test_a_file_that_has_changed_is_left_as_it_is(shop):
    with Session.open("crew.yaml") as session:
        session.edit_field(session.field("Clerk", "role"), "Seller").wait()
        field = session.field("quote", "expected_output")
        shop.replace("crew.yaml", "Quote a price", "Name a price")
        saved = shop.read("crew.yaml")
        for act in (lambda: session.edit_field(field, "A word."), session.undo_field_edit):
            with pytest.raises(DebuggerError, match=r"crew\.yaml has changed meanwhile"):
                act()
        assert "another text now" in session.field("quote", "description").obstacle
        assert shop.read("crew.yaml") == saved and not list(shop.folder.glob(".crew.yaml*"))


def test_shared_and_secret_texts(shop):
    with Session.open("crew.yaml") as session:
        assert "an anchor shares it" in session.field("Clerk", "goal").obstacle
        with pytest.raises(DebuggerError, match="an anchor shares it"):
            session.edit_field(session.field("Buyer", "backstory"), "Bold.")
        assert session.field("order", "expected_output").place == "crew.yaml:22"  # not the other task's same text

        secret = session.field("order", "description")
        assert secret.text == "Order {item} with the key [redacted #1]." and "sk-proj" not in repr(secret)
        for typed in (session.run.tasks[1].outline["description"], "Use [redacted].", "Use [redacted #2].", " \n"):
            with pytest.raises(DebuggerError, match=r"hidden secret|can't be empty"):
                session.edit_field(secret, typed)
        session.edit_field(secret, secret.text.replace("Order", "Buy")).wait()
        session.edit_field(session.field("Buyer", "goal"), "Buy: cheap.").wait()
    wanted = YAML.replace("Order {item}", "Buy {item}").replace("*goal", '"Buy: cheap."')
    assert shop.read("crew.yaml") == wanted


def test_python_literals(shop):
    shop.write("main.py", PYTHON)
    shop.write("texts.py", 'GOAL = "Sell it."\nCAREFUL = "Careful."\n')
    with Session.open("main.py") as session:
        assert all("works it out" in session.field("Buyer", key).obstacle for key in ("role", "goal"))
        assert "uses CAREFUL too" in session.field("Clerk", "backstory").obstacle
        assert session.field("last", "expected_output").place == "main.py:18"
        assert session.field("last", "description").text == "Sum it up\n  for {item}."

        looped = session.field("two", "description")
        assert (looped.text, looped.shared_with) == ("Do the {name} step in {city}, as {{json}}.", ("one",))
        with pytest.raises(DebuggerError, match="read as code"):
            session.edit_field(looped, "Do {__import__('os').getcwd()}.")
        session.edit_field(looped, "In {city}, do the {name} step.").wait()
        assert session.run.tasks[0].outline["description"] == "In York, do the one step."

        # The same size within the same second, which Python's compiled copy would hide.
        session.edit_field(session.field("Clerk", "goal"), "Sell up.").wait()
        assert session.run.crews[0].request["agents"][0]["goal"] == "Sell up."
        session.undo_field_edit().wait()
        assert session.run.crews[0].request["agents"][0]["goal"] == "Sell it."


def test_what_is_not_in_the_project_is_refused(shop):
    crew = {"process": "hierarchical", "manager_llm": "script/replies.yaml", "agents": {"a": agent("Alpha")}}
    shop.write("crew.yaml", crew | {"tasks": [task("one")]})
    shop.cli("run")
    shop.cli("export", "-o", "x.crewrun")
    with Session.open("crew.yaml") as session:
        assert "not written" in session.field("Crew Manager", "goal").obstacle
        for owner, key, cause in [("Nobody", "goal", "Its agents are"), ("one", "llm", "a field is one of")]:
            with pytest.raises(DebuggerError, match=cause):
                session.field(owner, key)
        session.view(Workspace().find_run("x.crewrun"))
        session.edit_field(session.field("one", "description"), "Do it now.").wait()
        assert session.run.tasks[0].outline["description"] == "Do it now."

        session.undo_field_edit().wait()
        (inner := shop.folder / "inner").mkdir()
        recording = Workspace().find_run("x.crewrun")
        recording.plan = replace(recording.plan, target=replace(recording.plan.target, folder=str(shop.folder)))
        with chdir(inner):
            assert "outside this directory" in session.field_edits.find(recording, "one", "description").obstacle


def test_each_text_of_the_sample_flow_is_found(solar):
    run, edits = Workspace().find_run("1"), FieldEdits(str)
    subjects = [*run.tasks, "Proposal Writer", "Claims Checker", "Grid Engineer"]
    files = {
        (each.owner, Path(each.place).name.partition(":")[0], each.obstacle)
        for subject in subjects
        for each in edits.fields(run, subject)
    }
    assert files == {
        *((name, "tasks.yaml", "") for name in ("research", "size_system")),
        *((role, "agents.yaml", "") for role in ("Site Researcher", "Energy Analyst")),
        *((name, "proposal.py", "") for name in ("proposal", "Bid Manager", "Proposal Writer", "Claims Checker")),
        ("Grid Engineer", "main.py", ""),
    }
