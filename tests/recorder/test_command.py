"""`crewtui record` and `crewtui.record()`: what counts as a run, and that the program never suffers."""

import contextlib
import os
import random
import subprocess
import sys
import time

import pytest

from crewtui.debugger.workspace import Workspace

from ..support.project import eventually
from ..support.systems import WINDOWS
from .support import add_crew, files, lines_of, record, runs


def test_the_command_keeps_its_streams_its_exit_code_and_its_own_sitecustomize(project, monkeypatch):
    project.write("site/sitecustomize.py", "import builtins; builtins.OWN = 'own'")
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site"))
    program = "import sys; print(input(), OWN, [name for name in sys.modules if 'crewtui.' in name]); sys.exit(7)"
    out, err = record(project, "-c", program, stdin="typed\n", code=7)
    assert out == "typed own []\n"
    assert "nothing was recorded, since no Python process" in err
    assert not (project.folder / ".crewtui").exists()
    assert "name the command" in project.cli("record", code=2).err
    assert "can't start no-such-program" in project.cli("record", "--", "no-such-program", code=2).err


def test_a_script_is_one_run_whose_writes_are_not_made_again_even_in_another_checkout(project, web, monkeypatch):
    add_crew(project, [{"turn": 1, "tool_calls": [{"name": "notify", "arguments": {}}]}, {"text": "Sent."}])
    project.write(
        "main.py",
        """
        import os, secrets, sys, urllib.request, uuid
        from time import time
        from kit import crew, tool

        def post(path, text):
            headers = {"X-Api-Key": os.environ["SHOP_KEY"]}
            request = urllib.request.Request(os.environ["WEB"] + path, text.encode(), headers)
            return urllib.request.urlopen(request).read().decode()

        @tool
        def notify() -> str:
            "Tells the shop."
            return post("/page/notify", "hello")

        for topic in (sys.argv[1], input()):
            ticket = f"{uuid.uuid4()} {secrets.token_hex(4)} {time()}"
            done = crew(notify).kickoff({"topic": f"{topic} {ticket} in {os.getcwd()}"})
        post("/page/done", done.raw)
        """,
    )
    monkeypatch.setenv("SHOP_KEY", "production-8f3k2j9d")
    record(project, "main.py", "cats", stdin="dogs\n")
    assert len(web.take()) == 3
    [file] = files(project)
    assert "production-8f3k2j9d" not in file.read_text("utf-8")

    project.move_to("desk")
    monkeypatch.setenv("SHOP_KEY", "testing-1a2b3c4d")
    [run] = runs(project)
    assert (run["label"], run["status"]) == ("main.py", "finished")
    assert project.json("replay")["model_calls"] == {"live": 0, "reused": 4}
    project.replace("main.py", "/page/done", "/page/finished")
    assert "recorded elsewhere" in project.cli("replay", code=3).err
    assert web.take() == []


def test_each_job_of_a_loop_a_thread_or_a_worker_process_is_a_run(project):
    add_crew(project)
    project.write(
        "main.py",
        """
        import logging, multiprocessing, threading, uuid
        from concurrent.futures import ThreadPoolExecutor
        from kit import crew

        def new_id():
            return str(uuid.uuid4())

        def handle(topic):
            crew().kickoff({"topic": topic, "id": new_id()})
            with open(f"{topic}.log", "a") as log:
                log.write("done")
            assert "bad" not in topic, "it went wrong afterwards"

        def work(jobs):
            while jobs:
                try:
                    handle(jobs.pop())
                except AssertionError:
                    logging.exception("a job failed")

        if __name__ == "__main__":
            new_id()
            work(["loop1", "loop-bad", "loop2"])
            for target, given in [(work, ["worker1", "worker2"]), (handle, "thread-bad")]:
                (thread := threading.Thread(target=target, args=(given,))).start()
                thread.join()
            with ThreadPoolExecutor(1) as pool:
                kept = [pool.submit(handle, topic) for topic in ("pool1", "pool-bad", "pool2")]
            for number, method in enumerate(multiprocessing.get_all_start_methods()[:2]):
                process = multiprocessing.get_context(method).Process(target=handle, args=(f"child{number}",))
                process.start()
                process.join()
        """,
    )
    record(project, "main.py")
    listed, workspace = runs(project), Workspace()
    assert len(listed) == len(files(project)) == len({run["inputs"]["id"] for run in listed}) == (10 if WINDOWS else 11)
    for summary in listed:
        topic, run = summary["inputs"]["topic"], workspace.find_run(summary["run_id"])
        assert (run.label, run.status) == ("handle", "failed" if "bad" in topic else "finished"), topic
        assert [span.name for span in run.spans if span.kind == "disk"] == [f"{topic}.log"]
        assert run.plan.target.entry["arguments"] == {"topic": topic}


