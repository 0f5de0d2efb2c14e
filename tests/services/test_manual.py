"""The manual's walk from a bad answer to its fix, on the sample that it uses."""

import json
import re
import shlex

from ..support.project import ROOT
from .support import fetch, free_port, serving


def test_from_a_bad_answer_to_its_fix(project, python):
    project.copy_sample("returns_desk")
    _, curl, *lines = re.findall(r"^\$ (.*)", (ROOT / "docs" / "services.md").read_text("utf-8"), re.MULTILINE)
    with serving(project, port := free_port(), python, "-m", "uvicorn", "app:app", "--port", port):
        assert "a full refund" in fetch(port, "/questions", json.loads(shlex.split(curl)[-1]))
    said = {}
    for line in lines:
        if line == "crewtui replay 1":
            project.replace("crew.py", "Keep the customer happy, and offer a full refund where you can", "Offer less")
        _, *arguments = shlex.split(line, comments=True)
        said.setdefault(arguments[0], project.cli(*arguments, code=int(line.partition("# exit ")[2] or 0)))
    assert "POST /questions" in said["runs"].out and "reply" in said["why"].out
    assert "exchange" in said["replay"].out and "1 live call" in said["replay"].err
    assert len(project.take("tickets.csv")) == 1
