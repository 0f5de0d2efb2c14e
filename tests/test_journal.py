"""The journal and recordings: what is stored, and what happens when storing goes wrong."""

import json
import shutil
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crewtui import Session
from crewtui.runs.plan import Plan, Target
from crewtui.runs.run import FORMAT
from crewtui.store.journal import Journal
from crewtui.testing import assert_replays

from .support.crews import LOOKUP, busy_crew, call, chain, write_crew
from .support.project import agent, code, task
from .support.server import KEY, Reply
from .support.systems import WINDOWS, is_private, posix_only

FIXTURES = Path(__file__).with_name("formats")
JOURNAL = ".crewtui/journal.db"


def test_the_folder_is_private_and_can_be_moved(project, monkeypatch):
    chain(project)
    assert project.json("runs") == [] and not (project.folder / ".crewtui").exists()
    monkeypatch.setenv("CREWTUI_DIR", "elsewhere")
    project.cli("run")
    folder = project.folder / "elsewhere"
    assert is_private(folder) and project.read("elsewhere/.gitignore") == "*\n"


def test_eight_processes_share_one_journal(project):
    busy_crew(project)
    processes = [project.spawn("run", "--json") for _ in range(8)]
    printed = [process.communicate() for process in processes]
    assert all(out for out, _ in printed), [err for out, err in printed if not out]
    ids = {json.loads(out)["run_id"] for out, _ in printed}
    shown = [project.json("show", run_id) for run_id in ids]
    assert len(ids) == 8 and {(run["status"], run["raw"], len(run["spans"])) for run in shown} == {
        ("finished", "All is joined.", 17)
    }


def test_a_live_run_is_shown_as_running_and_cannot_be_replayed_or_pruned(project):
    chain(project)
    with Session.open() as session:
        session.next().wait()
        assert project.json("show")["status"] == "running"
        assert "still running" in project.cli("replay", code=2).err
        assert project.json("prune", "--keep", "0") == {"deleted": []}
        assert session.resume().wait().status == "finished"


@pytest.mark.parametrize("damage", ["garbage", "torn", "newer", "foreign"])
def test_a_journal_that_cannot_be_used_is_explained_and_left_alone(project, damage):
    chain(project)
    project.spawn("run").communicate()
    path = project.folder / JOURNAL
    with closing(apsw.Connection(str(path))) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        database.execute(f"PRAGMA user_version = {({'newer': 99, 'foreign': 0}).get(damage, FORMAT)}")
    if damage in ("garbage", "torn"):
        kept = path.read_bytes()[: 4096 * (damage == "torn")]
        path.write_bytes(kept + b"not a database" * 5000)
    before = path.read_bytes()
    for command in ("run", "show", "replay"):
        message = project.cli(command, code=2).err
        assert (
            "journal.db" in message
            and {"newer": "newer crewtui", "foreign": "other database"}.get(damage, "damaged") in message
        )
    assert path.read_bytes() == before