def test_a_worker_that_goes_on_for_ever_keeps_nothing(project):
    add_crew(project)
    project.write(
        "main.py",
        """
        import gc, sqlite3, sys, threading
        from kit import crew

        def growth(step, times):
            counts = []
            for start in (0, times):
                for number in range(start, start + times):
                    step(number)
                gc.collect()
                counts.append(sys.getallocatedblocks())
            return counts[1] - counts[0]

        def consume(topics):
            while topics:
                crew().kickoff({"topic": topics.pop()})

        def in_thread(number):
            (thread := threading.Thread(target=consume, args=([f"{number}a", f"{number}b"],))).start()
            thread.join()

        if __name__ == "__main__":
            database = sqlite3.connect("polls.db")
            database.execute("CREATE TABLE polls (number)")
            print(growth(lambda number: database.execute(f"INSERT INTO polls VALUES ({number})"), 1500))
            print(growth(in_thread, 50))
        """,
    )
    out, err = record(project, "main.py")
    assert "recorded 200 runs" in err
    assert max(map(int, out.split())) < 1500, out  # a run that was kept would leave hundreds of objects


def test_a_signal_that_comes_while_a_job_is_being_closed_still_ends_the_program(project):
    add_crew(project)
    project.write(
        "main.py",
        """
        import signal, sys
        from kit import crew
        from crewtui.recorder.run_file import FileLink

        def handle(topic):
            crew().kickoff({"topic": topic})

        def end(*arguments, end=FileLink.end):
            end(*arguments)
            signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, lambda *_: sys.exit(7))
        FileLink.end, jobs = end, ["first", "second"]
        while jobs:
            handle(jobs.pop(0))
        """,
    )
    _, err = record(project, "main.py", code=7)
    assert err.startswith("crewtui: recorded 1 run.")


def test_each_test_is_a_run(project):
    add_crew(project)
    project.write(
        "test_it.py",
        """
        from kit import crew
        def test_good(): crew().kickoff({"topic": "a"})
        def test_bad(): assert crew().kickoff({"topic": "b"}).raw == "other"
        def test_without_a_crew(): open("x.log", "a").write("x")
        """,
    )
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    record(project, "-m", "pytest", "-q", "test_it.py", code=1)
    found = [(run["label"], run["status"]) for run in runs(project)]
    assert found == [("test_it.py::test_good", "finished"), ("test_it.py::test_bad", "failed")]


