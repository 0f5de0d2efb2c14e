"""Windows Python, driven from Linux: recordings that travel both ways, and its console. .ci/windows runs these."""

import json
import os
import subprocess
import sys

import pytest

from .crewai.support import needs_crewai, obedient
from .support.crews import call, write_crew
from .support.project import code, eventually, task
from .support.terminal import Terminal

WINDOWS_PYTHON = os.environ.get("CREWTUI_TEST_WINDOWS_PYTHON", "")
PYTHONS = {"Linux": sys.executable, "Windows": WINDOWS_PYTHON}

pytestmark = pytest.mark.skipif(not WINDOWS_PYTHON, reason="these need both systems; .ci/windows runs them from Linux")

IMPORTS = {
    "builtin": "from crewtui import Agent, Crew, Task, tool\n",
    "crewai": "from crewai import Agent, Crew, Task\nfrom crewai.tools import tool\n",
}
PROGRAM = '''
import datetime, os, subprocess, sys, urllib.request, uuid
from pathlib import Path

import yaml

from shop import stock

HERE = Path(__file__).resolve().parent
PRICES, NOTES = HERE / "data" / "prices.csv", Path("data", "notes")
LEDGER = os.path.join(HERE, "data", "ledger.txt")


@tool("price")
def price(item: str) -> str:
    """What an item costs.

    It is looked up in today's list.
    """
    rows = dict(line.split(",") for line in PRICES.read_text("utf-8").splitlines())
    return f"{item} costs {rows[item]}, says {PRICES}; {stock.left(item)}; {os.path.exists(LEDGER)}"


@tool("notes")
def notes(about: str) -> str:
    """The notes on a subject."""
    return " ".join(path.read_text("utf-8") for path in sorted(NOTES.glob("*.md")))


def log(output):
    with open("out.log", "a", encoding="utf-8") as file:
        print(output.name, "is done", file=file)


texts = yaml.safe_load((HERE / "config" / "tasks.yaml").read_text("utf-8"))
buyer = Agent(role="Buyer", goal="Buy.", backstory="Careful,\\nand slow.", llm="openai/gpt-4o", tools=[price, notes])
quote = Task(name="quote", description=texts["quote"], expected_output="A line.", agent=buyer, callback=log)
report = Task(name="report", description=texts["report"], expected_output="""Two
lines.""", agent=buyer, output_file="out/report.md")
greeting = subprocess.check_output([sys.executable, os.path.join("shop", "greet.py")], text=True)
inputs = {"day": f"{datetime.date.today()} {uuid.uuid4()} {greeting}", "list": str(PRICES)}
result = Crew(agents=[buyer], tasks=[quote, report]).kickoff(inputs=inputs)
urllib.request.urlopen(os.environ["WEB"] + "/page/send", result.raw.encode()).read()
'''
FILES = {
    "shop/stock.py": 'def left(item):\n    return open("data/stock.txt", encoding="utf-8").read()\n',
    "shop/greet.py": "print('Good day')\n",
    "data/prices.csv": "tea,3 €\ncafé,4 €\n",
    "data/stock.txt": "Plenty\nis left.\n",
    "data/notes/tea.md": "# Tea\n\nFrom 日本.\n",
    "config/tasks.yaml": """
        quote: |
          On {day}, with {list}:
          CALL price {"item": "café"}
          CALL notes {"about": "tea"}
        report: >
          Write it up.
          SAY Résumé\\nof the day
        """,
    ".gitignore": "out*\n.env\n__pycache__\n",
}


def crewtui(system, folder, *arguments, code=0):
    command = [PYTHONS[system], "-m", "crewtui", *arguments]
    ended = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert ended.returncode == code, ended.stderr
    return ended


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def check_out(origin, system, settings):
    folder = origin.parent / f"on {system}"
    git(origin, "clone", "--config", f"core.autocrlf={system == 'Windows'}", ".", folder)
    assert (b"\r\n" in (folder / "data/prices.csv").read_bytes()) == (system == "Windows")
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return folder


@pytest.mark.parametrize(("first", "second"), [("Linux", "Windows"), ("Windows", "Linux")])
@pytest.mark.parametrize("engine", ["builtin", pytest.param("crewai", marks=needs_crewai)])
def test_a_recording_passes_on_the_other_system(project, server, web, monkeypatch, engine, first, second):
    server.answer = obedient
    for name, text in (FILES | {"main.py": IMPORTS[engine] + PROGRAM}).items():
        project.write(name, text)
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(project.folder, *step)
    # Windows Python is started with none of our variables.
    settings = {name: value for name, value in os.environ.items() if name.startswith(("CREWAI_", "OTEL_", "LITELLM_"))}
    settings |= server.env | {"WEB": web.url}

    here = check_out(project.folder, first, settings)
    recorded = json.loads(crewtui(first, here, "run", "main.py", "--json").stdout)
    assert (recorded["raw"], len(server.take()), len(web.take())) == ("Résumé\nof the day", 4, 1)
    crewtui(first, here, "export", "-o", project.folder.joinpath("run.crewrun"))
    for step in (["add", "."], ["commit", "-m", "Record"]):
        git(project.folder, *step)

    monkeypatch.delenv("OPENAI_API_KEY")
    there = check_out(project.folder, second, {name: value for name, value in settings.items() if "KEY" not in name})
    replayed = json.loads(crewtui(second, there, "replay", "run.crewrun", "--offline", "--json").stdout)
    assert (replayed["raw"], replayed["model_calls"]) == (recorded["raw"], {"live": 0, "reused": 4})
    assert (server.take(), web.take()) == ([], [])
    (there / "data/notes/tea.md").write_text("Changed.")
    stopped = crewtui(second, there, "replay", "run.crewrun", "--offline", code=3)
    assert "data/notes/tea.md has changed" in stopped.stderr


def with_tool(project, source):
    write_crew(project, [task("a", "w")], [{"turn": 1, "tool_calls": [call("work")]}], [code("own.work")])
    project.write("own.py", source)


def test_ctrl_c_in_a_console_stops_a_run(project):
    with_tool(project, "import time\ndef work():\n    open('started', 'w').close()\n    time.sleep(600)")
    with Terminal([WINDOWS_PYTHON, "-m", "crewtui", "run"]) as console:
        eventually(lambda: console.quieten() or (project.folder / "started").exists(), 120)
        console.send("\x03")
        assert console.wait() == 130
        console.expect("goes on from the last finished call")
    assert project.json("show")["status"] == "interrupted"


def test_ctrl_c_in_a_console_is_the_recorded_commands_to_handle(project):
    program = "import time\ntry:\n    print('serving', flush=True)\n    time.sleep(600)\nexcept KeyboardInterrupt:\n"
    project.write("serve.py", program + "    time.sleep(0.5)\n    raise SystemExit(7)")
    with Terminal([WINDOWS_PYTHON, "-m", "crewtui", "record", "--", "python", "serve.py"]) as console:
        console.expect("serving")
        console.send("\x03")
        assert console.wait() == 7
        console.expect("recorded")


def test_pdb_borrows_the_console(project):
    with_tool(project, "def work():\n    number = 6\n    breakpoint()\n    return 'done'")
    with Terminal([WINDOWS_PYTHON, "-m", "crewtui", "run"]) as console:
        console.expect("(Pdb)")
        eventually(lambda: console.modes != console.original_modes)  # Wine has begun to read the keys
        console.send("p number * 7001\r")
        console.expect("42006")
        console.send("c\r")
        assert console.wait() == 0
