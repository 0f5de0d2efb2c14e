"""A program whose requests, file changes and stored state are opened as spans by hand, so nothing is sent."""

from .crews import call

PROGRAM = '''
import datetime
import os

from crewtui import Agent, Crew, Task
from crewtui.capture.spans import OpenSpan


def http(method, target, body="", reply=""):
    request = {"via": "http", "action": f"{method} https://{target}", "body": body}
    info = {"effect": "reads" if method == "GET" else "writes", "target": target, "host": target.split("/")[0]}
    span = OpenSpan("request", f"{method} {target}", request, **info)
    return (span.run(lambda _: {"status": "200", "text": reply}) or {"text": ""})["text"]


def price(item: str) -> str:
    """Look a price up."""
    return http("GET", "shop.example/prices", reply='{"tea": 3.25, "supplier": "Nilgiri"}')[:12]


visits = OpenSpan("state", "Orders", {"how": "load", "data": {"id": "week"}}).run(lambda _: {"visits": 9041})
if os.path.exists("dated"):
    datetime.date.today()
customer = http("GET", "crm.example/customers/7", reply="Ottoline")
clerk = Agent(role="Clerk", goal="Sell.", backstory="Careful.", llm="script/replies.yaml", tools=[price])
quote = Task(name="quote", description="Quote tea for {customer}.", expected_output="A line.", agent=clerk)
result = Crew(name="shop", agents=[clerk], tasks=[quote]).kickoff(inputs={"customer": customer})
http("POST", "mail.example/send", f'{{"to": "{customer}", "text": "{result.raw}"}}', '{"queued": true}')
note = {"how": "write", "path": "sent.txt", "content": ""}
OpenSpan("disk", "sent.txt", note, path=os.path.abspath("sent.txt")).run(lambda _: {})
'''


def shop(project):
    rules = [{"unless": "3.25", "tool_calls": [call("price", item="tea")]}, {"text": "Tea is 3.25 EUR."}]
    project.write("replies.yaml", rules)
    project.write("main.py", PROGRAM)


def change_the_quote(project):
    """The next replay makes live model calls, and comes to a mail that is not the recorded one."""
    project.replace("main.py", "Quote tea", "Quote green tea")
    project.replace("replies.yaml", "Tea is", "Green tea is")
