import itertools
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crewtui import Crew, CrewError
from crewtui.definition.crewai_keys import LACKING
from crewtui.definition.inputs import read_inputs
from crewtui.replay.declarations import Declarations

from .support.project import ROOT, agent, code, task

WORKER = {"w": agent("Worker")}
MANAGED = {"process": "hierarchical", "manager_agent": "boss"}
CONDITIONAL = {"type": "conditional", "condition": code("hooks.yes")}
ASYNC = {"async_execution": True}
HOOKS = "from pydantic import BaseModel\nclass Report(BaseModel):\n    n: int\ndef yes(output): return True"

CLEAN = """\
inputs:
  topic: café
agents:
  w:
    role: Worker
    goal: Work on {topic}.
    backstory: Careful.
tasks:
  - name: one
    description: First.
    expected_output: A line.
    agent: w
"""


def crew(*tasks, agents=WORKER, **keys):
    return {**keys, "agents": agents, "tasks": list(tasks or [task("one", "w")])}


def refusal(project, content):
    project.write("hooks.py", HOOKS)
    path = project.write("crew.yaml", content)
    with pytest.raises(CrewError) as raised:
        Crew.from_file(path)
    return raised.value.problems


REFUSED = {
    "no manager": (crew(process="hierarchical"), "process:", "needs `manager_llm` or `manager_agent`"),
    "unknown manager": (crew(**MANAGED), "manager_agent:", "'boss' is not a key of `agents`"),
    "manager alone": (crew(task("one"), agents={"boss": agent("Boss")}, **MANAGED), "agents:", "besides its manager"),
    "manager with tools": (
        crew(agents=WORKER | {"boss": agent("Boss", tools=[code("hooks.yes")])}, **MANAGED),
        "manager_agent:",
        "may not have `tools`",
    ),
    "unknown process": (crew(process="random"), "process:", "'sequential' or 'hierarchical'"),
    "unknown key": (crew(task("one", "w", markdwon=True)), "markdwon:", "Did you mean 'markdown'?"),
    "no agent": (crew(task("one")), "name: one", "has no `agent`"),
    "misspelt agent": (crew(task("one", "ww")), "agent: ww", "Did you mean 'w'?"),
    "shared role": (
        crew(task("one", "Worker"), agents=WORKER | {"v": agent("worker")} | {"u": agent("Worker")}),
        "agent: Worker",
        "Name one of: w, u",
    ),
    "two spellings of a key": (CLEAN + "    Agent: w\n", "Agent: w", "given twice"),
    "two documents": (f"{CLEAN}---\nname: more\n", "name: more", "second YAML document"),
    "two trailing async": (crew(task("a", "w", **ASYNC), task("b", "w", **ASYNC)), "async_execution", "At most one"),
    "first conditional": (crew(task("a", "w", **CONDITIONAL)), "name: a", "first task"),
    "async conditional": (crew(task("a", "w"), task("b", "w", **CONDITIONAL, **ASYNC)), "async_exec", "can't be async"),
    "no condition": (crew(task("a", "w"), task("b", "w", type="conditional")), "name: b", "`condition` is missing"),
    "condition alone": (crew(task("a", "w", condition=code("hooks.yes"))), "condition:", "type: conditional"),
    "later context": (crew(task("a", "w", context=["b"]), task("b", "w")), "context:", "doesn't come before"),
    "unknown context": (crew(task("a", "w", context=["ghost"])), "context:", "no task 'ghost'"),
    "context in one async run": (
        crew(task("a", "w", **ASYNC), task("b", "w", context=["a"], **ASYNC), task("c", "w")),
        "context:",
        "at the same time",
    ),
    "same name": (crew(task("a", "w"), task("a", "w")), "name: a", "two tasks are named"),
    "two output types": (
        crew(task("a", "w", output_json=code("hooks.Report"), output_pydantic=code("hooks.Report"))),
        "output_pydantic:",
        "Keep one",
    ),
    "file outside": (crew(task("a", "w", output_file="../x")), "output_file:", "outside the crew's folder"),
    "code outside": (crew(task("a", "w", callback=code("os.system"))), "callback:", "no os.py in the crew's folder"),
    "misspelt code": (crew(task("a", "w", callback=code("hooks.yse"))), "callback:", "hooks has no 'yse'"),
    "bad effect": (crew(task("a", "w", tools=[code("hooks.yes", effect="x")])), "tools:", "pure, reads or writes"),
    "CrewAI's tool": (crew(task("a", "w", tools=["SerperDevTool"])), "SerperDevTool", "--engine crewai"),
    "planning": (crew(planning=True), "planning:", "--engine crewai"),
    "mcps": (crew(agents={"w": agent("Worker", mcps=["x"])}), "mcps:", "--engine crewai"),
    "no tasks": ({"agents": WORKER, "tasks": []}, "tasks:", "at least one task"),
    "braces": (CLEAN.replace("First.", "{a: 1}"), "description:", "Put quotes around it"),
    "colon in text": (CLEAN.replace("First.", "Note: this"), "description:", "has a colon in it"),
    "tab": (CLEAN.replace("    backstory", "\tbackstory"), "backstory:", "spaces, not tabs"),
    "repeated key": (CLEAN + "    agent: w\n", "agent: w", "given twice"),
    "not a crew": ("- just\n- a list\n", "just", "not a crew"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_file_the_line_and_the_cause(project, case):
    content, on_line, cause = REFUSED[case]
    [problem] = refusal(project, content)
    assert problem.file == "crew.yaml" and cause in problem.message
    assert on_line in project.read("crew.yaml").splitlines()[problem.line - 1]


def test_one_pass_reports_every_problem(project):
    broken = crew(task("a", "ghost", colour="red"), task("b", "w", context=["c"]), agents={"w": {"role": "Worker"}})
    assert len(refusal(project, broken)) == 5


def test_broken_code_is_reported_with_its_own_line(project):
    project.write("tools.py", "x = 1\ny = undefined\n")
    [problem] = refusal(project, crew(task("a", "w", tools=[code("tools.x")])))
    assert "tools.py:2" in problem.message and "NameError" in problem.message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"agents: " + b"[" * 200, "nested past the limit"),
        (
            b"a: &a [x]\n" + b"".join(b"%c: &%c [%s]\n" % (n, n, b"*%c," % (n - 1) * 9) for n in range(98, 108)),
            "expands",
        ),
        (b"#" * 11_000_000, "10 MB"),
        (CLEAN.encode("cp1252"), "crew.yaml:2: .* UTF-8"),
    ],
    ids=["deep", "aliases", "large", "latin"],
)
def test_unreasonable_files_are_refused(project, content, cause):
    (project.folder / "crew.yaml").write_bytes(content)
    with pytest.raises(CrewError, match=cause):
        Crew.from_file("crew.yaml")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n{CLEAN}planning: false\nmemory:\n".encode(),
        CLEAN.replace("  w:\n", "  - name: w\n").encode(),
        CLEAN.replace("  w:\n", "- w:\n").encode(),
        CLEAN.replace("  - name: one", "  one:").encode(),
        CLEAN.replace("    backstory: Careful.", "    settings: {backstory: Careful.}").encode(),
        f"{CLEAN}---\n".encode(),
        f"```yaml\n{CLEAN}```\n".encode(),
        CLEAN.replace("goal: ", "goal:\xa0").encode(),
        CLEAN.replace("  ", "\xa0\xa0").encode(),
        CLEAN.replace("  ", "\t").encode(),
        CLEAN.replace("    goal", "\tgoal").encode(),
        CLEAN.replace("    role", "\trole").encode(),
        f"process: Sequential\n{CLEAN}".encode(),
        f"process: Process.sequential\n{CLEAN}".encode(),
        CLEAN.replace("agent: w", "agent: worker").encode(),
        CLEAN.replace("agent: w", "agent: W").encode(),
        CLEAN.replace("  w:\n    role", "  - role").replace("agent: w", "agent: Worker").encode(),
        CLEAN.replace("  w:", "  no:").replace("agent: w", "agent: no").encode(),
        CLEAN.replace("expected_output", "Expected output").replace("tasks", "Tasks").encode(),
        CLEAN.replace("expected_output", "expectedOutput").encode(),
    ],
    ids=itertools.count(),
)
def test_files_as_people_save_them_give_the_same_crew(project, content):
    clean = Crew.from_file(project.write("clean.yaml", CLEAN)).model_dump()
    (project.folder / "crew.yaml").write_bytes(content)
    assert Crew.from_file("crew.yaml").model_dump() == clean


