"""Driving the real app, over a real child, with clocks that the test holds."""

import asyncio
import re
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from crewtui.debugger.session import Changes, Session, Step
from crewtui.launch.targets import find_target
from crewtui.runs.plan import Policy
from crewtui.store.run_lookup import find_run, project_journal, unfinished_run
from crewtui.tui.app import CrewApp
from crewtui.tui.demo import next_step
from crewtui.tui.textual_internals import drawn_lines

WIDE, NARROW = (140, 40), (80, 24)


class Driver:
    def __init__(self, session, **options):
        self.session, self.time, self.pilot = session, 0.0, None
        self.app = CrewApp(session, clock=lambda: self.time, **options)

    @property
    def lines(self):
        return [strip.text for strip in drawn_lines(self.app.screen)]

    @property
    def text(self):
        return "\n".join(self.lines)

    async def press(self, *keys, wait=True):
        for key in keys:
            self.send(key)
            await self.drain()
            await (self.settle() if wait else self.redraw())

    async def type(self, text):
        self.send(*text)
        await self.drain()
        await self.settle()

    def send(self, *keys):
        """Without waiting, as keys that are typed ahead."""
        for key in keys:
            self.app.post_message(events.Key(_character_to_key(key), key) if len(key) == 1 else events.Key(key, None))

    async def drain(self):
        """Until every message is handled. The pilot goes by idle time, which is slow, and wrong on a busy machine."""
        app, was_busy, is_busy = self.app, True, True
        async with asyncio.timeout(60):
            while (was_busy or is_busy) and app.return_code is None:
                await self.pilot.pause(0)
                nodes = [app, *(node for screen in app.screen_stack for node in screen.walk_children(with_self=True))]
                was_busy, is_busy = is_busy, any(node.message_queue_size for node in nodes)

    async def settle(self):
        await asyncio.to_thread(self.session.wait, 60)
        await self.redraw()

    async def redraw(self):
        """Wait for the app to draw the session's state by itself, so that a missed redraw fails the test."""
        version = self.session.state.version
        async with asyncio.timeout(60):
            while self.app.is_running and not (self.app.drawn and self.app.drawn.version >= version):
                await asyncio.sleep(0.002)
        await self.drain()

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)
        await self.redraw()

    async def pass_time(self, seconds=60):
        self.time += seconds
        self.app.main.delegation.tick()
        self.app.main.flow.tick()
        await self.redraw()

    async def resize(self, size):
        if tuple(self.app.size) != size:
            await self.pilot.resize_terminal(*size)
            await self.redraw()


@asynccontextmanager
async def opened(size=WIDE, *, target=None, breakpoints=(), run=None, changes=None, guided=False, **policy):
    journal, runs = project_journal(), set()
    base = find_run(run, journal) if run else None
    target = base.plan.target if base else find_target(target)

    def clock():
        """Time goes by the calls that have begun, so it is the same however threads interleave."""
        spans = [span for run in runs for span in run.spans]
        return sum({"model": 0.8, "tool": 0.3}.get(span.kind, 0) for span in spans if span.started is not None)

    with Session(journal, target, Policy(watched=True, **policy), clock) as session:
        session.subscribe(lambda state: state.run and runs.add(state.run))
        for text in breakpoints:
            session.breakpoints.add(text, saved=False)
        session.view(base) if base else session.start(changes or Changes(), Step(by_method=True)).wait(60)
        driver = Driver(
            session, unfinished=None if base else unfinished_run(journal, target), guide=next_step if guided else None
        )
        async with driver.app.run_test(size=size) as driver.pilot:
            await driver.settle()
            yield driver


def without_delays(project):
    project.write("replies.yaml", re.sub(r"seconds: [\d.]+", "seconds: 0", project.read("replies.yaml")))
