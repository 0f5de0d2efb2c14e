"""The rules for files, the clock and generated ids, on real CrewAI."""

import pytest

from ..boundary.test_files import backups, contents
from .support import PYTHONS


@pytest.mark.parametrize("python", PYTHONS)
def test_a_flow_replays_with_its_ids_its_date_and_its_files(project, program, server, python):
    project.write("prices.csv", "kettle,10")
    project.cli("run", program("clock_and_files.py"), "--python", python)
    left, asked = contents(project), len(server.requests)

    assert "--clock now" in project.cli("replay").err
    assert len(server.requests) == asked
    replayed = contents(project)
    assert replayed == left | {"crew.json": replayed["crew.json"]}
    assert (replayed["out/report.md"], backups(project)) == (b"kettle,10", [])

    project.write("out/mine.txt", "Mine.")
    edited = contents(project)
    project.cli("sample", "report", "-n", "1")
    assert (len(server.requests), contents(project)) == (asked + 1, edited)
