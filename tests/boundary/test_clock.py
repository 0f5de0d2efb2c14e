"""The clock, chance and generated ids: a replay is given what the project's code read."""

import json
import os
import subprocess
import sys
import textwrap
import time

import pytest

from crewtui.capture import generated_ids
from crewtui.capture.clock.deadlines import uses_in

from ..support.crews import live
from ..support.systems import WINDOWS
from .test_files import contents, write_program

EVERY_READ = """
import dataclasses, datetime as dt, email.utils, pickle, random, secrets, time, uuid
from concurrent.futures import ThreadPoolExecutor
from random import shuffle

import numpy, pendulum, pydantic


class Order(pydantic.BaseModel):
    id: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4)
    at: dt.datetime = pydantic.Field(default_factory=dt.datetime.now)


@dataclasses.dataclass
class Ticket:
    at: float = dataclasses.field(default_factory=time.time)


def job(number):
    time.sleep(0.05 * (number == int(os.environ.get("SLOW", 0))))
    return uuid.uuid4()


def before(inputs):
    began, cards = time.perf_counter(), list(range(20))
    shuffle(cards)
    assert type(pickle.loads(pickle.dumps(dt.datetime.now()))) is dt.datetime
    assert pickle.loads(pickle.dumps(time.time)) is time.time
    clock = [dt.datetime.now(), dt.datetime.now(dt.timezone.utc), dt.datetime.utcnow(), dt.datetime.today(),
             dt.date.today(), time.time(), time.time_ns(), time.strftime("%c %Z"), time.localtime(), time.gmtime(),
             time.ctime(), email.utils.formatdate(), pendulum.now("UTC"), Order().at, Ticket(),
             time.perf_counter() - began]
    with ThreadPoolExecutor(2) as pool:
        chance = [uuid.uuid4(), uuid.uuid1(), random.random(), cards, random.Random().random(), secrets.token_hex(8),
                  numpy.random.rand(), numpy.random.default_rng().random(), Order().id, *pool.map(job, range(2))]
    Path("read.json").write_text(json.dumps({"clock": repr(clock), "chance": repr(chance), "key": secrets.token_hex()}))
    return {"read": repr([clock, chance])}
"""


def test_a_replay_reads_what_its_recording_read(project, monkeypatch):
    write_program(project, EVERY_READ, description="{read}")
    assert "--clock now" not in project.cli("run").err
    first = json.loads(project.read("read.json"))

    project.replace("program.py", "def before(inputs):\n", "def before(inputs):\n    tempfile.mktemp()\n")
    monkeypatch.setenv("SLOW", "1")
    assert project.cli("replay").err.count("--clock now") == 1
    again = json.loads(project.read("read.json"))
    assert live(project) == []
    assert (again["clock"], again["chance"]) == (first["clock"], first["chance"])
    assert again["key"] != first["key"]

    assert "--clock now" not in project.cli("replay", "--clock", "now").err
    today = json.loads(project.read("read.json"))
    assert today["chance"] == first["chance"]
    assert today["clock"] != first["clock"]


def test_a_seeded_program_draws_as_it_would_alone_even_when_its_tool_is_served(project):
    source = '''
    import random

    def before(inputs):
        random.seed(7)
        return {"first": random.random()}

    def draw() -> str:
        """Draw."""
        return f"did draw: {random.random()}"

    def after(output):
        Path("last.txt").write_text(str(random.random()))
        return output
    '''
    write_program(project, source, calls=["draw"])
    alone = [sys.executable, "-c", "import random; random.seed(7); print([random.random() for _ in 'abc'][-1])"]
    expected = subprocess.run(alone, capture_output=True, text=True).stdout.strip()
    project.cli("run")
    assert project.read("last.txt") == expected
    assert "--clock now" not in project.cli("replay").err
    assert (project.read("last.txt"), live(project, "tool")) == (expected, [])


def test_a_deadline_runs_its_full_time_and_other_reads_past_the_recording_are_real(project, monkeypatch):
    source = """
    import time

    def before(inputs):
        began, deadline = time.monotonic(), time.time() + 0.3
        while time.time() < deadline and "WAIT" in os.environ:
            pass
        stamps = [time.time() for _ in range(1 + ("WAIT" in os.environ))]
        Path("waited.json").write_text(json.dumps([time.monotonic() - began, stamps]))
        return inputs
    """
    write_program(project, source)
    project.cli("run")
    _, [recorded] = json.loads(project.read("waited.json"))
    monkeypatch.setenv("WAIT", "1")
    project.cli("replay", "--from", "t")
    waited, [again, beyond] = json.loads(project.read("waited.json"))
    assert 0.25 < waited < 10
    assert again == recorded
    assert beyond == pytest.approx((project.folder / "waited.json").stat().st_mtime, abs=1.5 if WINDOWS else 0.2)
    project.cli("export", "-o", "run.crewrun")
    assert project.read("run.crewrun").count('"kept"') < 1100


