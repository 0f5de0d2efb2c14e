"""Seeded random keys, clicks and resizes, while replies stream, briefs travel and runs restart."""

import asyncio
import os
import random
import re

import pytest
from textual import events

from crewtui.launch.child import Child

from ..support.project import is_alive
from ..support.screen import opened

KEYS = [
    *"nnnnssssooccpbBxrRedmUSw/DH!,,,..12345vyzAT?jjkkhlgG",
    *["enter"] * 8,
    *["escape"] * 12,
    *[
        "tab",
        "tab",
        "shift+tab",
        "up",
        "down",
        "down",
        "ctrl+s",
        "ctrl+s",
        "pagedown",
        "end",
        "delete",
        "space",
        "ctrl+p",
    ],
]
SEEDS = range(int(os.environ.get("CREWTUI_STRESS_SEEDS", "3")))


@pytest.mark.parametrize("seed", SEEDS)
async def test_nothing_crashes_the_app_or_strands_a_child(project, monkeypatch, seed):
    chance, children, start_child = random.Random(seed), [], Child.__init__
    monkeypatch.setattr(
        Child, "__init__", lambda child, target: (start_child(child, target), children.append(child.pid))[0]
    )
    monkeypatch.setenv("VISUAL", "cmd /c rem" if os.name == "nt" else "true")
    monkeypatch.setattr("crewtui.debugger.sampling.MAX_SAMPLES", 3)
    project.copy_sample(["supplier_quotes", "incident_review", "release_notes"][seed % 3])
    project.write("replies.yaml", re.sub(r"seconds: [\d.]+", "seconds: 0.1", project.read("replies.yaml")))
    async with opened() as screen:
        app = screen.app
        monkeypatch.setattr(app, "exit", lambda *_, **__: None)  # the palette can choose Quit
        for _ in range(250):
            screen.time += 0.1
            roll = chance.random()
            if roll < 0.04:
                await screen.resize((chance.randint(1, 200), chance.randint(1, 60)))
            elif roll < 0.14:
                spot = chance.randrange(app.size.width), chance.randrange(app.size.height)
                await screen.pilot.click(offset=spot, times=chance.randint(1, 2))
            else:
                key = chance.choice(KEYS)
                names = {",": "comma", ".": "full_stop", "/": "slash", "?": "question_mark", "!": "exclamation_mark"}
                app.post_message(events.Key(names.get(key, key), key if len(key) == 1 else None))
                await asyncio.sleep(chance.choice([0, 0, 0.01, 0.04]))
            assert app.is_running
        error = screen.session.run.error
        assert not (error and "can't be used" in error["message"]), error
    assert len(children) > 1 and not any(map(is_alive, children))
