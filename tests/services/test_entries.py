"""Which code a recorded request replays through. The crews are the built-in engine's, which starts quickly."""

import json
import subprocess

import pytest

from ..recorder.support import add_crew, record, runs
from ..support.project import ROOT
from .support import add_programs, record_in

KEY = "k3y-Of-The-Service-77"


@pytest.fixture
def service(project, python, web, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("SERVICE_KEY", KEY)
    add_crew(project)
    return project


def replayed(project, python, run, *options):
    outcome = project.cli("replay", run, "--json", "--python", python, *options)
    assert outcome.json["model_calls"] == {"live": 0, "reused": 1}, outcome
    return outcome


def test_the_shapes_of_a_fastapi_service(service, python, web, monkeypatch):
    add_programs(service, "shapes.py")
    record_in(python, service, "shapes.py")
    recorded = {run["label"].removeprefix("POST /"): run["run_id"] for run in runs(service)}
    assert set(recorded) == {"model", "raw", "background", "stream", "method", "opaque", "task", "thread"}
    web.take()
    starts = service.read("starts.log")
    monkeypatch.setenv("SERVICE_KEY", "the-Desks-0wn-Key-12")

    refused = service.cli("replay", recorded.pop("opaque"), "--python", python, code=2).err
    assert "its argument `lock` is not data" in refused and "Move the kickoff into a function" in refused
    for run in recorded.values():
        assert len(replayed(service, python, run).err.splitlines()) == 2  # its task, and the summary
    assert (web.take(), service.read("starts.log")) == ([], starts)

    service.cli("export", recorded["model"], "-o", "x.crewrun")
    assert KEY not in service.read("x.crewrun") and "hunter2" not in service.read("x.crewrun")
    replayed(service, python, "x.crewrun", "--offline")
    service.cli("export", recorded["background"], "-o", "x.crewrun")  # its decorator made a request too
    replayed(service, python, "x.crewrun", "--offline")

    # A new answer would be published a second time.
    service.write("replies.yaml", [{"text": "Another line."}])
    stopped = service.cli("replay", recorded["model"], "--python", python, "-i", "topic=moons", code=3)
    assert "/published" in stopped.err and web.take() == []
    assert service.json("runs")[0]["inputs"] == {"topic": "moons"}


def test_a_django_view_is_given_its_request(service, python):
    if subprocess.run([python, "-c", "import rest_framework"], capture_output=True, check=False).returncode:
        pytest.skip("the services' environment has no Django REST framework")
    add_programs(service, "django_site.py", "django_views.py")
    record_in(python, service, "django_site.py")
    recorded = runs(service)
    stored = b"".join(path.read_bytes() for path in service.folder.glob(".crewtui/recorded/*"))
    assert len(recorded) == 6 and b"hunter2" not in stored and b"c00kie" not in stored
    for run in recorded:
        replayed(service, python, run["run_id"])
        assert service.json("runs")[0]["inputs"] == run["inputs"]


JOB = """
    import os
    from concurrent.futures import ThreadPoolExecutor
    from kit import crew

    class Settings:
        pass

    def handle(topic, extra=None):
        return crew().kickoff({"topic": topic})

    if __name__ == "__main__":
        ThreadPoolExecutor().submit(handle, "tides").result()
"""


@pytest.fixture
def exported(project):
    """A queue's job, recorded and exported. Gives a function that replays a copy whose entry has been altered."""
    add_crew(project)
    project.write("worker.py", JOB)
    record(project, "worker.py")
    project.cli("export", "-o", "x.crewrun")

    def replay(code=2, **changes):
        recording = json.loads(project.read("x.crewrun"))
        recording["run"]["plan"]["target"]["entry"] |= changes
        project.write("y.crewrun", json.dumps(recording))
        return project.cli("replay", "y.crewrun", "--offline", code=code).err

    return replay


def test_a_recording_calls_only_the_projects_code(project, exported):
    outside = project.write("../outside.py", "open('ran.log', 'w').close()\ndef handle(topic): pass")
    (project.folder / "link.py").symlink_to(outside)
    place = {"file": "worker.py", "module": "worker"}
    project.write(".crewtui/recorded/planted.py", outside.read_text("utf-8"))
    for file in ("../outside.py", str(outside), "link.py", ".crewtui/recorded/planted.py"):
        assert "not code of this project" in exported(file=file, module="outside")
    assert "no longer defines" in exported(name="os.getcwd")
    assert "no longer defines" in exported(name="crew")  # it is only imported there
    for complaint, argument in {
        "not code of this project": {"$": "textual", "class": "os:chdir", "text": "."},
        "code and not data": {"$": "global", **place, "name": "ThreadPoolExecutor"},
        "no longer defines": {"$": "object", **place, "name": "ThreadPoolExecutor", "fields": {}},
    }.items():
        assert complaint in exported(arguments={"topic": argument})
    assert "is damaged" in exported(arguments="tides")
    assert not (project.folder / "ran.log").exists()


def test_a_kickoff_without_inputs_is_listed_with_its_functions_texts(project):
    add_crew(project)
    job = JOB.replace('{"topic": topic}', "").replace('"tides"', '"tides", {"tone": "dry", "api_key": "x1", "n": 1}')
    project.write("worker.py", job)
    project.replace("kit.py", "{topic}", "it")
    record(project, "worker.py")
    for _ in ("listed", "read"):
        assert runs(project)[0]["inputs"] == {"topic": "tides", "tone": "dry"}
        project.cli("show", 1)


def test_todays_function_may_differ(project, exported):
    project.replace("worker.py", "topic, extra=None", "topic, *, tone='dry'")
    exported(code=0)
    project.replace("worker.py", "tone='dry'", "tone")
    assert "worker.py:8: handle now needs `tone`" in exported()
    project.replace("worker.py", "def handle", "def take")
    assert "began in handle, which worker.py no longer defines" in exported()


def test_the_class_is_called_where_no_function_can_be(project, server):
    add_programs(project, "classes.py")
    record(project, "classes.py")
    recorded = runs(project)
    assert [run["label"] for run in recorded] == ["Desk", "Edition", "in_its_own_loop", "without_a_crew"]
    assert len(server.take()) == 4
    for run in recorded:
        assert project.json("replay", run["run_id"])["model_calls"] == {"live": 0, "reused": 1}


DESK_JOB = """
    import os, urllib.request
    from concurrent.futures import ThreadPoolExecutor
    from kit import crew, tool

    def tell(text):
        urllib.request.urlopen(os.environ["WEB"] + "/page/told", text.encode()).read()

    def log(name, row):
        header = "" if os.path.exists(name) else "what\\n"
        with open(name, "a") as file:
            file.write(f"{header}{row}\\n")

    @tool
    def account() -> str:
        "Looks the account up."
        log("lookups.csv", "looked")
        return open("accounts.txt").read() + os.environ["REGION"]

    def handle(topic):
        log("answers.csv", crew(account).kickoff({"topic": topic}).raw)
        tell("done")

    def guarded(lock):
        tell("checked")
        handle("tides")

    if __name__ == "__main__":
        ThreadPoolExecutor().submit(guarded, iter([])).result()
"""


def test_a_desk_needs_none_of_the_services_files_variables_or_secrets(project, web, monkeypatch):
    token = "ghp_" + "a1B2" * 9
    add_crew(project, [{"turn": 1, "tool_calls": [{"name": "account", "arguments": {}}]}, {"text": f"It is {token}"}])
    project.write("worker.py", DESK_JOB)
    own = [project.write(name, token) for name in ("accounts.txt", "answers.csv", "lookups.csv")]
    monkeypatch.setenv("REGION", "north")
    record(project, "worker.py")
    web.take(), monkeypatch.delenv("REGION")
    for file in own:
        file.unlink()

    assert project.json("replay")["model_calls"] == {"live": 0, "reused": 2}
    assert web.take() == [] and not any(file.exists() for file in own)
    project.cli("diff", 1, 2)  # the replay starts inside `guarded`, so it lacks that one's request
    project.replace("worker.py", 'tell("done")', "pass")
    project.cli("replay", 1)
    assert "only in the first run" in project.cli("diff", 1, 3, code=1).out
