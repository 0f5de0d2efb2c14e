"""A long run is searched by a shortcut, which must find what reading every span does."""

import re

import pytest

from crewtui import Session
from crewtui.analysis import find
from crewtui.debugger.workspace import Workspace
from crewtui.store import search


@pytest.mark.parametrize("stored", [False, True])
def test_the_shortcut_finds_the_same(project, monkeypatch, stored):
    project.copy_sample("supplier_quotes")
    project.write("replies.yaml", re.sub(r"seconds: [\d.]+", "seconds: 0", project.read("replies.yaml")))
    with Session.open() as session:
        run = session.resume().wait().run
    run = Workspace().find_run("last") if stored else run
    words = run.tasks[-1].span.result["raw"].split()
    texts = [*words[:12], " ".join(words[2:6]).upper(), *(span.name for span in run.spans), '": "', "nowhere at all"]

    def hits():
        return {text: [hit for hit in find.find(run, text, run.now) if hit] for text in texts}

    whole = hits()
    monkeypatch.setattr(find, "_LONG_RUN", 0)
    monkeypatch.setattr(search, "_ROWS_AT_ONCE", 3)  # so that chains lead both ways between stretches
    assert hits() == whole and sum(map(bool, whole.values())) > 10
