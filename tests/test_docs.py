"""The manual's examples run, and its tables agree with the code."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from crewtui import Agent, ConditionalTask, Crew
from crewtui.debugger.breakpoints import Breakpoint
from crewtui.tui.key_bindings import ACTIONS, key_labels
from crewtui.tui.settings import Settings

from .support.project import COMMAND, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```', re.MULTILINE)


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.parametrize("name", ["tutorial.md", "crew-files.md", "python-api.md", "suites.md", "assistants.md"])
def test_the_examples_run(project, name):
    """A titled block is a file. Other Python blocks, and console lines, are run in order."""
    commands = 0
    for language, title, text in BLOCK.findall(page(name)):
        lines = text.splitlines() if language == "console" else []
        if title:
            project.write(title, text)
        elif language == "python":
            lines = [f"$ python {project.write('example.py', text)}"]
        for line in lines:
            _, program, *arguments = shlex.split(line, comments=True)
            if program == "cd":
                os.chdir(*arguments)
                continue
            command = {"crewtui": COMMAND, "python": [sys.executable]}[program]
            ended = subprocess.run([*command, *arguments], capture_output=True, text=True)
            assert ended.returncode == int(line.partition("# exit ")[2] or 0), (line, ended.stdout, ended.stderr)
            commands += 1
    assert commands > 1


def test_every_key_of_a_crew_file_is_described():
    fields = {*Crew.model_fields, *Agent.model_fields, *ConditionalTask.model_fields}
    first_cells = "".join(re.findall(r"^\| (.*?) \|", page("crew-files.md"), re.MULTILINE))
    assert fields - set(re.findall(r"`(\w+)`", first_cells)) == set()


def test_the_table_of_keys_is_the_apps():
    for action in ACTIONS.values():
        keys = " ".join(f"`{key}`" for key in key_labels(action, Settings()))
        assert f"| {keys} | {action.title} | `{action.name}` |" in page("commands.md")


def test_the_breakpoint_examples_parse():
    section = page("commands.md").partition("## Breakpoints")[2].partition("## Findings")[0]
    examples = re.findall(r"`(.+?)`", "".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE)))
    assert len(examples) > 5 and [str(Breakpoint.parse(example)) for example in examples] == examples


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for link in re.findall(r"\]\((?!#|http)([^)#]+)", path.read_text("utf-8")):
        assert (path.parent / link).exists(), link
