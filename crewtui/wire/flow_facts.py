"""What the span of a Flow's method says in its `facts`, and how the debugger steers it.

None of this is in the span's request, so neither the state nor an edit of it changes what replay matches on.
"""

from collections.abc import Iterator
from typing import Any, Literal, TypedDict

from .payloads import Where


class Gate(TypedDict):
    """An `and_` or an `or_`."""

    op: Literal["and", "or"]
    of: "list[str | Gate]"


Condition = str | Gate  # a text is a method's name, or a route


class MethodOutline(TypedDict):
    name: str
    starts: bool  # it runs at kickoff
    condition: Condition | None
    routes: list[str] | None  # for a router, the routes that its code names and some method listens for
    where: Where


class FlowOutline(TypedDict):
    name: str
    methods: list[MethodOutline]
    types: dict[str, str] | None  # each field of a typed state, with its type if that is a plain one


class FieldChange(TypedDict, total=False):
    value: Any
    added: Any  # in place of `value`: what was put at the end of a text or a list
    gone: bool
    cut: bool  # it is too large to record in full


class _MethodOptions(TypedDict, total=False):
    outline: FlowOutline  # on the first method of a kickoff
    uses: list[str]  # the fields that its own code names
    # These come when it ends.
    changed: dict[str, FieldChange]
    route: str
    own_route: str | None  # what a router returned, where a person has chosen for it


class MethodFacts(_MethodOptions):
    """`found` and `changed` each hold what has changed since any method of this kickoff last began or ended."""

    kickoff: int
    found: dict[str, FieldChange]


class Steering(TypedDict, total=False):
    """A person's edits of one call of a method. It comes as the `request` of a verdict."""

    state: dict[str, Any]  # fields to set before it runs
    state_after: dict[str, Any]
    route: str | None  # in place of what the router returns


def triggers(condition: Condition | None) -> Iterator[str]:
    """The methods and routes that a condition names."""
    if isinstance(condition, str):
        yield condition
    elif condition:
        for part in condition["of"]:
            yield from triggers(part)
