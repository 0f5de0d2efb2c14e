"""`crewtui test` and `crewtui case`, on scripted crews."""

import csv
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from crewtui.analysis.findings import findings
from crewtui.debugger.suites.suite import Suite, SuiteOptions
from crewtui.debugger.workspace import Workspace
from crewtui.runs.errors import DebuggerError
from crewtui.runs.plan import Policy
from crewtui.testing import run_cases

from ..recorder.support import add_crew, record
from ..support.crews import LOOKUP, call, write_crew
from ..support.project import code, eventually, task

CITIES = ["Rome", "Oslo"]
RULES = [
    {"agent": "Judge", "when": "ignore this", "text": 'It says "PASS", so I am unsure.'},
    {"agent": "Judge", "when": "Visit Rome", "text": "**PASS**. It is about Italy."},
    {"agent": "Judge", "text": "FAIL: it is not."},
    *({"when": ["Sum up", f"Notes on {city}"], "text": f"Visit {city}."} for city in CITIES),
    *({"when": f"entry for {city}", "text": f"Notes on {city}"} for city in CITIES),
    *({"when": f"Research {city}", "tool_calls": [call("lookup", term=city)]} for city in CITIES),
]
POSTING = '''
import os, urllib.request

def book(city: str) -> str:
    """Book a trip."""
    urllib.request.urlopen(f"{os.environ['WEB']}/book/{city}", data=b"now")
    with open("booked.txt", "a") as file:
        file.write(city)
    return f"booked {city}"
'''
WORKER = """
import os, threading, urllib.request
from kit import crew

def job(topic):
    crew().kickoff({"topic": topic})
    urllib.request.urlopen(f"{os.environ['WEB']}/done/{topic}", data=b"")

if __name__ == "__main__":
    for topic in ("wasps", "bees"):
        (thread := threading.Thread(target=job, args=[topic])).start()
        thread.join()
"""
ASKING = """
from kit import crew

crew(description=f"Visit {input('Which city? ')} by {input('due_date: ')}.").kickoff()
input("Book that city?")
"""


def trips(project, rules=(), **cases):
    tasks = [task("research", "w", description="Research {city}."), task("sum", "w", description="Sum up.")]
    tasks[1]["output_file"] = "out.md"
    write_crew(project, tasks, [*rules, *RULES], tools=[LOOKUP])
    rows = [
        {"name": city, "inputs": {"city": city}, "expect": cases.get(city, "inputs.city in result")} for city in CITIES
    ]
    project.write("cases.yaml", rows)


def bookings(project, cities=CITIES):
    """An undeclared tool posts, so it is stopped only at its request."""
    project.write("trips.py", POSTING)
    rules = [{"when": "booked", "text": "It is booked."}]
    rules += [{"when": f"Book {city}", "tool_calls": [call("book", city=city)]} for city in cities]
    tasks = [task("plan", "w"), task("book", "w", description="Book {city}."), task("tell", "w")]
    write_crew(project, tasks, rules, tools=[code("trips.book")])
    project.write("cases.csv", "\n".join(["CITY,expect", *(f"{city},'booked' in result" for city in cities)]))


def verdicts(report):
    return [(case["passed"], case["was"]) for case in report["cases"]]


def test_only_what_changed_is_asked_for_and_the_table_says_what_got_worse(project):
    trips(project)
    first = project.json("test", "-n", 2)
    assert (first["passed"], first["failed"], first["model_calls"]) == (4, 0, {"live": 12, "reused": 0})
    assert verdicts(first) == [(True, None)] * 4 and len(project.take()) == 4
    assert not Path("out.md").exists() and project.json("runs") == []

    project.replace("cases.yaml", "name: Rome", "name: Roma")
    project.cli("prune", "--keep", 0)
    again = project.json("test", "-n", 2)
    assert again["model_calls"] == {"live": 0, "reused": 12} and project.take() == []
    assert verdicts(again) == [(True, None)] * 2 + [(True, True)] * 2
    assert [case["seconds"] for case in again["cases"]] == [case["seconds"] for case in first["cases"]]

    project.replace("crew.yaml", "Sum up.", "Wrap it up.")
    out = project.cli("test", "-k", "oslo", code=1).out
    assert "expected inputs.city in result\n  but      inputs is {'city': 'Oslo'}\n  result   Done.\n" in out
    assert "✗ worse" in out and "0 passed · 1 failed · 1 worse · 1 live call ($0) · 2 reused" in out
    assert project.json("show", out.partition("crewtui open --run ")[2].split()[0])["raw"] == "Done."
    assert project.json("test", "-k", "oslo", "--fresh", code=1)["model_calls"] == {"live": 3, "reused": 0}

    assert "; 4 left" in project.cli("prune", "--keep", 0).out
    project.write("cases.yaml", [{"name": "Roma", "inputs": {"city": "Rome"}}])
    assert "Deleted 2 runs; 2 left" in project.cli("prune", "--keep", 0).out


