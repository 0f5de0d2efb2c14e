import sys

from crewai import Agent, Crew, Task
from crewai.mcp import MCPServerStdio
from crewai.project import CrewBase, agent, crew, task


@CrewBase
class SurveyCrew:
    @agent
    def researcher(self) -> Agent:
        library = MCPServerStdio(command=sys.executable, args=["library/server.py"])
        return Agent(config=self.agents_config["researcher"], mcps=[library])

    @agent
    def analyst(self) -> Agent:
        return Agent(config=self.agents_config["analyst"])

    @task
    def research(self) -> Task:
        return Task(config=self.tasks_config["research"])

    @task
    def size_system(self) -> Task:
        return Task(config=self.tasks_config["size_system"])

    @crew
    def crew(self) -> Crew:
        return Crew(name="survey", agents=self.agents, tasks=self.tasks)
