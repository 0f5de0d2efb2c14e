"""Crews that several test files share."""

from .project import SCRIPTED, agent, code, task

TOOLS = '''
import _io
from pathlib import Path

PREFIX = "entry"


def log(line):
    """Through a raw file, which the boundary doesn't see, so that counting the calls doesn't make them writes."""
    with _io.FileIO("calls.log", "a") as file:
        file.write(f"{line}\\n".encode())


def decorate(term):
    return f"{PREFIX} for {term}"


def lookup(term: str) -> str:
    """Look a term up."""
    log(f"lookup {term}")
    return decorate(term)


def send(text: str) -> str:
    """Send an e-mail."""
    log(f"send {text}")
    return "mail delivered"


def save(text: str) -> str:
    """Write the note."""
    log(f"save {text}")
    Path("note.txt").write_text(text)
    return "note stored"


def load() -> str:
    """Read the note."""
    log("load")
    return "the note says " + Path("note.txt").read_text()


def notify(output):
    log(f"callback {output.name}")
'''

LOOKUP, SEND = code("tools.lookup", effect="reads"), code("tools.send", effect="writes")
SAVE, LOAD = code("tools.save", effect="writes"), code("tools.load", effect="reads")


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def delegate(coworker, brief="Help with this.", context=""):
    return call("delegate_work_to_coworker", coworker=coworker, task=brief, context=context)


def write_crew(project, tasks, rules, tools=(), agents=None, **settings):
    """A scripted crew of one worker, `w`. Rules that don't fit fall through to "Done."."""
    project.write("tools.py", TOOLS)
    project.write("replies.yaml", [*rules, {"text": "Done."}])
    agents = agents or {"w": agent("Worker", tools=list(tools))}
    project.write("crew.yaml", {**settings, "agents": agents, "tasks": tasks})


def chain(project, names=("one", "two", "three", "four"), **settings):
    """Sequential tasks whose answers are "Result of NAME."."""
    rules = [{"when": f"the {name} step", "text": f"Result of {name}."} for name in names]
    write_crew(project, [task(name, "w") for name in names], rules, **settings)


def busy_crew(project):
    """Async tasks, parallel tools, a delegation and side effects, all in one."""
    agents = {
        "a": agent("Alpha", tools=[LOOKUP]),
        "b": agent("Beta", tools=[SEND]),
        "c": agent("Chief", allow_delegation=True),
    }
    tasks = [task("left", "a", async_execution=True), task("right", "b", async_execution=True), task("join", "c")]
    rules = [
        {"agent": "Alpha", "when": "entry for y", "text": "Found both."},
        {"agent": "Alpha", "tool_calls": [call("lookup", term="x"), call("lookup", term="y")]},
        {"agent": "Beta", "when": "mail delivered", "text": "Told them."},
        {"agent": "Beta", "when": "the right step", "tool_calls": [call("send", text="first")]},
        {"agent": "Beta", "tool_calls": [call("send", text="second")]},
        {"agent": "Chief", "when": ["Found both", "delegate_work"], "text": "All is joined."},
        {"agent": "Chief", "tool_calls": [delegate("Beta")]},
    ]
    write_crew(project, tasks, rules, agents=agents)
    # On Windows, two appends at once may overwrite each other.
    project.replace("tools.py", "import _io\n", "import _io, threading; LOCK = threading.Lock()\n")
    project.replace("tools.py", "with _io.FileIO", "with LOCK, _io.FileIO")


def managed(project, rules, roles=("Poet", "Clerk"), tasks=None, **keys):
    agents = {role.lower(): agent(role, **keys) for role in roles}
    write_crew(project, tasks or [task("plan")], rules, agents=agents, process="hierarchical", manager_llm=SCRIPTED)


def live(project, kind="model", run="last"):
    """The task of each live call of a run."""
    spans = {span["id"]: span for span in project.json("show", run)["spans"]}

    def task_of(span):
        return span["name"] if span["kind"] == "task" else task_of(spans[span["parent"]])

    return [task_of(span) for span in spans.values() if span["kind"] == kind and span["source"] == "live"]