@pytest.mark.parametrize(
    ("typed", "text"),
    [("no", "no"), ("True", "True"), ("2.10", "2.10"), ("{topic}", "{topic}"), ("\n    - a\n    - no", "- a\n- no")],
)
def test_text_is_what_was_typed_even_where_yaml_reads_something_else(project, typed, text):
    loaded = Crew.from_file(project.write("crew.yaml", CLEAN.replace("Careful.", f"{typed}\n    verbose: no")))
    assert (loaded.agents[0].backstory, loaded.agents[0].verbose) == (text, False)


def test_a_context_may_be_typed_loosely(project):
    tasks = [task("first  step", "w"), task("two", "w"), task("three", "w", context="Two, first step")]
    loaded = Crew.from_file(project.write("crew.yaml", crew(*tasks)))
    assert loaded.tasks[2].context == [loaded.tasks[1], loaded.tasks[0]]


def test_agents_and_tasks_alone_make_a_crew_and_each_guess_is_told(project, capsys):
    agents = {"writer": agent("Writer", reasoning=True, tools=["search"]), "researcher": agent("R", temperature=0)}
    project.write("config/agents.yaml", agents)
    writing = {"description": "Write.", "expected_output": "Text.", "context": ["research"], "output_pydantic": "Post"}
    project.write("config/tasks.yml", {"tasks": {"writing": writing, "research": {"description": "Look."}}})
    loaded = Crew.from_file("config/agents.yaml")
    assert [(each.name, each.agent.role) for each in loaded.tasks] == [("research", "R"), ("writing", "Writer")]
    assert loaded.folder == project.folder and loaded.tasks[0].where == (str(project.folder / "config/tasks.yml"), 8)
    told = re.findall(r"^config/\w+\.ya?ml:\d+: warning: .*?`(\w+)`", capsys.readouterr().err, re.MULTILINE)
    assert sorted(told) == ["agent", "agent", "expected_output", "output_pydantic", "reasoning", "temperature", "tools"]


