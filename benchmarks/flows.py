"""The screen on a Flow of 30 methods that has gone round its loop 500 times."""

from tests.support.direct import Direct
from tests.support.flows import CLAIMS, CLAIMS_CALLS, program
from tests.support.terminal import Terminal

from .bench import CREWTUI
from .large import time_keys


def long_flow(bench):
    project = bench.project("long_flow")
    calls = CLAIMS_CALLS.replace("audit_offer>rework", "audit_offer>rework draft_offer " * 499 + "audit_offer>rework")
    direct = Direct(project.folder)
    direct.run(program(CLAIMS, calls, draft_offer=lambda: {"offer": "A line of the offer. " * 100}))
    direct.journal.close()
    with Terminal([CREWTUI, "open", "--run", "1"], cwd=project.folder) as terminal:
        terminal.expect("finished")
        time_keys("a Flow of 30 methods and 1,000 calls", terminal, ["f", *"kkkkkkkk1\r3jjjjjjjj" * 2])
