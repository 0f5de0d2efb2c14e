"""Bisections with no child process, and a crew with one step that is wrong half the time."""

import random
import re
from functools import partial

from crewtui.analysis.bisecting.hints import hints_for
from crewtui.analysis.findings import findings
from crewtui.debugger.bisection import Bisection
from crewtui.debugger.state import State
from crewtui.runs.plan import Policy

from .crews import TOOLS
from .project import agent, code, task
from .server import Reply

STAGES = ["gather", "sort", "price", "check", "draft", "review", "notify", "report"]
EXPECT = '"spoiled" not in result'


class DirectBatch:
    """Runs a bisection's jobs through the `direct` fixture, and so through the real rules of replay."""

    def __init__(self, direct, program, policy):
        self._direct, self._program, self._policy = direct, program, policy

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def run(self, jobs):
        for job in jobs:

            def at_stop(controller, job=job):
                if controller.question and (choice := job.answer(controller.question)):
                    controller.answer(choice)

            tools = self._policy.tools or "reuse"
            run = self._direct._launch(self._program, job.plan, at_stop=at_stop, tools=tools, sandboxed=True)
            job.state = State(job.plan.target, run=run, question=self._direct.question)
        return jobs


def bisected(direct, program, run, expect=EXPECT, fresh=False, **policy):
    batch, hints = DirectBatch(direct, program, Policy(**policy)), partial(hints_for, [expect])
    bisection = Bisection(
        direct.journal, run, [expect], Policy(**policy), findings=findings, hints=hints, fresh=fresh, batch=batch
    )
    list(bisection.results())
    return bisection


class Relay:
    """A model for eight tasks, each of which passes on whether its context was sound.

    The culprit is wrong in the first run, and half the time after that. No text points to it: the other tasks only
    pass a code on, and the last turns that into a word. With `wordy`, no answer ever comes twice.
    """

    def __init__(self, culprit, seed, wordy=False):
        self.culprit, self.wordy, self.draws, self.requests = culprit, wordy, random.Random(seed), 0
        self._has_slipped = False

    def say(self, stage, prompt):
        self.requests += 1
        is_spoiled = any(f"{earlier}-b" in prompt for earlier in STAGES)
        if stage == self.culprit:
            is_spoiled, self._has_slipped = not self._has_slipped or self.draws.random() < 0.5, True
        wording = " " + "".join(self.draws.choices("abcdefgh", k=8)) if self.wordy else ""
        if stage == STAGES[-1]:
            return f"The report is {'spoiled' if is_spoiled else 'sound'}.{wording}"
        return f"{stage}-{'b' if is_spoiled else 'a'}{wording}"

    def __call__(self, request):
        """As the `answer` of a ModelServer. `notify` first sends a message."""
        stage = re.search(r"Do the (\w+) step", request.text)[1]
        if stage == "notify" and request.tools and not request.tool_results:
            self.requests += 1
            return Reply(calls=[("send", {"text": "It is nearly done."})])
        return self.say(stage, request.text)


def write_relay(project):
    """The crew for a Relay. What it sends goes to calls.log."""
    project.write("tools.py", TOOLS)
    tasks = [task(name, "w", **({"tools": [code("tools.send")]} if name == "notify" else {})) for name in STAGES]
    project.write("crew.yaml", {"agents": {"w": agent("Worker", "openai/gpt-4o-mini")}, "tasks": tasks})