def test_record_from_inside_keeps_the_trace_and_hides_a_secret_that_it_learns_late(project, web):
    pytest.importorskip("opentelemetry.trace")
    add_crew(project)
    project.write(
        "main.py",
        """
        import crewtui, os, urllib.request
        from opentelemetry import trace
        from kit import crew

        tally = crewtui.record()
        assert crewtui.record() is tally
        with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(0xABC, 1, False))):
            crew().kickoff({"topic": "Zq81hT0kx93LmPw7"})
        request = urllib.request.Request(os.environ["WEB"] + "/page", headers={"X-Api-Key": "Zq81hT0kx93LmPw7"})
        urllib.request.urlopen(request).read()
        print(tally)
        """,
    )
    ended = subprocess.run([sys.executable, "main.py"], capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("<recorded 1, lost 0>\n", "")
    [file] = files(project)
    assert lines_of(file)[0]["inputs"] == {"topic": "[redacted]"}
    assert "Zq81hT0kx93LmPw7" not in file.read_text("utf-8")
    assert len(runs(project, "--find", f"{0xABC:032x}")) == 1
    project.cli("run", "main.py")  # under the debugger, the call does nothing
    assert files(project) == [file]


def test_a_folder_that_cannot_be_written_or_a_fault_of_ours_loses_only_the_recording(project):
    add_crew(project)
    project.write(
        "main.py",
        """
        import errno, os, urllib.request
        from kit import crew
        from crewtui.capture import entries, environment
        from crewtui.recorder import run_file

        def fail(error):
            def failing(*args):
                raise error
            return failing

        def handle(trouble):
            owner, name, error = trouble
            before = getattr(owner, name)
            setattr(owner, name, error and fail(error))
            os.environ["GREETING"] = name
            print(crew().kickoff({"topic": os.environ["GREETING"]}).raw)
            setattr(owner, name, before)

        open(".crewtui", "w").close()
        troubles = [
            (os, "getlogin", None),
            (run_file, "_write", OSError(errno.ENOSPC, "No space left on device")),
            (entries, "find_entry", KeyError("sk-a-secret")),
            (environment, "learn_from_setting", None),
        ]
        while troubles:
            handle(troubles.pop(0))
            if os.path.isfile(".crewtui"):
                os.unlink(".crewtui")
        """,
    )
    out, err = record(project, "main.py")
    assert out == "A fine line.\n" * 4
    recorded, *lost = err.splitlines()
    assert recorded.startswith("crewtui: recorded 1 run.")
    for line, reason in zip(lost, ["can't be written", "No space left", "(KeyError at", "(TypeError at"], strict=True):
        assert line.startswith("crewtui: lost all or part of 1 run: ")
        assert reason in line
    assert len(files(project)) == 1


def test_the_cap_holds_all_along_and_failed_runs_are_dropped_last(project):
    add_crew(project, [{"when": "bad", "error": "refused"}, {"text": "A fine line."}])
    project.write(
        "main.py",
        """
        import contextlib, os
        from kit import crew

        jobs, most = [f"{'bad' if number < 3 else 'good'} {number}" for number in range(120)] + ["huge " * 30_000], 0
        while jobs:
            with contextlib.suppress(Exception):
                crew().kickoff({"topic": jobs.pop(0)})
            most = max(most, sum(entry.stat().st_size for entry in os.scandir(".crewtui/recorded")))
        print(most)
        """,
    )
    out, err = record(project, "main.py", options=["--max-disk", "0.1"])
    assert int(out) <= 0.1 * 2**20
    assert "older runs to stay under 0.1 MB" in err
    assert "past the limit of 0.05 MB for one" in err
    topics = [run["inputs"]["topic"] for run in runs(project)]
    assert topics[:3] == ["bad 0", "bad 1", "bad 2"]
    assert topics[3:] == [f"good {number}" for number in range(123 - len(topics), 120)]
    files(project)[0].unlink()
    assert len(runs(project)) == len(topics) - 1
    project.cli("prune", "--keep", 2)
    assert len(runs(project)) == len(files(project)) == 2


WORKER = """
    import os, sys, time
    from kit import crew, tool

    @tool
    def pay() -> str:
        "Pays."
        with open("paid.log", "a") as log:
            log.write(f"{os.getpid()}\\n")
        while os.path.exists("hold"):
            time.sleep(0.01)
        return "paid"

    def handle(number):
        crew(pay).kickoff({"topic": f"{os.getpid()}-{number}"})

    number = 0
    while True:
        handle(number := number + 1)
"""


def test_a_kill_at_any_moment_leaves_runs_that_open_and_a_live_run_is_not_listed(project):
    add_crew(project, [{"turn": 1, "tool_calls": [{"name": "pay", "arguments": {}}]}, {"text": "Paid."}])
    project.write("main.py", WORKER)
    chance, paid = random.Random(15), 0
    for attempt in range(int(os.environ.get("CREWTUI_STRESS_SEEDS", "4"))):
        hold = project.write("hold", "") if attempt == 0 else None
        process = project.spawn("record", "--", sys.executable, "main.py", start_new_session=True)
        eventually(lambda: (project.folder / "paid.log").exists() and project.read("paid.log"))
        if hold:
            assert (len(files(project)), runs(project)) == (1, [])
        time.sleep(chance.random() / 20)
        number = 9 if hold or WINDOWS else chance.choice([2, 9, 15])
        os.kill(process.pid, number)
        if number == 2:  # Python drops a ctrl+c that comes inside a library's finalizer, so it is pressed again
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.send_signal(number)
        _, err = process.communicate(timeout=60)  # the pipes close only once the worker is gone too
        assert process.returncode == (number if WINDOWS else -number)
        assert ("crewtui: recorded" in err) == (number != 9)
        paid += len(project.take("paid.log"))
        if hold:
            hold.unlink()
            assert [run["status"] for run in runs(project)] == ["interrupted"]
    workspace = Workspace()
    opened = [workspace.find_run(run["run_id"]) for run in runs(project)]
    assert not any("damaged" in run.error["message"] for run in opened if run.error)
    assert sum(run.status != "finished" for run in opened) <= attempt + 1
    # Each payment that was made is known to have begun.
    assert sum(span.kind == "disk" for run in opened for span in run.spans) >= paid
