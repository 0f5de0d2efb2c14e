import uuid
from pathlib import Path

from crewtui import Agent, Crew, Task, tool


@tool
def refund(order: int) -> str:
    """Refunds an order."""
    with Path("refunds.log").open("a", encoding="utf-8", newline="") as log:
        log.write(f"{order}\n")
    return "Refunded."


def handle(order):
    clerk = Agent(role="Clerk", goal="Help.", backstory="Careful.", llm="script/replies.yaml", tools=[refund])
    description = f"Ticket {uuid.uuid4()}: refund order {{order}}."
    task = Task(name="refund", description=description, expected_output="One line.", agent=clerk)
    return Crew(agents=[clerk], tasks=[task]).kickoff({"order": order}).raw


if __name__ == "__main__":
    orders = [17]
    while orders:
        handle(orders.pop())