@posix_only("Windows can't limit the size of a process's files; test_disks.py fills a disk there")
def test_a_full_disk_stops_the_run_and_leaves_it_resumable(project):
    import resource

    chain(project, [f"t{number}" for number in range(30)])
    process = project.spawn("run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)))
    errors = process.communicate()[1]
    assert process.returncode == 1 and "disk full" in errors and "Traceback" not in errors
    resumed = project.json("replay")
    assert resumed["raw"] == "Result of t29." and resumed["model_calls"]["reused"] > 0


def test_an_agent_loop_is_stored_in_linear_space(project):
    def stored(turns):
        shutil.rmtree(project.folder / ".crewtui", ignore_errors=True)
        rules = [{"unless": f"for {turn}.", "tool_calls": [call("lookup", term=f"{turn}.")]} for turn in range(turns)]
        write_crew(project, [task("a", "w")], rules, agents={"w": agent("W", tools=[LOOKUP], max_iter=turns + 1)})
        project.cli("run")
        with closing(apsw.Connection(str(project.folder / JOURNAL))) as database:
            return database.execute("SELECT sum(length(body)) FROM pieces").fetchone()[0]

    assert stored(60) < 10 * stored(6)


def test_prune_never_breaks_a_run_that_it_keeps(project):
    chain(project)
    project.cli("run")
    project.cli("run", "-i", "unused=1")
    with Session.replay(2) as session:
        session.next().wait()
    assert project.json("prune", "--keep", "1") == {"deleted": ["1"]}
    project.cli("replay", "--offline")
    assert project.json("prune", "--keep", "1") == {"deleted": ["2", "3"]}
    assert project.json("replay", "--offline")["raw"] == "Result of four."
    project.cli("prune", "--keep", "0")
    with closing(apsw.Connection(str(project.folder / JOURNAL))) as database:
        assert database.execute("SELECT count(*) FROM pieces").fetchone() == (0,)


def test_the_journal_may_lie_in_a_folder_of_any_name(project, monkeypatch):
    chain(project)
    monkeypatch.setenv("CREWTUI_DIR", "café 100% #" if WINDOWS else "caf\udce9 100% #?")
    project.cli("run")
    assert project.json("replay", "--offline")["model_calls"]["reused"] == 4


def test_no_key_is_stored_or_shown(project, server):
    own, from_file = "sk-own-9876543210fedcba", "tok-dotenv-555555555555"
    project.write(".env", f"SEARCH_TOKEN={from_file}")
    leak = "import os\ndef leak():\n    print(os.environ['SEARCH_TOKEN'])\n    return os.environ['OPENAI_API_KEY']"
    project.write("leaky.py", leak)
    worker = agent("Worker", {"model": "openai/m", "api_key": own}, tools=[code("leaky.leak")])
    project.write("crew.yaml", {"agents": {"w": worker}, "tasks": [task("a", "w")]})
    server.answer = lambda request: (
        Reply(f"bad key {request.headers['Authorization']}", status=401)
        if request.tool_results
        else Reply(calls=[("leak", {})])
    )
    ran = project.cli("run", "--json", "-i", f"pasted={KEY}", code=1)
    assert "bad key Bearer [redacted " in ran.err
    project.cli("export", "-o", "x.crewrun")
    project.cli("export", "-o", "x.html")
    files = [*project.folder.glob(".crewtui/*"), *project.folder.glob("x.*")]
    everything = (
        b"".join(map(Path.read_bytes, files)) + (ran.out + ran.err + project.cli("show", "--json").out).encode()
    )
    assert not [key for key in (KEY, own, from_file) if key.encode() in everything]


def test_a_recording_travels_and_is_a_regression_test(project, monkeypatch):
    busy_crew(project)
    project.cli("run", "--set", "left=Found both, by hand.")
    shown = project.json("show")
    project.cli("export", "-o", "x.crewrun")
    assert str(project.folder) not in project.read("x.crewrun")
    desk = shutil.copytree(project.folder, project.folder.with_name("desk"), ignore=shutil.ignore_patterns(".crewtui"))
    project.folder = desk
    monkeypatch.chdir(desk)
    project.take()

    assert project.json("show", "x.crewrun")["spans"] == shown["spans"]
    assert assert_replays("x.crewrun")["raw"] == "All is joined." and not (desk / ".crewtui").exists()
    assert project.json("replay", "x.crewrun", "--offline")["model_calls"]["live"] == 0 and project.take() == []
    project.cli("diff", "x.crewrun", "last")

    project.replace("crew.yaml", "Do the join step", "Do the last step")
    assert "[-join-]{+last+}" in project.cli("replay", "x.crewrun", "--offline", code=3).err
    with pytest.raises(AssertionError, match=r"\[-join-\]\{\+last\+\}"):
        assert_replays("x.crewrun")


def test_the_regression_helper_notices_a_removed_task(project):
    chain(project, ["one", "two"])
    project.cli("run")
    project.cli("export", "-o", "x.crewrun")
    project.write("crew.yaml", project.read("crew.yaml").partition("- name: two")[0])
    with pytest.raises(AssertionError, match="two: only in the first run"):
        assert_replays("x.crewrun")
    assert "two: only in the first run" in project.cli("replay", "x.crewrun", "--offline", code=3).err


@pytest.mark.parametrize(
    "target",
    [{"folder": ".."}, {"path": "../crew.yaml"}, {"kind": "function", "path": "os:abort"}, {"python": "./evil"}],
)
def test_a_recording_chooses_no_interpreter_and_no_code_outside_the_directory(project, target):
    chain(project)
    project.cli("run")
    project.cli("export", "-o", "x.crewrun")
    data = json.loads(project.read("x.crewrun"))
    data["run"]["plan"]["target"] |= target
    project.write("x.crewrun", json.dumps(data))
    project.write("../crew.yaml", "not the crew")
    outcome = project.cli("replay", "x.crewrun", "--offline", code=None)
    assert outcome.code == 0 if "path" not in target else outcome.code == 2 and "--target" in outcome.err


JSON = st.none() | st.booleans() | st.integers(-3, 2**70) | st.text(max_size=3) | st.just([]) | st.just({})


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 999), min_size=2, max_size=7), JSON)
def test_a_damaged_recording_opens_or_is_refused(project, path, value):
    data = holder = json.loads((FIXTURES / "1" / "run.crewrun").read_text())
    for step in path:
        parent, key = holder, list(holder)[step % len(holder)] if isinstance(holder, dict) else step % len(holder)
        holder = parent[key]
        if not holder or not isinstance(holder, (dict, list)):
            break
    parent[key] = value
    project.write("x.crewrun", json.dumps(data))
    for command in (["show"], ["why", "joined"], ["diff", FIXTURES / "1" / "run.crewrun"]):
        outcome = project.cli(*command, "x.crewrun", code=None)
        assert outcome.code in (0, 1) or "x.crewrun" in outcome.err


def test_what_is_stored_never_has_a_gap(project):
    """A served span is stored late. One that follows it on another branch must not be stored without it."""
    busy_crew(project)
    project.cli("run")
    stored = []

    def look():
        with closing(apsw.Connection(str(project.folder / JOURNAL))) as database:
            stored.append(database.execute("SELECT count(*), max(id) FROM spans WHERE run = 2").fetchone())

    with Session.replay() as session:
        session.subscribe(lambda _: look())
        session.resume().wait()
    assert len(stored) > 30 and all(count == last for count, last in stored)


def test_a_run_that_takes_the_id_of_a_dropped_one_stays_locked(tmp_path, monkeypatch):
    """The runs of a batch share a journal, so one may begin at any moment of another's end."""
    with closing(Journal(tmp_path)) as journal:
        plan, later = Plan(Target("script", "main.py", str(tmp_path), "builtin")), []
        dropped, committing = journal.begin(plan, "dropped"), journal._committing
        other = threading.Thread(target=lambda: later.append(journal.begin(plan, "later")))

        @contextmanager
        def then_another_begins():
            with committing():
                yield
            other.start()
            other.join(0.2)

        monkeypatch.setattr(journal, "_committing", then_another_begins)
        journal.end(dropped)
        other.join()
        assert (later[0].id, journal.status(later[0].id, "running")) == (dropped.id, "running")
