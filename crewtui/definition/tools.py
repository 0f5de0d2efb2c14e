"""Marking a plain function as a tool. This module needs no library, so that it loads beside real CrewAI too."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, get_args, overload

from ..wire.protocol import ToolEffect

TOOL_EFFECTS: tuple[str, ...] = get_args(ToolEffect)


@dataclass(frozen=True)
class Tool:
    """A function that a model may call. It can still be called directly."""

    function: Callable[..., Any]
    name: str
    description: str
    effect: ToolEffect | None = None

    def __post_init__(self) -> None:
        if self.effect is not None and self.effect not in TOOL_EFFECTS:
            raise ValueError(f"a tool's effect is pure, reads or writes, not {self.effect!r}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return self.function


@overload
def tool(function: Callable[..., Any], /, *, effect: ToolEffect | None = None) -> Tool: ...
@overload
def tool(name: str | None = None, /, *, effect: ToolEffect | None = None) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(subject: Any = None, /, *, effect: ToolEffect | None = None) -> Any:
    """`@tool`, `@tool("name")` or `@tool(effect="reads")`. The docstring is what the model is told."""

    def mark(function: Callable[..., Any]) -> Tool:
        if isinstance(function, Tool):
            return replace(function, effect=effect or function.effect)
        name = subject if isinstance(subject, str) else getattr(function, "__name__", type(function).__name__)
        return Tool(function, name, inspect.getdoc(function) or "", effect)

    return mark(subject) if callable(subject) else mark
