"""The real command in a real terminal."""

import signal

import pytest

from ..support.project import COMMAND, eventually, is_alive
from ..support.terminal import Terminal


def opened(*arguments):
    terminal = Terminal([*COMMAND, *arguments])
    terminal.expect("paused before")
    return terminal


def test_the_demo_runs_to_its_end_and_leaves_nothing(project):
    with opened("demo") as terminal:
        terminal.send("c")
        terminal.expect("finished")
        children = terminal.children
        terminal.send("q")
        assert terminal.wait() == 0 and b"run 1 finished" in terminal.output
        assert terminal.modes == terminal.original_modes and b"\x1b[?1049l" in terminal.output
    assert children and not any(map(is_alive, children)) and not list(project.folder.iterdir())


@pytest.mark.parametrize("ending", ["ctrl+c", "closed", "terminated", "killed"])
def test_however_the_screen_ends_no_process_stays_and_the_run_resumes(release_notes, ending):
    with opened("open") as terminal:
        terminal.send("n")
        terminal.expect("paused before assess")
        children = terminal.children
        if ending == "closed":
            terminal.hang_up()
            terminal.process.wait(30)
        elif ending == "killed":
            terminal.process.kill()
        else:
            terminal.send("\x03") if ending == "ctrl+c" else terminal.process.send_signal(signal.SIGTERM)
            assert terminal.wait() == 130 and terminal.modes == terminal.original_modes
        eventually(lambda: not any(map(is_alive, children)))
    assert children and release_notes.json("replay")["model_calls"] == {"live": 3, "reused": 2}


def test_breakpoint_hands_the_terminal_to_pdb_and_takes_it_back(release_notes):
    release_notes.replace("tools.py", "    return ", "    breakpoint()\n    return ")
    with opened("open") as terminal:
        terminal.send("n")
        terminal.expect("(Pdb)")
        terminal.send("p len(subjects) * 111\n")
        terminal.expect("555")
        terminal.send("c\n")
        terminal.expect("paused before assess")
        terminal.send("n")
        terminal.expect("paused before draft")
        terminal.send("q")
        assert terminal.wait() == 0
    assert "no terminal" in release_notes.spawn("run").communicate()[1]


def test_ctrl_z_gives_the_terminal_back_until_the_shell_resumes_it(release_notes):
    with opened("open") as terminal:
        terminal.send("\x1a")
        eventually(lambda: terminal.is_suspended)
        assert terminal.modes == terminal.original_modes
        terminal.process.send_signal(signal.SIGCONT)
        eventually(lambda: terminal.modes != terminal.original_modes)
        terminal.send("n")
        terminal.expect("paused before assess")


def test_a_past_run_opens_as_it_ended(release_notes):
    release_notes.cli("run")
    with Terminal([*COMMAND, "open", "--run", "last"]) as terminal:
        terminal.expect("finished")
        assert terminal.children == []


def test_dialogs_reach_the_terminal_however_fast_they_are_stacked(release_notes):
    release_notes.cli("run")
    escape = "\x1b[27u"
    with Terminal([*COMMAND, "open", "--run", "last"]) as terminal:
        terminal.expect("finished")
        for keys, drawn in [("?", "has the focus"), ("/time zone", "collect ›"), (f"Hd{escape}", "enter opens")]:
            terminal.send(keys)
            terminal.expect(drawn)
            terminal.send(escape)
            terminal.expect("Timeline")
        terminal.send(f"?{escape}/time zone")
        terminal.expect("collect ›")


def test_a_crew_that_is_slow_to_be_refused_still_exits_2(release_notes):
    release_notes.write("tools.py", "import time\ntime.sleep(2)")
    with Terminal([*COMMAND, "open"]) as terminal:
        terminal.expect("loading")
        assert terminal.wait() == 2 and b"crew.yaml:13: agent 'maintainer'" in terminal.output
