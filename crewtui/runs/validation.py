"""Checking data against the protocol's types, wherever it comes in: from a child, an edit or an exported file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..wire.kinds import KINDS
from ..wire.protocol import ErrorInfo, Observed

MAX_DEPTH = 100  # of spans within spans
_PLAIN_WORDS = {"str": "text", "bool": "true or false", "int": "a number", "array": "a list", "object": "an object"}


def check_request(kind: str, request: Any) -> None:
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is not a kind of span")
    check(request, KINDS[kind].request, "request")


def check_outcome(kind: str, outcome: Mapping[str, Any]) -> None:
    if outcome["error"] is None:
        check(outcome["result"], KINDS[kind].result, "result")
    else:
        check(outcome["error"], ErrorInfo, "error")
    if "observed" in outcome:
        check(outcome["observed"], Observed, "observed")


def check(value: Any, expected: Any, name: str) -> None:
    """Raises ValueError, naming the part that doesn't fit."""
    import msgspec

    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        if wanted := re.match(r"Expected `(\w+)", problem):
            problem = f"must be {_PLAIN_WORDS.get(wanted[1], wanted[1])}"
        problem = problem.replace("Object missing required field", "needs")
        raise ValueError(f"{name}{path.removesuffix('`')} {problem}") from None
