"""Filling in the {placeholders} of a crew's text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..wire.names import PLACEHOLDER

AGENT_TEXTS = ("role", "goal", "backstory")
TASK_TEXTS = ("description", "expected_output", "output_file")


def fill(text: str, inputs: Mapping[str, Any]) -> str:
    """Replace each {name} that has a value. It takes one pass, so that braces inside a value stay text."""
    return PLACEHOLDER.sub(lambda found: str(inputs[found[1]]) if found[1] in inputs else found[0], text)