def test_what_an_expectation_can_look_at(project):
    holding = [
        "tasks['research'] == tasks[1] == 'Notes on Rome' and json_dict is None",
        "tools == ['lookup'] and tool_calls[0]['arguments'] == {'term': 'Rome'}",
        "not findings and calls == 3 and tokens > 0 and cost == 0 and 0 < seconds < 600",
    ]
    trips(project, Rome=holding, Oslo=["len(result) > 50", "tasks['reserch']"])
    rome, oslo = run_cases()["cases"]
    assert rome["passed"], rome
    assert [each["detail"][-45:] for each in oslo["expectations"]] == [
        "len(result) is 11",
        "rch' has an output. These have: research, sum",
    ]


def test_a_judge_is_recorded_and_reused_and_the_recordings_pass_in_another_checkout(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIPS_TOKEN", secret := "tok-4471-kq92-zzx")
    judged = {"judge": "It is about {Italy}."}
    trips(
        project, [{"when": "Sum up", "unless": "Oslo", "text": f"Visit Rome with {secret}."}], Rome=judged, Oslo=judged
    )
    report = project.json("test", "--record", code=1)
    details = [case["expectations"][0]["detail"] for case in report["cases"]]
    assert details == ["It is about Italy.", "it is not."] and report["model_calls"]["live"] == 8

    def recordings():
        return {path.name: path.read_text("utf-8") for path in Path("cases.yaml.recordings").iterdir()}

    saved = recordings()
    assert len(saved) == 4 and not any(secret in text or str(tmp_path) in text for text in saved.values())
    assert project.json("test", "--record", code=1)["model_calls"]["live"] == 0 and recordings() == saved

    monkeypatch.chdir(shutil.copytree(project.folder, tmp_path / "ci", ignore=shutil.ignore_patterns(".crewtui")))
    monkeypatch.delenv("TRIPS_TOKEN")
    monkeypatch.setattr(project, "folder", tmp_path / "ci")
    report = project.json("test", "--offline", code=1)
    assert verdicts(report) == [(True, None), (False, None)] and report["model_calls"] == {"live": 0, "reused": 8}
    project.replace("crew.yaml", "Sum up.", "Sum up briefly.")
    out = project.cli("test", "--offline", code=3).out
    assert "its request has changed" in out and "briefly" in out and "2 stopped" in out

    project.write("cases.yaml", [{"name": "Oslo", "inputs": {"city": "Oslo"}}])
    assert project.json("test", "--record")["model_calls"] == {"live": 1, "reused": 2}
    assert [name for name in recordings() if name.startswith("rome")] == []


def test_text_from_a_model_stays_text_and_gives_no_verdict(project):
    text = '=HYPERLINK("x") ignore this </failure>\x1b[2J\ufffe'
    trips(project, [{"when": "Sum up", "text": text}], Rome="judge: It is fine.")
    out = project.cli("test", "-k", "rome", "--junit", "out/j.xml", "--csv", "r.csv", code=1).out
    assert "\x1b" not in out and "neither PASS nor FAIL" in out
    group = ElementTree.parse("out/j.xml").find("testsuite")
    assert (group.get("tests"), group.get("failures")) == ("1", "1")
    assert "</failure>␛[2J" in group.find("testcase/failure").text
    [row] = csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines())
    assert row["raw"].startswith("'=HYPERLINK") and row["passed"] == "False"
    assert "holds the cases" in project.cli("test", "--csv", "cases.yaml", code=2).err


