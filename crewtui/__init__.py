"""A terminal debugger for AI agent crews, and the engine that runs them."""

import importlib

from .version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .bisecting import bisect
    from .debugger.session import Session
    from .definition.models import LLM, Agent, ConditionalTask, Process, Task
    from .definition.outputs import CrewOutput, TaskOutput
    from .definition.problems import CrewError
    from .definition.tools import tool
    from .engine.crew import Crew
    from .recorder.start import record
    from .runs.errors import DebuggerError

# Each name is imported when first used, so that `import crewtui` costs nothing.
_HOMES = {
    "Agent": ".definition.models",
    "ConditionalTask": ".definition.models",
    "Crew": ".engine.crew",
    "CrewError": ".definition.problems",
    "CrewOutput": ".definition.outputs",
    "DebuggerError": ".runs.errors",
    "LLM": ".definition.models",
    "Process": ".definition.models",
    "Session": ".debugger.session",
    "Task": ".definition.models",
    "TaskOutput": ".definition.outputs",
    "bisect": ".bisecting",
    "record": ".recorder.start",
    "tool": ".definition.tools",
}
__all__ = [
    "LLM",
    "Agent",
    "ConditionalTask",
    "Crew",
    "CrewError",
    "CrewOutput",
    "DebuggerError",
    "Process",
    "Session",
    "Task",
    "TaskOutput",
    "bisect",
    "record",
    "tool",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'crewtui' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
