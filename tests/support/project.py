"""A throwaway project, and the means to run crewtui in it."""

import contextlib
import gc
import io
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

from crewtui.cli.main import run_command

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "crewtui"]
SCRIPTED = "script/replies.yaml"


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        """Text is dedented. Anything else is written as YAML."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (
            textwrap.dedent(content).lstrip("\n") if isinstance(content, str) else yaml.dump(content, sort_keys=False)
        )
        path.write_text(text, "utf-8", newline="")
        return path

    def read(self, name):
        return (self.folder / name).read_text("utf-8")

    def replace(self, name, old, new):
        assert old in self.read(name)
        (self.folder / name).write_text(self.read(name).replace(old, new), "utf-8", newline="")

    def take(self, name="calls.log"):
        """The lines that the crew's code has logged since the last call."""
        path = self.folder / name
        lines = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return lines

    def move_to(self, name):
        """Windows renames no folder that is the working directory, or that has an open file in it."""
        os.chdir(self.folder.parent)
        gc.collect()
        self.folder = self.folder.rename(self.folder.with_name(name))
        os.chdir(self.folder)

    def copy_sample(self, name):
        ignored = shutil.ignore_patterns(".crewtui", "__pycache__", "out")
        shutil.copytree(ROOT / "sample_crews" / name, self.folder, dirs_exist_ok=True, ignore=ignored)

    def cli(self, *arguments, code=0, stdin=""):
        """Run a command in this process. The crew still gets a real child."""
        out, err, real_stdin = io.StringIO(), io.StringIO(), sys.stdin
        sys.stdin = io.StringIO(stdin)
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                returned = run_command([*map(str, arguments)])
        except SystemExit as ending:
            returned = ending.code
        finally:
            sys.stdin = real_stdin
        outcome = Outcome(returned, out.getvalue(), err.getvalue())
        assert code is None or returned == code, outcome
        return outcome

    def json(self, command, *arguments, code=0, stdin=""):
        return self.cli(command, "--json", *arguments, code=code, stdin=stdin).json

    def spawn(self, *arguments, **options):
        """Start a command as a process of its own, to be signalled or killed."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=self.folder, **pipes | options)


def agent(role, llm=SCRIPTED, **keys):
    return {"role": role, "goal": f"Work as the {role} should.", "backstory": "You are careful.", "llm": llm, **keys}


def task(name, agent=None, **keys):
    fields = {"name": name, "description": f"Do the {name} step.", "expected_output": "One line."}
    return fields | ({"agent": agent} if agent else {}) | keys


def code(name, **keys):
    return {"python": name, **keys}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.01)
    return value


def is_alive(pid):
    if sys.platform == "win32":
        import win32process

        return pid in win32process.EnumProcesses()
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