def test_the_reader_that_crewai_shares_needs_only_pyyaml():
    script = "import sys, crewtui.definition.crew_source, crewtui.definition.json_file; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "yaml" in imported and not {"pydantic", "crewtui.definition.models"} & {*imported}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.yaml", b"a: [NO, 2.10]\nno: true\nc:\n"),
        ("in.json", '{"a": ["NO", "2.10"], // why\n "no": true,}'.encode("utf-16")),
    ],
)
def test_an_inputs_file_is_read_as_it_was_typed(project, name, content):
    (project.folder / name).write_bytes(content)
    assert read_inputs(Path(name)) == {"a": ["NO", "2.10"], "no": True}


@pytest.mark.parametrize(
    "content",
    ["[tools]\rlook = reads # why\r", "[tools]\nlook =\xa0“reads”", '```toml\n[Tools]\nlook = "Reads."\n```'],
)
def test_crewtui_toml_is_read_as_it_was_meant_and_can_still_be_added_to(project, content):
    project.write("crewtui.toml", content)
    Declarations(".").declare("answers", "mail", "stub")
    declared = Declarations(".")
    assert declared.effect_of(SimpleNamespace(kind="tool", name="look")) == "reads"
    assert declared.answer_for("mail") == "stub"


def test_inputs_stay_as_they_were_typed(project):
    typed = "a: NO\n  b: 2.10\n  c: 012\n  d: 12:30\n  e: 2026-01-02\n  f: 3\n  g: true"
    loaded = Crew.from_file(project.write("crew.yaml", CLEAN.replace("topic: café", typed)))
    assert loaded.inputs == {"a": "NO", "b": "2.10", "c": "012", "d": "12:30", "e": "2026-01-02", "f": 3, "g": True}


def test_two_crews_with_modules_of_one_name_keep_their_own():
    names = [
        Crew.from_file(ROOT / "sample_crews" / sample / "crew.yaml").agents[0].tools[0].name
        for sample in ("release_notes", "incident_review", "release_notes")
    ]
    assert names == ["read_commits", "count_errors", "read_commits"]


KEYS = st.sampled_from(
    [
        *Crew.model_fields,
        *task("a", "w"),
        *agent("W"),
        *LACKING["task"],
        "context",
        "type",
        "python",
        "tools",
        "settings",
    ]
)
SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["w", "one", "hooks.yes"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | SCALARS, inner, max_size=3)
)
CHANGES = st.dictionaries(KEYS | SCALARS, VALUES, max_size=2)
ANY_INPUT = settings(max_examples=200, suppress_health_check=list(HealthCheck))


def loads_or_refuses(project, content):
    (project.folder / "crew.yaml").write_bytes(content)
    try:
        assert Crew.from_file("crew.yaml").tasks
    except CrewError as error:
        assert error.problems and all(each.file == "crew.yaml" and each.message for each in error.problems)


@ANY_INPUT
@given(CHANGES, CHANGES, CHANGES)
def test_any_values_give_a_crew_or_a_refusal(project, in_crew, in_agent, in_task):
    project.write("hooks.py", HOOKS)
    data = {"agents": {"w": agent("Worker") | in_agent}, "tasks": [task("one", "w") | in_task]} | in_crew
    loads_or_refuses(project, yaml.safe_dump(data, sort_keys=False).encode())


@ANY_INPUT
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text("!&*[]{}:-?|>%@<\n\t '\"").map(str.encode),
)
def test_any_damage_gives_a_crew_or_a_refusal(project, at, length, inserted):
    content = CLEAN.encode()
    loads_or_refuses(project, content[:at] + inserted + content[at + length :])
