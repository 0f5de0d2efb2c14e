"""A terminal debugger for AI agent crews, and the engine that runs them."""

import importlib

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .debugger.errors import DebuggerError
    from .debugger.session import Session
    from .engine.crew import Crew
    from .spec.models import LLM, Agent, ConditionalTask, Process, Task
    from .spec.outputs import CrewOutput, TaskOutput
    from .spec.problems import CrewError
    from .spec.tools import tool

# Each name is imported when first used, so that `import crewtui` costs nothing.
_HOMES = {
    "Agent": ".spec.models",
    "ConditionalTask": ".spec.models",
    "Crew": ".engine.crew",
    "CrewError": ".spec.problems",
    "CrewOutput": ".spec.outputs",
    "DebuggerError": ".debugger.errors",
    "LLM": ".spec.models",
    "Process": ".spec.models",
    "Session": ".debugger.session",
    "Task": ".spec.models",
    "TaskOutput": ".spec.outputs",
    "tool": ".spec.tools",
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
    "tool",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'crewtui' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