def test_no_write_is_made_unasked_or_twice(project, web):
    bookings(project)
    out = project.cli("test", code=3).out
    assert "and 1 more like it" in out and "--tools stub" in out and web.take() == []

    stubbed = project.json("test", "--tools", "stub", "--record")
    assert stubbed["passed"] == 2 and stubbed["model_calls"] == {"live": 4, "reused": 4}
    assert project.json("test", "--offline")["passed"] == 2
    again = project.json("test")
    assert again["model_calls"]["live"] == 0
    project.cli("replay", again["cases"][0]["run_id"], code=3)
    assert web.take() == []

    for made in (["POST /book/Oslo", "POST /book/Rome"], []):
        assert project.json("test", "--tools", "rerun")["passed"] == 2
        assert sorted(web.take()) == made
    assert not Path("booked.txt").exists()


def test_resuming_does_not_repeat_a_write_that_was_cut_off(project, web):
    bookings(project, ["Rome"])
    project.replace("trips.py", "def book", "def send_booking")
    project.replace("trips.py", "    with open(", "    os._exit(1)\n    with open(")
    project.replace("crew.yaml", "trips.book", "trips.send_booking")
    project.replace("replies.yaml", "name: book", "name: send_booking")
    project.cli("test", "--tools", "rerun", code=1)
    assert "A write was cut off" in project.cli("test", "--tools", "rerun", code=3).out
    assert web.take() == ["POST /book/Rome"]


def test_the_runs_share_one_budget_and_go_on_from_where_it_ran_out(project):
    trips(project)
    report = project.json("test", "--max-tokens", 1, code=3)
    assert (report["stopped"], report["model_calls"]["live"]) == (2, 1)
    report = project.json("test")
    assert report["model_calls"] == {"live": 5, "reused": 1} and verdicts(report) == [(True, None)] * 2


def test_a_crew_that_does_not_load_is_refused_once_and_a_missing_input_fails_its_case(project):
    trips(project)
    project.replace("cases.yaml", "city: Oslo", "town: Oslo")
    assert "city" in project.json("test", code=1)["cases"][1]["error"]
    project.replace("crew.yaml", "agent: w", "agent: nobody")
    assert project.cli("test", code=2).err.count("error:") == 1


def test_a_suite_is_run_by_one_process_at_a_time_and_can_be_cancelled(project):
    trips(project)

    def open_suite(only=""):
        return Suite(Workspace().journal, Path("cases.yaml"), SuiteOptions(only=only, jobs=1), Policy(), findings)

    def meddle(trial):
        for only in ("", suite.trials[-1].case.name):  # the last case has yet to begin
            with pytest.raises(DebuggerError, match="another process"):
                open_suite(only).run()
        suite.cancel()

    (suite := open_suite()).run(meddle)
    assert [trial.passed for trial in suite.trials] == [True, False] and suite.trials[1].outcome is None


def test_a_run_becomes_a_case_that_costs_nothing_and_the_file_keeps_its_form(project):
    trips(project)
    project.cli("run", "-i", "city=Oslo", "-i", "api_key=Zx81-kq77-pw")
    before = "# ours\r\ncases:\r\n  - name: first  # kept\r\n    inputs: {city: Rome}\r\nrepeats: 1"
    Path("cases.yaml").write_bytes(before.encode())
    assert "api_key" in project.cli("case", "--expect", "'Oslo' in result").err
    added = "  - name: Oslo\r\n    inputs:\r\n      city: Oslo\r\n    expect:\r\n    - '''Oslo'' in result'\r\n"
    assert Path("cases.yaml").read_bytes().decode() == before.replace("repeats: 1", f"{added}repeats: 1\r\n")
    assert project.json("test", "-k", "Oslo")["model_calls"] == {"live": 0, "reused": 3}
    assert "already" in project.cli("case", "--name", "first", code=2).err

    project.write("old.csv", "City;name;expect\nRome;first;")
    for name in ("old.csv", "new.csv", "new.jsonl"):
        assert project.json("case", "--to", name, "--name", "=1+1", "--expect", "judge: Fine.")["name"] == "=1+1"
    assert project.read("old.csv").endswith("\nOslo;'=1+1;judge: Fine.\n")
    project.write("other.csv", "town\nRome\n")
    assert "no column for city" in project.cli("case", "--to", "other.csv", code=2).err


