"""The options that `open`, `run` and `replay` share, as the debugger's own types."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..debugger.session import Changes
from ..definition.problems import CrewError
from ..runs.errors import DebuggerError
from ..runs.plan import Policy
from ..wire.protocol import Json


def changes_from(arguments: Namespace) -> Changes:
    return Changes(inputs_from(arguments), arguments.model, tuple(arguments.skip), dict(arguments.set))


def inputs_from(arguments: Namespace) -> Json:
    return (_read_inputs(Path(arguments.inputs)) if arguments.inputs else {}) | dict(arguments.input)


def policy_from(arguments: Namespace, watched: bool = False) -> Policy:
    return Policy(
        offline=getattr(arguments, "offline", False),
        tools=getattr(arguments, "tools", None),
        max_cost=arguments.max_cost,
        max_tokens=arguments.max_tokens,
        watched=watched,
        unattended=not watched,
        real_clock=getattr(arguments, "clock", None) == "now",
    )


def _read_inputs(path: Path) -> Json:
    from ..definition.inputs import read_inputs

    try:
        return read_inputs(path)
    except CrewError as error:
        raise DebuggerError(str(error)) from None
