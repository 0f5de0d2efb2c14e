"""The same crews, written for each tool."""

import json
import sys

from tests.support.crews import call
from tests.support.project import SCRIPTED, agent, code, task
from tests.support.server import Reply

MODEL = "openai/gpt-4o-mini"

SCRIPT = """
import json, sys
from {library} import Agent, Crew, Task

def crew():
    worker = Agent(role="Worker", goal="Work as the Worker should.", backstory="You are careful.", llm="{model}")
    tasks = [Task(name=name, description=text, expected_output="One line.", agent=worker{context})
             for name, text in json.load(open("tasks.json")).items()]
    return Crew(agents=[worker], tasks=tasks)

if __name__ == "__main__":
    built = crew()
    built.replay(sys.argv[1]) if sys.argv[1:] else built.kickoff()
    if len(built.tasks) == 4 and "crewai" in sys.modules:
        print(built.tasks[2].id, file=open("third_task_id", "w"), end="")
"""

LITELLM_LOOP = f"""
import sys, litellm
for number in range(int(sys.argv[1])):
    messages = [{{"role": "system", "content": "You are careful."}}, {{"role": "user", "content": f"Do {{number}}."}}]
    litellm.completion(model="{MODEL}", messages=messages, max_retries=0)
"""

BARE_APP = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield from [Static("Tasks"), Static("Timeline"), Static("first frame")]

Bare().run()
"""


def plain(project, count, model=MODEL):
    """crew.yaml, and the same crew as a CrewAI script and as one of ours. In a long one no task gets context."""
    keys = {"context": []} if count > 4 else {}
    tasks = [task(f"step{number}", "w", **keys) for number in range(1, count + 1)]
    project.write("crew.yaml", {"agents": {"w": agent("Worker", model)}, "tasks": tasks})
    project.write("tasks.json", json.dumps({each["name"]: each["description"] for each in tasks}))
    project.write("replies.yaml", [{"text": "Done."}])
    for library in ("crewai", "crewtui"):
        project.write(
            f"on_{library}.py", SCRIPT.format(library=library, model=model, context=", context=[]" * bool(keys))
        )
    return project


def for_crewai_cli(project, bin_folder):
    """What `crewai run` and `crewai replay` need to find, with this environment as the project's."""
    settings = '[tool.crewai]\ntype = "crew"\ndefinition = "crew.jsonc"'
    project.write("pyproject.toml", f'[project]\nname = "bench"\nversion = "0"\nrequires-python = ">=3.11"\n{settings}')
    project.write("uv.lock", 'version = 1\nrequires-python = ">=3.11"')
    (project.folder / ".venv").symlink_to(sys.prefix)
    project.write("agents/w.jsonc", json.dumps(agent("Worker", MODEL)))
    tasks = [task(f"step{number}", "w") for number in range(1, 5)]
    project.write("crew.jsonc", json.dumps({"name": "bench", "agents": ["w"], "tasks": tasks}))
    replay = bin_folder / "replay"
    replay.write_text(f'#!/bin/sh\nexec "{sys.executable}" on_crewai.py "$@"\n')
    replay.chmod(0o755)
    return project


def looping(project, tasks, rounds, tools, padding=0, model=SCRIPTED):
    """Each task makes `rounds` model calls of `tools` tool calls each, and then answers.

    `padding` is about how many bytes longer each tool's result is. With a live `model`, the server must answer with
    `looping_answer`.
    """
    more = f' + f" The entry for {{term}} goes on." * {padding // 30}' if padding else ""
    returned = f'f"<{{term}}> costs 12 EUR"{more}'
    project.write("tools.py", f'def lookup(term: str) -> str:\n    """Look it up."""\n    return {returned}')
    rules = [
        {"unless": f"<{turn}-0>", "tool_calls": [call("lookup", term=f"{turn}-{index}") for index in range(tools)]}
        for turn in range(rounds)
    ]
    project.write("replies.yaml", [*rules, {"text": "All of them cost 12 EUR."}])
    worker = agent("Worker", model, tools=[code("tools.lookup", effect="reads")], max_iter=rounds + 1)
    listed = [task(f"step{number}", "w", context=[]) for number in range(1, tasks + 1)]
    project.write("crew.yaml", {"agents": {"w": worker}, "tasks": listed})
    return project


def looping_answer(rounds, request):
    """What the scripted model of `looping` says, with one tool call in each round."""
    turn = len(request.tool_results)
    return Reply(calls=[("lookup", {"term": f"{turn}-0"})]) if turn < rounds else "All of them cost 12 EUR."
