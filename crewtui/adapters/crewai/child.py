"""Real CrewAI as the debugger's child process."""

from __future__ import annotations

import builtins
import re
import runpy
import sys
from pathlib import Path

from ...capture.child import serve
from ...capture.programs import run_target
from ...wire.errors import Refusal, causes_of
from ...wire.protocol import Start, Warm
from . import agents, crew_file, source_lines, warm, wrapping
from .scope import coverage

_FILES = {"crew_file": crew_file.run_yaml, "jsonc": crew_file.run_jsonc}
_RELATIVE_IMPORT = re.compile(rb"^from \.[\w.]* import ", re.MULTILINE)


def main() -> None:
    serve(_run, _warm, _load)


def _load() -> None:
    warm.load_crewai()
    wrapping.install()


def _warm(order: Warm) -> None:
    _load()
    warm.prepare(order)


def _run(start: Start) -> None:
    target = start["target"]
    if coverage.notice:
        print(coverage.notice, file=sys.stderr)
    builtins.input = agents.read_input
    if target["kind"] != "function":
        source_lines.note_file(target["path"])
    try:
        if target["kind"] == "jsonc" and target["path"].endswith((".yaml", ".yml")):
            crew_file.run_flow(Path(target["path"]))
        elif target["kind"] in _FILES:
            _FILES[target["kind"]](Path(target["path"]))
        elif target["kind"] == "script" and _RELATIVE_IMPORT.search(Path(target["path"]).read_bytes()):
            _run_in_its_package(Path(target["path"]), start["argv"])
        else:
            run_target(target, start["argv"])
    except Exception as error:
        # CrewAI and its project templates both wrap errors in their own.
        for cause in reversed(causes_of(error)):
            if isinstance(cause, Refusal):
                raise cause from None
            if missing := getattr(cause, "missing_inputs", None):
                raise crew_file.without_inputs(missing) from None
        raise


def _run_in_its_package(script: Path, argv: list[str]) -> None:
    """Run it as `python -m` would, since a script with relative imports runs in no other way."""
    script, here = script.absolute(), Path.cwd()
    root = next((each for each in (here / "src", here) if each in script.parent.parents), here.parent)
    sys.argv = [str(script), *argv]
    sys.path[:0] = [str(root), str(here)]
    runpy.run_module(".".join(script.relative_to(root).with_suffix("").parts), run_name="__main__", alter_sys=True)
