"""The check of CrewAI's private names, and what is still recorded on a version that lacks one."""

import ast
import re
from pathlib import Path

import pytest

from crewtui.adapters.crewai import seams
from crewtui.adapters.crewai.seams.seam import Seam, applies, fault_of, needs, newer

from .support import needs_crewai, spans_of

# Private names of other libraries, and those that are looked for and done without.
NOT_RELIED_ON = {"_getframe", "_crew_tree_lock"}


class Library:
    def __init__(self):
        self._count = 0

    def work(self, task, context=None):
        pass


def test_what_counts_as_a_missing_seam():
    here = f"{__name__}:Library"
    assert fault_of(Seam(f"{here}.work", lambda original, library, task, context: None)) == ""
    assert fault_of(Seam(f"{here}.work", lambda original, *args: None)) == ""
    assert fault_of(Seam(f"{here}.work", lambda original, library, task: None)) == "takes other arguments"
    assert [fault_of(needs(f"{here}.{name}")) for name in ("_count", "_total")] == ["", "is missing"]
    assert [applies(newer(f"{here}.rest", None), version) for version in [(1, 6, 1), (2, 0, 0)]] == [False, True]


# If one of these is gone, the thread stays, and each child starts afresh.
ONLY_IN_A_FORK_SERVER = {"_loop", "_loop_thread", "_run_loop"}


def test_every_private_name_that_the_adapter_uses_is_checked():
    tables = [table for table, _ in seams.PARTS.values()]
    checked = {re.split(r"[.:]", seam.path)[-1] for table in tables for rows in table.values() for seam in rows}
    used, own = set(), set()
    for file in Path(seams.__file__).parents[1].glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Attribute) and re.match(r"_[a-z]", node.attr):
                is_own = ast.unparse(node.value) in ("self", "super()")
                (own if is_own else used).add(node.attr)
    assert used - own - checked - NOT_RELIED_ON - ONLY_IN_A_FORK_SERVER == set()


@pytest.mark.parametrize(
    ("method", "loss", "tasks"),
    [
        pytest.param("_save_file", "Tools, guardrails and conditions have no spans", 1, marks=needs_crewai),
        pytest.param("_aexecute_core", "Crews, tasks and tools have no spans", 0, marks=needs_crewai),
    ],
)
def test_a_version_that_lacks_a_seam_says_so_and_still_replays(
    project, server, program, monkeypatch, tmp_path, method, loss, tasks
):
    (tmp_path / "sitecustomize.py").write_text(f"import crewai\ndel crewai.Task.{method}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    work = """task("buy", 'CALL price {"item": "tea"}', agent=agent(tools=[price]))"""
    project.write("main.py", f"from kit import *\ncrew({work}).kickoff()\n")
    told = project.cli("run", "main.py").err
    assert f"Task.{method} is missing" in told and loss in told
    report = project.json("show")
    assert [len(spans_of(report, kind)) for kind in ("task", "model", "tool")] == [tasks, 2, 0]
    assert report["findings"] == []
    if not tasks:
        server.take(), project.take()
        project.cli("replay")
        assert (server.requests, project.take()) == ([], ["price tea"])