def test_live_steps_meet_a_recorded_deadline_and_sign_with_the_real_clock(project, monkeypatch, web):
    source = '''
    import urllib.request
    start = time.time()
    LIMITS = {"end": start + 1.5}

    def work() -> str:
        """Work."""
        start = time.time()
        seen = [time.time() < LIMITS["end"]]
        seen.append(0 <= time.time() - start < 1)
        seen.append(time.time())
        return "did work: " + json.dumps(seen)

    def after(output):
        timestamp = str(int(time.time()))
        address = f"{os.environ['WEB']}/{os.environ.get('PAGE')}"
        urllib.request.urlopen(urllib.request.Request(address, headers={"X-Timestamp": timestamp}))
        urllib.request.urlopen(f"{os.environ['WEB']}/same?timestamp={timestamp}&signature={hash(timestamp)}")
        return output
    '''
    write_program(project, source, calls=["work"])
    project.cli("run")
    web.take()
    time.sleep(1.5)
    began = time.time()
    monkeypatch.setenv("PAGE", "new")
    project.cli("replay")
    assert web.take() == ["GET /new"]
    assert int(web.last_headers["X-Timestamp"]) >= int(began)
    project.cli("replay", "--from", "t")
    [result] = [span["result"] for span in project.json("show")["spans"] if span["kind"] == "tool"]
    in_time, own_stopwatch, now = json.loads(result.removeprefix("did work: "))
    assert (in_time, own_stopwatch, now > began) == (True, True, True)


def test_which_reads_measure_time(tmp_path):
    source = """\
    start = time.time()
    title = "Report of " + datetime.now().isoformat()
    self.limit = int(time.time() * 1000)
    stamp = time.time()
    while datetime.now() < end: pass
    print(now - start, now > self.limit, stamp)
    """
    (path := tmp_path / "program.py").write_text(textwrap.dedent(source))
    assert {line for line, use in uses_in(str(path)).items() if use.measures} == {1, 3, 5}


def test_only_ids_that_were_generated_here_are_left_out_of_a_request():
    def request(generated):
        generated_ids.note_uuid(bytes.fromhex(generated.replace("-", "")))
        ids = generated_ids.GeneratedIds()
        return ids, ids.neutralise(f"{generated} about {given}, again {generated}")

    given, old, new = (f"{digit * 8}-1111-4111-8111-{digit * 12}" for digit in "abc")
    (first, sent), (second, sent_again) = request(old), request(new)
    assert sent == sent_again == f"<generated id 1> about {given}, again <generated id 1>"
    assert second.restore(first.neutralise_echoes(f"reply to {old}")) == f"reply to {new}"


def test_a_live_tool_reads_the_real_clock_and_one_that_is_redone_reads_what_it_read(project):
    source = '''
    import random, uuid
    CART = []

    def add() -> str:
        """Add."""
        CART.append(f"{time.time()} {uuid.uuid4()} {random.random()}")
        return "did add:"

    def after(output):
        Path("cart.json").write_text(json.dumps(CART))
        return output
    '''
    write_program(project, source, calls=["add"])
    carts = []
    for command in (["run"], ["replay"], ["replay", "--from", "t"]):
        project.cli(*command)
        carts.append(set(json.loads(project.read("cart.json"))[0].split()))
    assert carts[0] == carts[1]
    assert carts[0].isdisjoint(carts[2])


def test_a_replay_packs_the_same_archives(project):
    source = """
    import zipfile

    def after(output):
        os.makedirs("out", exist_ok=True)
        Path("out/report.md").write_text("report")
        os.utime("out/report.md", (int(os.environ["DATE"]),) * 2)
        shutil.make_archive("all", "zip", "out")
        with tarfile.open("all.tar.gz", "w:gz") as archive:
            archive.add("out/report.md")
        with zipfile.ZipFile("one.zip", "w") as archive:
            archive.writestr("report.md", "report")
        with gzip.open("rows.gz", "at") as file:
            file.write("row")
        return output
    """
    write_program(project, source)
    packed = []
    for command, date in (("run", "1700000000"), ("replay", "1800000000")):
        os.environ["DATE"] = date
        assert ("--clock now" in project.cli(command).err) == (command == "replay")
        packed.append(contents(project))
    assert packed[0] == packed[1]
