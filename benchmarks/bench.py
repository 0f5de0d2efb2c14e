"""What every measurement uses: a place to work, a server, and medians."""

import compileall
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.support.project import ROOT, Project

BIN = Path(sys.executable).parent
CREWTUI = str(BIN / "crewtui")


class Bench:
    def __init__(self, folder, server, repeats):
        self.folder, self.server, self.repeats = folder, server, repeats
        compileall.compile_dir(ROOT / "crewtui", quiet=1)  # as in an installed wheel
        os.environ.pop("CREWTUI_DIR", None)
        os.environ |= server.env | {
            "CREWAI_DISABLE_TELEMETRY": "true",
            "CREWAI_DISABLE_VERSION_CHECK": "true",
            "CREWAI_TRACING_ENABLED": "false",
            "OTEL_SDK_DISABLED": "true",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "UV_NO_SYNC": "1",
            "UV_OFFLINE": "1",
            "XDG_CONFIG_HOME": str(folder / "config"),
            "XDG_DATA_HOME": str(folder / "data"),
            "PATH": f"{folder}{os.pathsep}{BIN}{os.pathsep}{os.environ['PATH']}",
        }

    def project(self, name):
        (self.folder / name).mkdir()
        return Project(self.folder / name)

    def medians(self, *measures):
        """The measures take turns, so that a busy moment falls on all alike. A first round warms the disk cache."""
        rounds = [[measure() for measure in measures] for _ in range(self.repeats + 1)][1:]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]


def timed(project, *command, codes=(0,)):
    started = time.perf_counter()
    ended = subprocess.run(command, cwd=project.folder, capture_output=True, stdin=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    assert ended.returncode in codes, ended.stderr.decode()[-2000:]
    return seconds


def show(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.{0 if seconds >= 0.02 else 1}f} ms"


def row(work, ours, beside="", ratio="", target="", met=None):
    verdict = "" if met is None else ": met" if met else ": **missed**"
    print(f"| {work} | {ours} | {beside} | {ratio} | {target}{verdict} |", flush=True)


def sooner(work, ours, theirs, name, times):
    target = f"{times}x" if times > 1 else "faster"
    row(work, show(ours), f"{name} {show(theirs)}", f"{theirs / ours:.1f}x sooner", target, theirs / ours >= times)


def within(work, ours, base, name, factor):
    ratio = ours / base
    row(work, show(ours), f"{name} {show(base)}", f"{ratio:.2f}x", f"at most {factor}x", ratio <= factor)
