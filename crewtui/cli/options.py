"""The options that `open`, `run` and `replay` share, as the debugger's own types."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path

from ..debugger.session import Changes
from ..runs.errors import DebuggerError
from ..runs.plan import Policy
from ..wire.protocol import Json


def changes_from(arguments: Namespace) -> Changes:
    inputs = _read_inputs(Path(arguments.inputs)) if arguments.inputs else {}
    return Changes(inputs | dict(arguments.input), arguments.model, tuple(arguments.skip), dict(arguments.set))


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
    from ..definition.problems import CrewError
    from ..definition.yaml_file import YamlFile

    try:
        if path.suffix.lower() == ".json":
            inputs = json.loads(path.read_bytes())
        else:
            inputs = YamlFile(path.absolute()).inputs(())
    except CrewError as error:
        raise DebuggerError(str(error)) from None
    except OSError as error:
        raise DebuggerError(f"{path}: can't be read: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise DebuggerError(f"{path}:{error.lineno}: not valid JSON: {error.msg}.") from None
    except (UnicodeDecodeError, RecursionError) as error:
        raise DebuggerError(f"{path}: not valid JSON: {error}.") from None
    if not isinstance(inputs, dict):
        raise DebuggerError(f"{path}:1: inputs are a mapping from names to values.")
    plain: Json = json.loads(json.dumps(inputs, default=str))
    return plain
