"""Random programs, randomly edited: a replay must end as a plain run does, and must repeat no write.

CREWTUI_STRESS_SEEDS sets how many are tried.
"""

import os
import random
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from ..support.crews import call
from ..support.world import Web

PRELUDE = """
import hashlib, json, os, urllib.request
from pathlib import Path
from crewtui import Agent, Crew, Task

seen, heard = [], []  # the program's state, and what its model was told


def mark(word):
    return word + "-" + hashlib.md5(json.dumps(seen).encode()).hexdigest()[:8]


def fetch(path, body=None):
    return path + json.load(urllib.request.urlopen(os.environ["WEB"] + path, body))["text"]


def append(line):
    with open("ledger.txt", "a") as ledger:
        print(line, file=ledger)


def listen(step):
    heard.append(getattr(step, "result", ""))


def run(name, **keys):
    agent = Agent(role="Clerk", goal="Help.", backstory="Careful.", llm="script/replies.yaml", step_callback=listen)
    task = Task(name=name, description=f"Do {name} after {mark(str(heard))}.", expected_output="-", agent=agent, **keys)
    Crew(agents=[agent], tasks=[task]).kickoff()

"""
# Each gives a text. WORD is the step's own, and may be edited.
ACTIONS = {
    "read a file": 'Path("data.txt").read_text() + WORD',
    "list a folder": 'str(sorted(os.listdir("inbox"))) + WORD',
    "read a variable": 'os.environ["REGION"] + WORD',
    "get a page": 'fetch("/page/" + mark(WORD))',
    "read the state": "mark(WORD)",
    "send": 'fetch("/mail/" + mark(WORD), b"Dear all")',
    "append": "str(append(mark(WORD)))",
    "write a file": 'str(Path("out-NUMBER.txt").write_text(mark(WORD)))',
}
PLACES = {
    "script": "stepNUMBER()",
    "tool": 'run("taskNUMBER", tools=[stepNUMBER])',
    "callback": 'run("taskNUMBER", callback=lambda output: stepNUMBER())',
}
EDITS = ["nothing", "a word", "the data", "the folder", "the variable"]
SEEDS = range(int(os.environ.get("CREWTUI_STRESS_SEEDS", "6")))


def random_program(chance, steps):
    text = PRELUDE
    for number in range(steps):
        value = chance.choice(list(ACTIONS.values())).replace("WORD", '"wordNUMBER"')
        keep = "seen.append(value)" if chance.random() < 0.5 else "pass"
        step = f'def stepNUMBER() -> str:\n    "A step."\n    value = {value}\n    {keep}\n    return value\n'
        text += f"\n{step}\n{chance.choice(list(PLACES.values()))}\n".replace("NUMBER", str(number))
    return text + '\nrun("last")\nPath("result.json").write_text(json.dumps([seen, heard]))\n'


def files_of(folder):
    return {path.name: path.read_text() for path in [*folder.glob("out-*"), folder / "result.json"]}


def ledger_of(folder):
    return (folder / "ledger.txt").read_text().splitlines() if (folder / "ledger.txt").exists() else []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_replay_ends_as_a_plain_run_does_and_repeats_no_write(project, tmp_path, monkeypatch, seed):
    chance, steps, source = random.Random(seed), 8, tmp_path / "source"
    rules = [{"when": f"Do task{n} ", "unless": f"step{n} {{", "tool_calls": [call(f"step{n}")]} for n in range(steps)]
    project.write("main.py", program := random_program(chance, steps))
    project.write(
        "replies.yaml", [*(rule for n, rule in enumerate(rules) if f"tools=[step{n}]" in program), {"text": "Done."}]
    )
    project.write("data.txt", "ten")
    project.write("inbox/first", "")
    monkeypatch.setenv("REGION", "north")

    def mails():
        return [request for request in web.take() if request.startswith("POST")]

    with Web() as web:
        monkeypatch.setenv("WEB", web.url)
        project.cli("run", "main.py")
        sent = mails()
        for edit in ["nothing", *chance.sample(EDITS[1:], 2)]:
            if edit == "a word":
                project.replace("main.py", f'"word{chance.randrange(steps)}"', '"edited"')
            elif edit == "the data":
                project.write("data.txt", "eleven")
            elif edit == "the folder":
                project.write("inbox/second", "")
            elif edit == "the variable":
                monkeypatch.setenv("REGION", "south")

            replayed = project.cli("replay", "--json", code=None)
            if edit == "nothing":
                assert (replayed.code, replayed.json["model_calls"]["live"], web.seen) == (0, 0, []), replayed.err
            elif replayed.code:
                assert replayed.code == 3, replayed.err
                project.cli("replay", "--tools", "rerun")
            sent += mails()

            shutil.rmtree(source, ignore_errors=True)
            made_by_runs = shutil.ignore_patterns(".crewtui", "out-*", "ledger.txt", "result.json")
            shutil.copytree(project.folder, source, ignore=made_by_runs)
            subprocess.run([sys.executable, "-B", "main.py"], cwd=source, check=True)
            assert files_of(project.folder) == files_of(source), edit
            assert set(mails()) <= set(sent) and set(ledger_of(source)) <= set(ledger_of(project.folder)), edit
            assert max(Counter([*sent, *ledger_of(project.folder)]).values(), default=1) == 1, edit
