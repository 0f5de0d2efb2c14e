"""Seeded random keys, clicks and resizes, while replies stream, briefs travel and runs restart.

Chance alone seldom comes to a view that takes several keys, so each is opened in turn, and then left to chance.
"""

import asyncio
import os
import random
import re

import pytest
from textual import events

from crewtui.debugger.session import Changes
from crewtui.launch.child import Child

from ..support.direct import Direct
from ..support.flows import CLAIMS, CLAIMS_CALLS, program
from ..support.project import eventually, is_alive
from ..support.screen import WIDE, opened
from ..support.shop import change_the_quote, shop
from ..support.watching import watching

MOVES = [*"jjkkhlgG", "up", "down", "down", "left", "right", "pagedown", "end", "space", "tab", "tab", "shift+tab"]
LOOKING = [*MOVES, *"w/DH!,,,..12345vyzAT?fPO[]]", *["enter"] * 6, *["escape"] * 6]
KEYS = [*LOOKING, *"nnnnssssooccpbBxrRedmUSFuItC", "ctrl+s", "ctrl+s", "delete", "ctrl+p", "enter", *["escape"] * 6]
SEED_COUNT = int(os.environ.get("CREWTUI_STRESS_SEEDS", "0"))

# The keys that open each view from the first task, and what has the focus or the screen then.
VIEWS = {
    "2 ]": "Inspector",
    "P": "ProfileDialog",
    "F": "FieldPicker",
    "F enter": "Editor",
    "H /": "FindRunDialog",
    "C": "Picker",
    "I": "BisectForm",
    "w enter": "Picker",
    "/ e": "FindDialog",
}
SUITE_VIEWS = {"t": "SuiteGrid", "t r": "SuiteGrid", "I 0 enter": "BisectDialog", "S enter": "SamplesDialog"}
DIFF_VIEWS = {"D": "Picker", "4 ]": "Inspector", "H g d": "Picker"}
FLOW_VIEWS = {"f": "FlowPanel", "f z": "FlowPanel", "f g e": "Picker", "f g e enter": "Editor", "P": "ProfileDialog"}


def seeds(usual):
    return pytest.mark.parametrize("seed", range(SEED_COUNT or usual))


@pytest.fixture(autouse=True)
def no_child_is_stranded(project, monkeypatch):
    children, start = [], Child.__init__
    monkeypatch.setattr(Child, "__init__", lambda child, *rest: (start(child, *rest), children.append(child.pid))[0])
    monkeypatch.setenv("VISUAL", "cmd /c rem" if os.name == "nt" else "true")
    monkeypatch.setattr("crewtui.debugger.sampling.MAX_SAMPLES", 3)
    monkeypatch.setattr("crewtui.tui.app.CrewApp.exit", lambda *_, **__: None)  # the palette can choose Quit
    yield children
    eventually(lambda: not any(map(is_alive, children)))


async def mash(screen, chance, count, keys=KEYS, clicks=2):
    app = screen.app
    for _ in range(count):
        screen.time += 0.1
        roll = chance.random()
        if roll < 0.04:
            await screen.resize((chance.randint(1, 200), chance.randint(1, 60)))
        elif roll < 0.14:
            spot = chance.randrange(app.size.width), chance.randrange(app.size.height)
            for event in [events.MouseDown, events.MouseUp] * chance.randint(1, clicks):
                app.post_message(event(None, *spot, 0, 0, 1, False, False, False))
        else:
            screen.send(chance.choice(keys))
            await asyncio.sleep(chance.choice([0, 0, 0.01, 0.04]))
        assert app.is_running


async def visit(screen, chance, views, run=1, may_be_interrupted=False):
    """Open each view on a run. The first keys there stay within it."""
    app = screen.app
    for opening, name in chance.sample(sorted(views.items()), len(views)):
        await screen.drain()
        app.open_run(app.session.load_run(run))
        while app.screen is not app.main:
            await screen.press("escape", wait=False)
        app.open_run(app.session.load_run(run))
        await screen.resize(WIDE)
        await screen.press("escape", "escape", wait=False)
        app.main.set_focus(app.main.tasks)
        await screen.press("g", "1", *opening.split(), wait=False)
        assert may_be_interrupted or name in (type(app.screen).__name__, type(app.focused).__name__), screen.text
        await mash(screen, chance, 5, MOVES)
        await mash(screen, chance, 30 if SEED_COUNT else 6)


@seeds(3)
async def test_nothing_crashes_the_app_or_strands_a_child(project, no_child_is_stranded, seed):
    project.copy_sample(["supplier_quotes", "incident_review", "release_notes"][seed % 3])
    project.write("replies.yaml", re.sub(r"seconds: [\d.]+", "seconds: 0.1", project.read("replies.yaml")))
    async with opened() as screen:
        await mash(screen, random.Random(seed), 250 if SEED_COUNT else 150)
        error = screen.session.run.error
        assert not (error and "can't be used" in error["message"]), error
    assert no_child_is_stranded


@seeds(1)
async def test_every_view_of_a_finished_run(project, seed):
    project.copy_sample("expense_claims")
    async with opened(changes=Changes({"claim": "C-103"})) as screen:
        await screen.press("c")
        await visit(screen, random.Random(seed), VIEWS | SUITE_VIEWS)


@seeds(1)
async def test_the_question_about_a_write_and_the_diff(project, seed):
    chance = random.Random(seed)
    shop(project)
    async with opened(target="main.py") as screen:
        await screen.press("c")
        change_the_quote(project)
        await screen.press("R")
        for keys in (MOVES, [*MOVES, "escape", "c", "c", "enter", "R"]):
            assert type(screen.app.screen).__name__ == "WriteQuestion", screen.text
            await mash(screen, chance, 20, keys, clicks=1 if keys is MOVES else 2)  # a double click would answer it
            await screen.drain()
        await screen.settle()
        await visit(screen, chance, DIFF_VIEWS, run=2)


@seeds(1)
async def test_the_views_of_a_flow(project, seed):
    Direct(project.folder).run(program(CLAIMS, CLAIMS_CALLS, total_home=lambda: {"total": 4820}))
    async with opened(run=1) as screen:
        await visit(screen, random.Random(seed), FLOW_VIEWS | {"f g " + "j " * 6 + "d": "Picker"})


@seeds(1)
async def test_a_live_flow(solar, seed):
    chance = random.Random(seed)
    async with opened() as screen:
        for _ in range(12 if SEED_COUNT else 3):
            await mash(screen, chance, 25, [*LOOKING, *"nnnsssocpbedUF", "ctrl+s"])
            await screen.settle()


@seeds(1)
async def test_requests_that_arrive_under_watch(project, web, seed):
    chance = random.Random(seed)
    async with watching(project, breakpoints=["task:polish if 'Ada' in text"]) as screen:
        await mash(screen, chance, 15, LOOKING)  # there is no run yet
        await screen.ask("Bo")
        await screen.until(lambda: any(each.session.status == "finished" for each in screen.watch.arrivals))
        asked = []
        for views in chance.sample(sorted(VIEWS.items()), len(VIEWS) if SEED_COUNT else 3):
            await visit(screen, chance, dict([views]), may_be_interrupted=True)  # by a request that is held
            asked.extend(screen.ask(name) for name in chance.sample(["Ada", "Bo", "nobody"], 2))
            await mash(screen, chance, 15)
            await screen.until(lambda: sum(not each.done() for each in asked) <= screen.held)
    await asyncio.gather(*asked, return_exceptions=True)
