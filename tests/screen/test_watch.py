"""`watch`: a real server under the screen."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from crewtui.debugger.workspace import Workspace
from crewtui.runs.plan import Policy

from ..crewai.support import needs_crewai, obedient
from ..support.project import eventually, is_alive
from ..support.screen import WIDE
from ..support.watching import Watching, watching


async def test_only_the_request_that_hits_a_breakpoint_is_held(project, web, look):
    async with watching(project, breakpoints=["task:polish if 'Ada' in text"]) as screen:
        assert "No crew has started yet" in screen.text
        held = screen.ask("Ada")
        await screen.sees("paused before polish")
        assert (await screen.ask("Bo")).text == "A polished line."
        assert (await screen.ask("nobody")).status_code == 500
        await screen.until(lambda: "LookupError" in screen.text and "✓ GET /ask/Bo" in screen.text)
        assert not held.done() and "paused before polish" in screen.text
        await look(screen, "held")

        screen.session.supply("polish", "By hand.")
        await screen.press("c")
        assert (await held).text == "By hand."
        await screen.sees("✓ GET /ask/Ada")
        screen.app.main.requests.focus()
        await screen.press("end")
        assert "It failed before any crew started, at shop.py:" in screen.text
        await look(screen, "failed", wide=False)
        await screen.press("home")
        assert "ready with [redacted" in screen.text

    assert [(run["label"], run["inputs"]) for run in project.json("runs")] == [
        ("GET /ask/Bo", {"name": "Bo"}),
        ("GET /ask/Ada", {"name": "Ada"}),
    ]
    assert len(web.take()) == 2
    assert project.json("replay", "--offline")["raw"] == "A polished line." and web.take() == []
    assert not any(b"Zq81hT0kx93LmPw7" in file.read_bytes() for file in (project.folder / ".crewtui").glob("*.db*"))


@needs_crewai[0]
@needs_crewai[1]
async def test_a_held_request_takes_edits_and_can_be_moved_to_the_desk(project, web, server):
    server.answer = obedient
    async with watching(project, "crewai", "gpt-4o-mini", ["model if task == 'polish'"]) as screen:
        edited = screen.ask("Ada")
        await screen.sees("paused before model")
        first, second = screen.session.stop.span.request["messages"]
        screen.session.edit_request(messages=[first, second | {"content": "SAY Edited"}])
        await screen.press("c")
        assert (await edited).text == "Edited" and len(server.take()) == 2

        moved = screen.ask("Bo")
        await screen.until(lambda: "Bo" in screen.watch.shown.label and "paused before model" in screen.text)
        project.replace("shop.py", "Polish it for {name}.", "SAY Mended")
        await screen.press("R")
        assert (await moved).status_code == 500  # or the service would pay for the rest as well
        assert any("↳ GET /ask/Bo" in line and " paused │" in line for line in screen.lines)
        assert "held" not in screen.text
        await screen.press("c")
        assert screen.session.run.tasks[-1].span.result["raw"] == "Mended"
        assert (len(server.take()), len(web.take())) == (2, 2)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ([sys.executable, "-c", "print('bye'); raise SystemExit(3)"], "The program exited with code 3."),
        (["no-such-program"], "The program can't be started"),
    ],
)
async def test_it_says_how_the_program_ended(project, command, said):
    with closing(Workspace().watch(command, Policy(watched=True))) as watch:
        watch.start(command)
        screen = Watching(watch, 0)
        async with screen.app.run_test(size=WIDE) as screen.pilot:
            await screen.sees(said)


def test_a_stranger_on_the_port_is_hung_up_on_and_a_killed_debugger_takes_the_program_along(project):
    project.write("idle.py", "import os, time\nprint(os.getpid())\ntime.sleep(600)")
    driver = """
        import json, sys, time
        from crewtui.debugger.workspace import Workspace
        from crewtui.runs.plan import Policy

        watch = Workspace().watch(["idle"], Policy(watched=True))
        watch.start([sys.executable, "idle.py"])
        while not watch.log:
            time.sleep(0.01)
        print(json.dumps([int(watch.log), watch._listener.screen["port"]]), flush=True)
        time.sleep(600)
    """
    with subprocess.Popen([sys.executable, project.write("driver.py", driver)], stdout=subprocess.PIPE) as debugger:
        try:
            pid, port = json.loads(debugger.stdout.readline())
            with socket.create_connection(("127.0.0.1", port)) as stranger, stranger.makefile("rb") as lines:
                hello = {
                    "reply": "guess",
                    "python": "",
                    "environment": {},
                    "secrets": [],
                    "begun": None,
                    "failed": None,
                }
                stranger.sendall(json.dumps(hello).encode() + b"\n")
                assert len(lines.readlines()) == 1 and is_alive(pid)
        finally:
            debugger.kill()
    eventually(lambda: not is_alive(pid))
