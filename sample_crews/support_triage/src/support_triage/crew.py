from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task

from support_triage.tools import LookUpOrder


@CrewBase
class SupportTriage:
    """Decides what a customer is owed, and drafts the reply."""

    @agent
    def investigator(self) -> Agent:
        return Agent(config=self.agents_config["investigator"], tools=[LookUpOrder()])

    @agent
    def correspondent(self) -> Agent:
        return Agent(config=self.agents_config["correspondent"])

    @task
    def find_facts(self) -> Task:
        return Task(config=self.tasks_config["find_facts"])

    @task
    def decide_refund(self) -> Task:
        return Task(config=self.tasks_config["decide_refund"])

    @task
    def write_reply(self) -> Task:
        return Task(config=self.tasks_config["write_reply"])

    @task
    def file_note(self) -> Task:
        return Task(config=self.tasks_config["file_note"])

    @crew
    def crew(self) -> Crew:
        return Crew(agents=self.agents, tasks=self.tasks)
