"""What a model is told about a tool, read from the function's signature."""

from __future__ import annotations

import functools
import inspect
import re
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from .problems import CrewError, Problem
from .tools import Tool


def call_name(tool: Tool) -> str:
    """Providers allow only these characters in a function's name."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", tool.name)[:64]


@functools.cache
def arguments_model(tool: Tool) -> type[BaseModel]:
    """Fields are aliased, so that a parameter may be called `json` or `schema`."""
    function = tool.function
    hints = get_type_hints(function, include_extras=True) if inspect.isroutine(function) else {}
    fields: dict[str, Any] = {}
    extra: Any = "ignore"
    for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            extra = "allow"
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            annotation = hints.get(name, Any if parameter.annotation is parameter.empty else parameter.annotation)
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"argument_{index}"] = Annotated[annotation, Field(alias=name)], default
    return create_model("Arguments", __config__=ConfigDict(extra=extra, coerce_numbers_to_str=True), **fields)


@functools.cache
def parameters_schema(tool: Tool) -> dict[str, Any]:
    try:
        schema = arguments_model(tool).model_json_schema()
    except (PydanticUserError, NameError, ValueError) as error:
        code = getattr(inspect.unwrap(tool.function), "__code__", None)
        message = f"tool {tool.name!r} has a parameter that JSON can't carry: {str(error).splitlines()[0]}"
        raise CrewError(Problem(message, code and code.co_filename, code and code.co_firstlineno)) from None
    for described in [schema, *schema["properties"].values()]:
        described.pop("title", None)
    return schema