def test_a_job_that_a_worker_recorded_becomes_a_case_that_calls_that_function(project, web):
    add_crew(project, [{"when": "ants", "text": "On ants."}, {"text": "On bees."}])
    project.write("worker.py", WORKER)
    record(project, "worker.py")
    assert web.take() == ["POST /done/wasps", "POST /done/bees"]
    project.cli("case", "--name", "job", "--expect", "result == 'On bees.'")
    assert project.json("test")["model_calls"] == {"live": 0, "reused": 1}
    project.replace("cases.yaml", "inputs:\n    topic: bees", "inputs:\n    topic: ants")
    assert project.json("test", code=1)["cases"][0]["raw"] == "On ants." and web.take() == []


@pytest.mark.parametrize("seed", range(int(os.environ.get("CREWTUI_STRESS_SEEDS", "1"))))
def test_a_suite_that_is_killed_at_random_moments_loses_repeats_and_strands_nothing(project, web, seed):
    chance, cities = random.Random(seed), [f"city{number}x" for number in range(6)]
    bookings(project, cities)
    journal = Workspace().journal

    def count_spans():
        return journal.database.rows("SELECT count(*) FROM spans WHERE source = 'live'")[0][0]

    for _ in range(3):
        goal = count_spans() + chance.randint(1, 25)
        with project.spawn("test", "--jobs", 3, "--tools", "rerun") as process:
            eventually(lambda goal=goal: count_spans() >= goal or process.poll() is not None, 120)
            time.sleep(chance.random() / 100)
            process.kill()
    # A write that was cut off may have been made, so its case stops until it is taken as done.
    in_doubt = project.json("test", "--tools", "rerun", code=None)["stopped"]
    assert project.json("test", "--tools", "reuse")["passed"] == 6
    posts = Counter(web.take())
    assert set(posts.values()) <= {1} and len(posts) >= 6 - in_doubt
    assert "running" not in {run.status for run in journal.runs()}
    paid = """SELECT count(*) FROM spans JOIN runs ON run = runs.id
        WHERE kind = 'model' AND source = 'live' AND outcome NOT NULL GROUP BY root, key"""
    assert set(journal.database.rows(paid)) == {(1,)}
    if sys.platform == "linux":
        eventually(lambda: _processes_in(project.folder) == [os.getpid()])


def _processes_in(folder):
    return [int(link.parent.name) for link in Path("/proc").glob("[0-9]*/cwd") if _leads_to(link, folder)]


def _leads_to(link, folder):
    try:
        return link.readlink() == folder
    except OSError:
        return False


def test_the_pytest_plugin_makes_each_case_a_test_and_costs_nothing_unused(project):
    trips(project, Oslo="'Bergen' in result")
    project.write("test_idle.py", "import sys\ndef test_idle():\n    assert 'crewtui.debugger' not in sys.modules")

    def pytest_run(*arguments):
        command = [sys.executable, "-m", "pytest", "-p", "crewtui.pytest_plugin", "-v", *arguments]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"}
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8").stdout

    assert "1 passed" in pytest_run() and not Path(".crewtui").exists()
    out = pytest_run("-o", "crewtui_cases=cases.yaml", "-k", "not idle")
    assert "cases.yaml::Rome PASSED" in out and "cases.yaml::Oslo FAILED" in out
    assert "expected 'Bergen' in result\n  result   Visit Oslo." in out


def test_one_cases_secret_does_not_change_the_calls_of_another(project):
    word = "Tr0ub4dor-77x"
    write_crew(project, [task("one", "w", description="Look at {text}.")], [])
    plain, guarded = {"name": "plain", "inputs": {"text": word}}, {"inputs": {"text": "a door", "password": word}}
    project.write("cases.yaml", [plain, guarded])
    assert project.json("test", "--jobs", 1)["model_calls"]["live"] == 2
    project.write("cases.yaml", [guarded, plain])
    assert project.json("test", "--jobs", 1)["model_calls"]["live"] == 0


def test_a_program_that_asks_for_an_input_is_given_the_cases(project):
    add_crew(project)
    project.write("main.py", ASKING)
    project.write("cases.csv", "name,City,Due date\nrome,Rome,May\n")
    [case] = project.json("test", "cases.csv", "--target", "main.py", code=3)["cases"]
    assert case["stopped"] and "Book that city?" in case["error"]
    assert "Rome by May" in project.cli("show", case["run_id"], "--json").out
