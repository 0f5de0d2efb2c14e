"""`crewtui check`. Reading a project's files starts no process; loading its crew starts one."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crewtui.debugger.diagnosis import diagnosed, problems_in_files
from crewtui.launch.targets import find_target

from .support.project import agent, code, task

AGENTS = "poet:\n  role: Senior Poet\n  goal: Rhyme.\n  backstory: Brief.\n"
TASKS = "line:\n  description: A line.\n  expected_output: A line.\n  agent: poet\n"
CLASS = """\
from crewai.project import CrewBase, agent, crew, task
@CrewBase
class Poem:
    @agent
    def poet(self): return Agent(config=self.agents_config["poet"])
    @task
    def line(self): return Task(config=self.tasks_config["line"])
"""
POEM = {
    "main.py": "from poem import (\n    crew,\n)\n",
    "poem/crew.py": CLASS,
    "poem/config/agents.yaml": AGENTS,
    "poem/config/tasks.yaml": TASKS,
}
JSONC = {
    "crew.jsonc": '{\n  // the crew\n  "agents": ["poet"],\n  "tasks": [\n'
    '    {"name": "t", "description": "http://x /* y", "expected_output": "\\ud83d\\ude00",\n'
    '\t"agent": "poet"},\n  ],\n}',
    "agents/poet.jsonc": '/* one\n two */ {"role": "Poet",\n"goal": "Rhyme.", "backstory": "Brief."}',
}


def write(project, files):
    for name, text in files.items():
        project.write(name, text)


def read():
    return [str(problem) for problem in problems_in_files(find_target(None))]


@pytest.mark.parametrize(
    ("files", "name", "old", "new", "expected"),
    [
        (POEM, "poem/config/agents.yaml", "  role", "- role", "poem/config/agents.yaml:1: agent 'poet' must be a map"),
        (POEM, "poem/config/agents.yaml", "Rhyme.", "Note: this", "poem/config/agents.yaml:3: not valid YAML"),
        (POEM, "poem/config/agents.yaml", "Brief.", "Brief.\n  model: x", "agents.yaml:5: warning: agent 'poet': Crew"),
        (POEM, "poem/config/agents.yaml", "Brief.", "Brief.\n  goal: x", "agents.yaml:5: warning: `goal` is given twi"),
        (POEM, "poem/config/agents.yaml", "Brief.", "Brief.\n  tools: [web]", "5: agent 'poet': `tools` names 'web'"),
        (POEM, "poem/config/tasks.yaml", "  ", "\t", "poem/config/tasks.yaml:2: not valid YAML"),
        (POEM, "poem/config/tasks.yaml", "agent: poet", "agent: Senior Poet", "@agent method. Did you mean 'poet'?"),
        (POEM, "poem/config/tasks.yaml", "poet", "poet\n  context: line", "tasks.yaml:5: task 'line': `context` must"),
        (POEM, "poem/crew.py", '["line"]', '["lien"]', "poem/crew.py:7: poem/config/tasks.yaml has no entry 'lien'"),
        (POEM, "poem/crew.py", "Poem:", "Poem:\n    tasks_config = 'x.yaml'", "crew.py:4: Poem reads its tasks from"),
        (JSONC, "crew.jsonc", '"agent": "poet"', '"agent": "peot"', "crew.jsonc:6: `agent` 'peot' is not in `agents`"),
        (JSONC, "crew.jsonc", '["poet"]', '["poet", "ghost"]', "crew.jsonc:3: each agent is the name of a file"),
        (JSONC, "crew.jsonc", '"poet"}', '"poet", "context": ["t"]}', "crew.jsonc:6: `context` names no earlier task"),
        (JSONC, "agents/poet.jsonc", '"goal"', "goal", "agents/poet.jsonc:3: not valid JSON"),
        (JSONC, "agents/poet.jsonc", '"goal"', '"gaol"', "agents/poet.jsonc:2: this agent has no `goal`"),
        (POEM | {".env": "A=1\n\nB=2\n"}, ".env", "B=2", "B: 2", ".env:3: warning: this line is not NAME=VALUE"),
        (POEM | {".env": "A=1\n\nB=2\n"}, ".env", "B=2", "B=\0", ".env:3: a variable can't hold a NUL"),
    ],
)
def test_a_fault_in_a_projects_files_is_named_with_its_line(project, files, name, old, new, expected):
    write(project, files)
    assert read() == []
    project.replace(name, old, new)
    [problem] = read()
    assert expected in problem


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("class Poem:", "class Poem:\n    tasks_config: str = 'jobs.yml'"),
        ("class Poem:", "class Poem:\n    tasks_config = os.environ['TASKS']"),
        ("class Poem:", "class Poem(Base):"),
    ],
    ids=["named", "computed", "inherited"],
)
def test_a_class_may_keep_its_tasks_elsewhere(project, old, new):
    write(project, POEM)
    (project.folder / "poem/config/tasks.yaml").rename("poem/jobs.yml")
    project.replace("poem/crew.py", old, new)
    assert read() == []


KEYS = st.sampled_from(["poet", "line", "agents", "tasks", "agent", "context", "tools", "role", "name", "settings"])
VALUES = st.recursive(
    st.none() | st.booleans() | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@settings(max_examples=100, suppress_health_check=list(HealthCheck))
@given(VALUES, VALUES)
def test_any_values_in_a_projects_files_give_problems_and_no_crash(project, agents, tasks):
    write(project, POEM | {"poem/config/agents.yaml": json.dumps(agents), "poem/config/tasks.yaml": json.dumps(tasks)})
    project.write("crew.jsonc", json.dumps({"agents": ["poet", agents], "tasks": [tasks]}))
    project.write("agents/poet.json", json.dumps(agents))
    for name in ("main.py", "crew.jsonc", "poem/config/tasks.yaml"):
        assert all(problem.file and problem.line for problem in problems_in_files(find_target(name)))


def test_a_failed_load_is_explained_by_what_bears_on_it(project):
    write(project, POEM | {"poem/config/agents.yaml": "poet:\n  role: Poet\n  goal: Rhyme.\n  colour: red\n"})

    def explained(message, kind="Error"):
        return diagnosed(find_target(None), {"type": kind, "message": message})["message"].splitlines()

    assert explained("out of paper") == ["out of paper"]
    assert explained("No module named 'x'", "ModuleNotFoundError")[1].endswith("with --python.")
    [_, missing] = explained("backstory: Field required")
    assert "agents.yaml:1: warning: agent 'poet': `backstory` is missing" in missing
    project.replace("poem/config/tasks.yaml", "agent: poet", "agent: peot")
    assert explained("'peot'")[1].startswith("poem/config/tasks.yaml:4:")


def test_a_crew_file_has_all_its_problems_listed_and_its_endpoints_named(project, monkeypatch):
    project.write(".env", "ANTHROPIC_API_KEY=sk-ant-0123456789\nMY_KEY=0123456789abc")
    project.write("replies.yaml", "- txet: hello")
    project.write("words.yaml", "slices: {tsak: x}")
    agents = {
        "a": agent("Scout", "anthropic/claude-sonnet-4-5"),
        "b": agent("Clerk", {"model": "openai/x", "base_url": "http://me:pw@127.0.0.1:1/v1", "api_key": "inline-key"}),
        "c": agent("Poet", "groq/x"),
        "d": agent("Stub"),
    }
    crew = {"process": "Sequential", "agents": agents, "tasks": [task("t", "Scout", description="{topic}")]}
    project.write("crew.yaml", crew | {"prompt_file": "words.yaml"})
    found = [(each["file"], each["warning"]) for each in project.json("check", code=2)["problems"]]
    assert found == [("crew.yaml", True), ("crew.yaml", True), ("replies.yaml", False), ("words.yaml", False)]

    project.write("replies.yaml", "- text: no")
    project.write("crew.yaml", crew | {"memory": True, "embedder": "openai/text-embedding-3-small"})
    outcome = project.cli("check")
    assert (
        "Scout\n  anthropic/claude-sonnet-4-5 at https://api.anthropic.com (the default), key from ANTHROPIC_API_KEY"
        in outcome.out
    )
    assert "openai/x at http://127.0.0.1:1/v1 (set in the project), key set in the project" in outcome.out
    assert "no key: set GROQ_API_KEY" in outcome.out and "Stub\n  script/replies.yaml\n" in outcome.out
    assert "text-embedding-3-small at http://127.0.0.1:9/v1 (from OPENAI_BASE_URL), no key" in outcome.out
    assert not (project.folder / ".crewtui").exists()


PROGRAM = """
import os, pathlib
from crewtui import Agent, Crew, Task

