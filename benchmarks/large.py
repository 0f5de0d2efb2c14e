"""The screen and the commands, on small runs and on large ones."""

import os
import time
from pathlib import Path

from tests.support.project import agent, code, task
from tests.support.terminal import Terminal

from . import crews
from .bench import CREWTUI, row, show, timed, within
from .beside_crewai import drawn_after
from .long_runs import recorded

TAB, PAGE_UP, PAGE_DOWN, END, HOME = "\t", "\x1b[5~", "\x1b[6~", "\x1b[F", "\x1b[H"
BACK_TAB = "\x1b[Z"
ESCAPE = "\x1b[27u"  # as the kitty protocol sends it; Textual waits 100 ms to be sure of a lone ESC byte
DIALOGS = "?HBe/\x10"  # help, runs, breakpoints, the editor, find and the palette


def time_keys(work, terminal, keys):
    """From a key to the last byte before 0.1 s of silence. Keys that draw nothing are left out."""
    times = []
    for key in keys:
        terminal.quieten()
        sent, last = terminal.send(key), None
        while terminal.read(0.1 if last else 0.5):
            last = time.perf_counter()
        times += [last - sent] if last else []
    assert len(times) > 0.8 * len(keys)
    key_row(work, times)


def time_typing(work, terminal, text):
    """From a letter to its echo, while the search for the letters before it is still going."""
    times = []
    for end, letter in enumerate(text, 1):
        sent = terminal.send(letter)
        times.append(terminal.expect(text[:end]) - sent)
        while (left := sent + 0.15 - time.perf_counter()) > 0:
            terminal.read(left)
    key_row(work, times)


def key_row(work, times):
    times = sorted(times)
    slow = times[int(len(times) * 0.95)]
    figures = f"median {show(times[len(times) // 2])}, 95% {show(slow)}, worst {show(times[-1])}"
    row(f"Key to paint: {work}", figures, target="95% within 50 ms", met=slow <= 0.05)


def many_spans(bench):
    small, large = (recorded(bench, (CREWTUI,), *shape) for shape in [(4, 1, 1), (1000, 9, 10)])
    command = [CREWTUI, "open", "--run", "1"]
    little, big = bench.medians(*(lambda p=project: drawn_after(p, command, "finished") for project in (small, large)))
    within("Opening a run of 101,000 spans", big, little, "a run of 17", 2)
    with Terminal(command, cwd=large.folder) as terminal:
        terminal.expect("finished")
        tasks = [*"kkkk1k2k3k", PAGE_UP, PAGE_UP, HOME, END] * 4
        timeline = [TAB, *[*"kk h", PAGE_UP, *" jjj", PAGE_DOWN] * 5]
        time_keys(
            "1,000 tasks, 101,000 spans, with history", terminal, [*tasks, *timeline, *"," * 30, *"." * 30, *"zz" * 3]
        )
        time_keys("opening and closing a dialog", terminal, [key for each in DIALOGS * 5 for key in (each, ESCAPE)])
        terminal.send("/")
        terminal.expect("any prompt")
        time_typing("a letter in find, 101,000 spans", terminal, "Do the step999 step and nothing else at all")
        status = Path(f"/proc/{terminal.process.pid}/status").read_text()
        megabytes = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    row("Peak memory after all that", f"{megabytes:.0f} MB", target="under 200 MB", met=megabytes < 200)
    for arguments in (["check"], ["diff", "1", "1"], ["why", "12 EUR"], ["why", "absent"], ["runs"]):
        codes = (1,) if "absent" in arguments else (0,)
        little, big = (timed(project, CREWTUI, *arguments, codes=codes) for project in (small, large))
        row(f"`{' '.join(arguments)}`, 17 spans", show(little), f"101,000 spans {show(big)}")


def large_texts(bench):
    project = crews.plain(bench.project("steps"), 1000, crews.SCRIPTED)
    with Terminal([CREWTUI, "open"], cwd=project.folder) as terminal:
        terminal.expect("paused before")
        time_keys("stepping live through 1,000 tasks", terminal, "nnnssssjbbk" * 6)

    project = bench.project("text")
    shapes = {"lines": "'A line of prose, with **bold** in it.\\n' * 135_000", "line": "'word ' * 1_000_000"}
    project.write("hooks.py", "\n".join(f"def {name}(output): return True, {text}" for name, text in shapes.items()))
    project.write("replies.yaml", [{"text": "Done."}])
    tasks = [*(task(name, "w", guardrail=code(f"hooks.{name}"), context=[]) for name in shapes), task("reader", "w")]
    project.write("crew.yaml", {"agents": {"w": agent("Worker")}, "tasks": tasks})
    timed(project, CREWTUI, "run")
    with Terminal([CREWTUI, "open", "--run", "1"], cwd=project.folder) as terminal:
        terminal.expect("finished")
        scrolling = [*[PAGE_DOWN] * 12, END, *[PAGE_UP] * 12, *"kkkk", HOME]
        output = ["k", TAB, TAB, *scrolling, BACK_TAB, BACK_TAB]
        prompt = [*"jj12O", *scrolling]  # a tab's number also gives it the focus, and `O` unfolds the outline
        time_keys("5 MB outputs, in many lines and in one", terminal, [*output, *output, *prompt])


def idle(bench, seconds=10):
    project = bench.project("idle")
    project.copy_sample("supplier_quotes")
    with Terminal([CREWTUI, "open", "-b", "delegation"], cwd=project.folder) as terminal:
        terminal.expect("paused before")
        terminal.send("c")
        terminal.expect("paused before delegation")
        terminal.quieten(2)
        processes = [terminal.process.pid, *terminal.children]

        def used():
            stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in processes)
            return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

        before = used()
        time.sleep(seconds)
        share = (used() - before) / seconds
    row(
        f"Paused at a delegation, {len(processes)} processes",
        f"{share:.1%} of a core",
        target="under 1%",
        met=share < 0.01,
    )
