"""Keys that arrive at an awkward moment."""

import asyncio
import itertools

import pytest

from crewtui.capture.spans import OpenSpan
from crewtui.tui.dialogs.picker import Picker, choice
from crewtui.tui.document import Document, paragraph

from ..support.direct import Direct
from ..support.flows import program, wiring
from ..support.screen import NARROW, opened


@pytest.fixture
def two_runs(project):
    def run():
        OpenSpan("tool", "look", {"arguments": {}}, effect="reads").run(lambda _: "hay")
        program(wiring("first\nsecond: first"), "first second", second=lambda: {"note": "a needle"})()
        OpenSpan("tool", "dig", {"arguments": {}}, effect="reads").run(lambda _: "a pin")

    direct = Direct(project.folder)
    direct.run(run)
    direct.run(run)


async def test_quitting_while_a_dialog_opens_does_not_spin(two_runs, monkeypatch):
    async with opened(NARROW, run=1) as screen:
        app, tries = screen.app, itertools.count()
        # Once the app is leaving, nothing is laid out. This gives in at last, so that a failure isn't a hang.
        monkeypatch.setattr(Picker, "awaits_layout", property(lambda _: not app.return_code or next(tries) < 1000))
        left = asyncio.Event()
        screen.send("?")
        app.call_later(lambda: (app.action_interrupt(), app.call_later(asyncio.sleep, 0.05), app.call_later(left.set)))
        await left.wait()
    assert next(tries) < 1000


async def test_a_key_waits_for_the_dialog_that_another_has_opened(two_runs):
    async with opened(NARROW, run=1) as screen:
        picked = []
        screen.send("enter")
        screen.app.push_screen(Picker("Go on?", [paragraph("Sure?")], [choice("Yes", lambda: picked.append("yes"))]))
        await screen.drain()
        assert picked == ["yes"]


async def test_looking_back_to_before_a_flow_and_forward_again(two_runs):
    async with opened(NARROW, run=1) as screen:
        await screen.press(*"," * 7)
        assert screen.app.main.flow.progress is None
        await screen.press(*"." * 3)
        assert screen.app.main.flow.progress


async def test_enter_waits_for_a_match_unless_the_run_has_been_replaced(two_runs, monkeypatch):
    monkeypatch.setattr("crewtui.tui.actions.searching._SLICE_SECONDS", -1)
    async with opened(NARROW, run=1) as screen:
        await screen.type([*"/a pin", "enter"])
        assert screen.app.screen is screen.app.main and screen.app.view.span.name == "dig"

        await screen.type("/hay")
        await screen.until(lambda: not screen.app.workers)
        screen.session.view(screen.session.load_run(2))
        await screen.press("enter")
        assert screen.app.view.highlight is None and "Another run has opened" in screen.text


async def test_the_panels_follow_a_new_run_before_the_next_key_acts(release_notes):
    async with opened(NARROW) as screen:
        app = screen.app
        await screen.press("n")
        old = screen.session.run
        screen.session.reload().wait(60)  # this holds up the screen, so the key comes before it is redrawn
        app.perform("undo")
        assert app.view.run is not old and app.view.chosen not in old.tasks


async def test_deeply_indented_text_fits_the_narrowest_panel(two_runs):
    async with opened(NARROW, run=1) as screen:
        document = Document([paragraph("a reason", indent=8)], 1, screen.app.palette, screen.app.main.rich_style, None)
        assert document.line(0)