pathlib.Path("notes.txt").write_text("overwritten")
count, key = int(input("How many? ")), os.environ["SHOP_API_KEY"]
while input("Level? (low/high) ") not in ("low", "high"): pass
agent = Agent(role="Clerk", goal="Help.", backstory="Careful.", llm={"model": "openai/x", "api_key": key})
Crew(agents=[agent], tasks=[Task(description="About {topic}.", expected_output="A line.", agent=agent)]).kickoff()
"""


def test_a_program_is_loaded_with_stand_ins_and_changes_nothing(project, server):
    project.write("notes.txt", "mine")
    project.write("main.py", PROGRAM)
    checked = project.json("check")
    assert checked["loaded"] and [(use["user"], use["key_from"]) for use in checked["endpoints"]] == [("Clerk", None)]
    assert [(each["line"], each["message"][:16]) for each in checked["problems"]] == [
        (None, "the crew uses {t"),
        (5, "SHOP_API_KEY is "),
    ]
    assert project.read("notes.txt") == "mine" and not server.requests


def test_a_program_that_fails_to_load_fails_the_check(project):
    project.write("main.py", "import crewtui\nimport parts\n")
    project.write("parts.py", "x = 1\ny = undefined\n")
    [problem] = project.json("check", code=2)["problems"]
    assert (problem["file"], problem["line"]) == ("parts.py", 2) and "NameError" in problem["message"]


def test_code_that_a_crew_file_names_sends_nothing(project, server):
    sending = f"import urllib.request\nurllib.request.urlopen('{server.url}/mail', b'hello')\ndef look(): 'Look.'\n"
    project.write("tools.py", sending)
    project.write("crew.yaml", {"agents": {"a": agent("A", tools=[code("tools.look")])}, "tasks": [task("t", "a")]})
    checked = project.json("check")
    assert not checked["loaded"] and "/mail" in checked["problems"][0]["message"] and not server.requests
