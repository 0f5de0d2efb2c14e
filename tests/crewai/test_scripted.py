"""Scripted models on real CrewAI."""

import pytest

from .support import PYTHONS, spans_of

PROGRAM = """
    from crewai import LLM, Agent, Crew, Task
    from crewai.tools import tool
    from pydantic import BaseModel

    class Count(BaseModel):
        crates: int

    @tool("Count Stock")
    def count_stock(item: str) -> str:
        "Count an item."
        return f"7 crates of {item}"

    clerk = Agent(role="Clerk", goal="Count", backstory="Careful.", llm="script/replies.yaml", tools=[count_stock])
    count = Task(name="count", description="Count the pears.", expected_output="A line.", agent=clerk)
    form = Task(name="form", description="Fill in the form.", expected_output="JSON.", agent=clerk, output_json=Count)
    print("COUNTED", Crew(agents=[clerk], tasks=[count, form]).kickoff().json_dict)
    print("ASKED", LLM(model="script/replies.yaml", temperature=0).call("Anyone there?"))
"""
RULES = [
    {"when": "Anyone there", "text": ["Yes.", "Twice."]},
    {"when": "Fill in the form", "text": '{"crates": 7}'},
    {"agent": "Clerk", "turn": 1, "tool_calls": [{"name": "count_stock", "arguments": {"item": "pears"}}]},
    {"when": "7 crates of pears", "text": "Seven."},
]


@pytest.mark.parametrize("python", PYTHONS)
def test_a_script_answers_agents_and_direct_calls(project, python):
    project.write("main.py", PROGRAM)
    project.write("replies.yaml", {"price": {"input": 1000, "output": 2000}, "rules": RULES})
    outcome = project.cli("run", "--python", python)
    assert "COUNTED {'crates': 7}" in outcome.out + outcome.err and "ASKED Yes.\n\nTwice." in outcome.out + outcome.err
    report = project.json("show")
    assert [span["result"] for span in spans_of(report, "tool")] == ["7 crates of pears"]
    assert report["tasks_output"][0]["raw"] == "Seven."
    asked = spans_of(report, "model")[-1]["result"]
    assert asked["usage"] == {"prompt_tokens": 3, "completion_tokens": 3} and asked["cost"] == 0.009
