"""The built-in engine as the debugger's child process."""

from __future__ import annotations

import gc
import importlib

from ..capture.child import serve
from ..capture.programs import run_target
from ..definition.problems import CrewError, in_file_order
from ..definition.script_names import is_scripted
from ..wire.collector import uncollected
from ..wire.errors import Refusal
from ..wire.protocol import Start, Warm
from . import litellm_loader


def main() -> None:
    serve(_run, _warm, _load)


def _load() -> None:
    """Importing is quicker before the boundary is watched, and with the collector off."""
    with uncollected():
        importlib.import_module(".crew", __package__)
        gc.freeze()


def _warm(order: Warm) -> None:
    _load()
    from .crew import Crew

    Crew.model_rebuild()
    if order["live"] and not all(map(is_scripted, order["models"])):
        litellm_loader.warm_up()


def _run_file(path: str) -> None:
    from ..definition.loader import unusable_parts
    from .crew import Crew

    crew = Crew.from_file(path)
    try:
        crew.kickoff()
    except CrewError as error:  # a kickoff stops at its first problem, so look for the others
        if not error.missing_inputs and (problems := in_file_order(unusable_parts(crew))):
            raise CrewError(*problems) from None
        raise


def _run(start: Start) -> None:
    from pydantic import ValidationError

    try:
        if start["target"]["kind"] == "crew_file":
            _run_file(start["target"]["path"])
        else:
            run_target(start["target"], start["argv"])
    except CrewError as error:
        raise Refusal(str(error), error.missing_inputs) from None
    except ValidationError as error:
        if error.title not in ("Crew", "Agent", "Task", "ConditionalTask", "LLM"):
            raise
        from ..definition import models
        from ..definition.validation import complaints
        from ..wire.errors import describe_error

        frames = describe_error(error)["frames"]
        place = f"{frames[-1][0]}:{frames[-1][1]}: " if frames else ""
        sentences = [sentence for _, sentence in complaints(error, getattr(models, error.title))]
        raise Refusal("\n".join(f"{place}{error.title}: {sentence}" for sentence in sentences)) from None
