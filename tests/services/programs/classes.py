"""Jobs whose arguments are not data, so that only their crew's class can be called again, and two that can."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from crewai import Agent, Crew, Task
from crewai.flow.flow import Flow, start
from crewai.project import CrewBase, crew, task


@CrewBase
class Desk:
    agents_config = tasks_config = None

    def __init__(self, tone):
        self.tone = tone

    @task
    def story(self):
        editor = Agent(role="Editor", goal=f"Be {self.tone}.", backstory="Brief.", llm="gpt-4o")
        return Task(description="Write about {topic}.", expected_output="A line.", agent=editor)

    @crew
    def crew(self):
        return Crew(agents=self.agents, tasks=self.tasks)


class Edition(Flow):
    @start()
    def write(self):
        return Desk(self.state["tone"]).crew().kickoff(inputs={"topic": self.state["topic"]}).raw


def by_crew(lock):
    desk = Desk("dry")
    desk.crew().kickoff(inputs={"topic": "tides"})


def by_flow(lock):
    edition = Edition()
    edition.state["tone"] = "warm"
    edition.kickoff(inputs={"topic": "winds"})


def in_its_own_loop(topic):
    return asyncio.run(Desk("dry").crew().kickoff_async(inputs={"topic": topic}))


def without_a_crew(topic):
    editor = Agent(role="Editor", goal="Be dry.", backstory="Brief.", llm="gpt-4o")
    return editor.execute_task(Task(description=f"Write about {topic}.", expected_output="A line."))


if __name__ == "__main__":
    for job in (by_crew, by_flow):
        ThreadPoolExecutor().submit(job, threading.Lock()).result()
    for job in (in_its_own_loop, without_a_crew):
        ThreadPoolExecutor().submit(job, "moons").result()
