"""Makes docs/screen.svg: frames of the real app on the sample Flow, played in turn by CSS."""

import asyncio
import contextlib
import io
import os
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from rich.console import Console

from crewtui.tui.paint import THEMES
from tests.support.project import Project
from tests.support.screen import opened
from tests.support.solar import copy_solar

SIZE, FRAME_SECONDS = (140, 38), 0.1
CELL = 12.2, 24.4  # as Rich draws them
PAPER = THEMES[0].background
PICTURE = Path(__file__).absolute().with_name("screen.svg")


async def film():
    """Each frame as an SVG, with how many ticks it stays."""
    frames = []

    async def shoot(ticks, hold):
        for _ in range(ticks):
            await screen.pass_time(FRAME_SECONDS)
            console = Console(width=SIZE[0], height=SIZE[1], file=io.StringIO(), record=True, color_system="truecolor")
            console.print(screen.app.screen._compositor.render_update(full=True, simplify=True))
            frames.append([console.export_svg(unique_id="frame"), 1])
        frames[-1][1] = hold

    async def step(*keys, ticks=7, hold=6):
        await screen.press(*keys)
        await shoot(ticks, hold)

    async def settle(*keys):
        await screen.press(*keys)
        await screen.pass_time()

    async with opened(SIZE, breakpoints=["flow:review after if result == 'revise'"]) as screen:
        await settle("c")
        await shoot(1, 25)  # the review has sent the draft back
        await step("n")
        await settle("s", "s")
        await step("n", ticks=10, hold=20)  # the manager delegates
        await settle("c")
        start = len(frames)
        await step("f", "left", "left", "3", ticks=1, hold=35)
        await screen.press("w")
        await screen.type("5.1 years")
        await step("enter", "down", "down", ticks=1, hold=35)
        await step("enter", ticks=1, hold=35)
    return frames[start:] + frames[:start]  # the first is also the still picture


def animate(frames):
    """An element is written once, and shown in each frame that has it."""
    ticks_of, start = defaultdict(set), 0
    for svg, ticks in frames:
        looks = dict(re.findall(r"\.(frame-r\d+) \{ (.*?) \}", svg))
        for element in re.findall(r"<rect [^>]*crispEdges[^>]*>|<text class=\"frame-r.*?</text>", svg):
            element = re.sub(r'class="(.*?)"', lambda found, looks=looks: f'style="{looks[found[1]]}"', element)
            if not re.search(f'>(&#160;)*</text>|<rect fill="{PAPER}"', element):
                ticks_of[re.sub(r' clip-path=".*?"', "", element)] |= set(range(start, start + ticks))
        start += ticks
    layers = defaultdict(list)
    for element, ticks in ticks_of.items():
        layers[element.startswith("<text"), tuple(sorted(ticks))].append(element)
    rules, groups = [], []
    for number, ((_, ticks), elements) in enumerate(sorted(layers.items())):
        changes = [tick for tick in range(start) if not tick or (tick in ticks) != (tick - 1 in ticks)]
        steps = " ".join(f"{100 * tick / start:.2f}% {{opacity: {int(tick in ticks)}}}" for tick in changes)
        rules.append(f"@keyframes k{number} {{{steps} 100% {{opacity: {int(start - 1 in ticks)}}}}}")
        rules.append(f"#g{number} {{animation: k{number} {start * FRAME_SECONDS:.1f}s step-end infinite}}")
        groups.append(f'<g id="g{number}" opacity="{int(0 in ticks)}">{"".join(elements)}</g>')
    width, height = SIZE[0] * CELL[0], SIZE[1] * CELL[1] + 3
    style = (
        "text {font: 20px 'Fira Code', 'DejaVu Sans Mono', Menlo, Consolas, monospace; font-variant-ligatures: none}"
    )
    style += f" @media (prefers-reduced-motion: no-preference) {{{' '.join(rules)}}}"
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height:.0f}"><style>{style}</style>'
    return "\n".join([head, f'<rect width="100%" height="100%" rx="8" fill="{PAPER}"/>', *groups, "</svg>\n"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["XDG_CONFIG_HOME"] = folder
        copy_solar(Project(Path.cwd()), pytest.MonkeyPatch())
        PICTURE.write_text(animate(asyncio.run(film())), "utf-8")
