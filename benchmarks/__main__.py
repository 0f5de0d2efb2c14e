import argparse
import importlib.metadata
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from tests.support.server import ModelServer

from . import (
    assistants,
    beside_crewai,
    bisecting,
    boundary,
    flows,
    large,
    long_runs,
    reading,
    recording,
    scaling,
    suites,
)
from .bench import Bench

GROUPS = [
    beside_crewai.first_screen,
    beside_crewai.edit_and_replay,
    beside_crewai.whole_runs,
    beside_crewai.per_task,
    boundary.crossings,
    boundary.checking,
    recording.time_added,
    recording.memory,
    recording.listing,
    suites.suite,
    assistants.replay_after_an_edit,
    long_runs.further_tries,
    long_runs.debugged_crewai,
    long_runs.long_loop,
    long_runs.large_run,
    large.many_spans,
    bisecting.profiles,
    large.large_texts,
    flows.long_flow,
    reading.outline,
    reading.fields,
    large.idle,
    scaling.ten_times,
    bisecting.bisections,
]
ONLY_IF_NAMED = [bisecting.bisections]  # it takes about as long as all the others


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"any of: {', '.join(group.__name__ for group in GROUPS)}")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("crewai", "litellm", "textual"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}\n")
    print("| Work | crewtui | Beside | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        bench = Bench(Path(folder).resolve(), server, arguments.repeats)
        for group in GROUPS:
            if group.__name__ in arguments.only or not (arguments.only or group in ONLY_IF_NAMED):
                started = time.monotonic()
                group(bench)
                print(f"{group.__name__} took {time.monotonic() - started:.0f} s", file=sys.stderr)


main()
