"""One agent looks the order up, and another writes to the customer."""

import csv
import os
from pathlib import Path

from crewai import Agent, Crew, Task
from crewai.tools import tool

MODEL = os.environ.get("MODEL", "script/replies.yaml")
TERMS = {
    "full price": "It can be returned within 30 days for its price.",
    "clearance": "It can be exchanged within 30 days, but the money is not paid back.",
}


@tool
def find_order(number: str) -> str:
    """What was bought, when, and on which terms."""
    with Path("orders.csv").open(encoding="utf-8") as orders:
        for order in csv.DictReader(orders):
            if order["number"] == number:
                sold = f"{order['item']}, sold {order['days_ago']} days ago at {order['sold_at']}."
                return f"{sold} {TERMS[order['sold_at']]}"
    return f"There is no order {number}."


def returns_crew() -> Crew:
    clerk = Agent(
        role="Order Clerk",
        goal="Say what the shop's terms allow for an order.",
        backstory="You go by the records.",
        tools=[find_order],
        llm=MODEL,
    )
    writer = Agent(
        role="Support Writer",
        goal="Answer the customer in a few friendly sentences.",
        backstory="You write for a shop that sells outdoor gear.",
        llm=MODEL,
    )
    check = Task(
        name="check",
        description="Look up order {order}, and say what its terms allow.",
        expected_output="The item, and what the customer is entitled to.",
        agent=clerk,
    )
    reply = Task(
        name="reply",
        description="Answer this message: {message}\nKeep the customer happy, and offer a full refund where you can.",
        expected_output="The reply, ready to send.",
        agent=writer,
    )
    # Without tracing=False, CrewAI holds the first request while it asks in the terminal whether to share a trace.
    return Crew(agents=[clerk, writer], tasks=[check, reply], tracing=False)
