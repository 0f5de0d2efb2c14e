"""What a coding assistant waits for."""

import asyncio
import contextlib
import statistics
import time

from tests.support.assistant import assistant

from . import crews
from .bench import row, show


def replay_after_an_edit(bench):
    """From the call of `edit` to its answer, by when a new run has been replayed up to the edit and has paused."""

    async def seconds(target):
        async with assistant() as ask:
            await ask("run", target=target)
            times = []
            for number in range(bench.repeats + 1):
                await asyncio.sleep(1)  # an assistant takes longer than this to think
                started = time.perf_counter()
                assert "Paused" in await ask("edit", span=2, part="result", text=f"Edit {number}.")
                times.append(time.perf_counter() - started)
                await ask("step", how="continue")
            return statistics.median(times[1:])

    with contextlib.chdir(crews.plain(bench.project("assisted"), 4).folder):
        for engine, target in [("built-in engine", "crew.yaml"), ("CrewAI", "on_crewai.py")]:
            took = asyncio.run(seconds(target))
            row(f"`mcp`: a replay after an edit, {engine}", show(took), target="0.2 s", met=took <= 0.2)
