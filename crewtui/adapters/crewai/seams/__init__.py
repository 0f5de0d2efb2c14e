"""Every function of CrewAI's that the adapter wraps, and every private name that it uses. Each start checks them.

The tables make up parts, and a part is installed whole or not at all: half of one would lose calls without a word.
Whatever a missing part would have recorded still crosses the boundary, and is recorded there as plain requests.
"""

from __future__ import annotations

import functools
import re
import warnings

from ....capture.faults import unguarded
from ....capture.overrides import overrides
from ....capture.patching import Wrapper, find, wrap
from .. import agents, kickoff_order, knowledge, llm_call, llms, older_versions, time_limits
from ..crews import keep_replay_store, leave_replay_store_alone
from ..models import count_tokens, emit, outside_the_call
from ..scope import coverage
from . import crews, models, stores, tools
from .seam import Seam, applies, fault_of

Table = dict[str, list[Seam]]

_BOUNDARY_ALONE = (
    "Crews, tasks and tools have no spans, so -i, --model, --skip and --set do nothing. "
    "A replay runs tools again, and finds memory and stored state as they are then."
)
# Each part's table, and what the user goes without if it can't be installed. The others all build on crews.
PARTS: dict[str, tuple[Table, str]] = {
    "crews": (crews.SEAMS, _BOUNDARY_ALONE),
    "models": (models.SEAMS, "--model does nothing, and a custom LLM that sends no HTTP is called again in a replay."),
    "tools": (tools.SEAMS, "Tools, guardrails and conditions have no spans, and run again in a replay."),
    "memory": (stores.MEMORY, "A replay reads and writes memory and knowledge again."),
    "state": (stores.STATE, "A replay loads and saves a Flow's state, checkpoints and artifacts again."),
}
# These wrappers change what CrewAI does, for the debugger's sake, so a recorded service goes without them.
_ONLY_FOR_DEBUGGING: list[Wrapper] = [
    agents.aread_input,
    kickoff_order.kickoff_async,
    knowledge.add_sources,
    llm_call.put_off_rate_limit,
    llms.connect_when_used,
    older_versions.build_embedder,
    older_versions.settle_future,
    *time_limits.WRAPPERS,
]
_LISTED = 4  # missing names of each part
_SUPPORTED = "CrewAI 0.175 to 1.15"


@functools.cache
def install() -> None:
    version = str(find("crewai:__version__") or "(an early version)")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of the old names that later versions keep
        wanted = {part: _wanted(table, version) for part, (table, _) in PARTS.items()}
        faults = {part: found for part, seams in wanted.items() if (found := _faults(seams))}
    coverage.unrecorded = list(faults)
    if "crews" in faults:
        coverage.unrecorded, faults = list(PARTS), {"crews": faults["crews"]}
    coverage.notice = _notice(version, faults) if faults else ""
    unguarded.update([emit, outside_the_call, keep_replay_store])
    for part, seams in wanted.items():
        for seam in seams:
            wrapper = _while_recording(seam.wrapper) if overrides.recording else seam.wrapper
            if wrapper and part not in coverage.unrecorded:
                wrap(seam.path, wrapper, seam.subclasses)


def _while_recording(wrapper: Wrapper | None) -> Wrapper | None:
    if wrapper is count_tokens:  # the provider counts them, where the debugger would estimate
        return outside_the_call
    if wrapper is leave_replay_store_alone:
        return keep_replay_store
    return None if wrapper in _ONLY_FOR_DEBUGGING else wrapper


def _wanted(table: Table, version: str) -> list[Seam]:
    numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
    return [seam for seams in table.values() for seam in seams if applies(seam, numbers)]


def _faults(seams: list[Seam]) -> list[str]:
    return [f"{seam.path} {fault}" for seam in seams if (fault := fault_of(seam))]


def _notice(version: str, faults: dict[str, list[str]]) -> str:
    lines = [
        f"crewtui: CrewAI {version} is only partly supported. Requests are still recorded, and served in a replay."
    ]
    for part, found in faults.items():
        more = [f"and {len(found) - _LISTED} more"] if found[_LISTED:] else []
        lines += [f"  {PARTS[part][1]}", *(f"    {fault}" for fault in found[:_LISTED] + more)]
    return "\n".join([*lines, f"  Full support covers {_SUPPORTED}."])
