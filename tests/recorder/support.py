"""Running programs under `crewtui record`, and reading what that leaves."""

import json
import sys

CREW = """
    from crewtui import Agent, Crew, Task, tool

    def crew(*tools, description="Write about {topic}."):
        writer = Agent(role="Writer", goal="Write.", backstory="Careful.", llm="script/replies.yaml", tools=list(tools))
        first = Task(name="draft", description=description, expected_output="A line.", agent=writer)
        return Crew(agents=[writer], tasks=[first])
"""


def add_crew(project, rules=({"text": "A fine line."},)):
    project.write("replies.yaml", list(rules))
    project.write("kit.py", CREW)


def record(project, *command, options=(), code=0, stdin=None):
    """Returns what was printed on stdout and on stderr."""
    process = project.spawn("record", *options, "--", sys.executable, *command, stdin=-1)
    out, err = process.communicate(stdin, timeout=240)
    assert process.returncode == code, err
    return out, err


def files(project):
    return sorted((project.folder / ".crewtui" / "recorded").glob("*.crewlog"))


def lines_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def runs(project, *options):
    """The recorded ones, oldest first."""
    return [run for run in reversed(project.json("runs", *options)) if run["parent"] is None]
