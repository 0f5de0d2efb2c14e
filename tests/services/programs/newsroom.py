"""The crew behind each of the real servers."""

import os
import urllib.request

from crewai import Agent, Crew, Task


def tell(path, text):
    urllib.request.urlopen(f"{os.environ['WEB']}{path}", text.encode()).read()


def crew():
    reporter = Agent(role="Reporter", goal="Find facts.", backstory="Careful.", llm="gpt-4o-mini")
    editor = Agent(role="Editor", goal="Write.", backstory="Brief.", llm="gpt-4o")
    facts = Task(name="facts", description="Find facts on {topic}.", expected_output="Facts.", agent=reporter)
    story = Task(name="story", description="Write the story.", expected_output="A line.", agent=editor)
    return Crew(agents=[reporter, editor], tasks=[facts, story])
