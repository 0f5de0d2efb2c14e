"""Loading on real CrewAI: loosely written crew files, `check`, and a program that fails before its crew starts."""

import pytest

from .support import needs_crewai, outputs_of

pytestmark = needs_crewai

LOOSE = """\
process: Sequential
agents:
  - role: Senior Clerk
    goal: no
    Backstory: Careful.
    llm: openai/gpt-4o-mini
tasks:
  first  step: {description: SAY one, expected output: yes, agent: senior clerk}
  second: {description: SAY two, expected_output: 42, agent: Senior Clerk, context: First step}
"""
PROGRAM = """\
import os
from crewai import LLM, Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task

@CrewBase
class Poem:
    tasks_config = "jobs.yaml"

    @agent
    def poet(self):
        llm = LLM(model="gpt-4o-mini", base_url="http://127.0.0.1:1/v1", api_key=os.environ["POET_KEY"])
        return Agent(config=self.agents_config["poet"], llm=llm)

    @agent
    def critic(self):
        return Agent(role="Critic", goal="Judge.", backstory="Stern.")

    @task
    def line(self):
        return Task(config=self.tasks_config["line"])

    @crew
    def crew(self):
        return Crew(agents=self.agents, tasks=self.tasks, memory=True)

def run():
    open("started.txt", "w").close()
    LLM(model="gpt-4o-mini").call("Which form?")
    Poem().crew().kickoff()

if __name__ == "__main__":
    run()
"""


@pytest.mark.usefixtures("program")
def test_a_crew_file_as_typed_runs_on_crewai_too(project, server):
    project.write("crew.yaml", LOOSE)
    assert outputs_of(project.json("run", "--engine", "crewai")) == {"first step": "one", "second": "two"}
    assert "goal is: no" in server.requests[0].body["messages"][0]["content"]


def test_check_loads_a_crewbase_project_and_run_says_what_check_sees(project, server):
    project.write("main.py", PROGRAM)
    project.write(".env", "POET_KEY=0123456789abcdef")
    project.write("config/agents.yaml", {"poet": {"role": "Poet", "goal": "Rhyme.", "backstory": "Brief."}})
    project.write("jobs.yaml", {"line": {"description": "A line.", "expected_output": "A line.", "agent": "poet"}})
    checked = project.json("check")
    [stop] = checked["problems"]
    assert "loaded only as far as model gpt-4o-mini at 127.0.0.1" in stop["message"]
    assert not server.requests and not (project.folder / "started.txt").exists()
    assert [(use["user"], use["address"], use["key_from"]) for use in checked["endpoints"]] == [
        ("Poet", "http://127.0.0.1:1/v1", "POET_KEY"),
        ("Critic", server.url, "OPENAI_API_KEY"),
        ("the embedder for memory", server.url, "OPENAI_API_KEY"),
    ]

    project.replace("jobs.yaml", "agent: poet", "agent: Poet")
    project.replace("main.py", 'LLM(model="gpt-4o-mini").call("Which form?")', "pass")
    problem = project.cli("check", code=2).out.strip()
    assert problem.startswith("jobs.yaml:4:") and problem in project.cli("run", code=2).err
