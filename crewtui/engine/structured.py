"""Getting JSON out of a model."""

from __future__ import annotations

import re

from pydantic import BaseModel, ValidationError

from ..wire.protocol import Json

_FENCED = re.compile(r"```[A-Za-z]*\s*(.*?)```", re.DOTALL)


def response_format(schema: type[BaseModel]) -> Json:
    described = {"name": re.sub(r"\W", "_", schema.__name__), "schema": schema.model_json_schema()}
    return {"response_format": {"type": "json_schema", "json_schema": described}}


def parse_as(schema: type[BaseModel], text: str) -> BaseModel:
    """Read the JSON that is the whole text, in a fence, or between its outermost braces."""
    problems = "it is not JSON"
    for candidate in [text, *_FENCED.findall(text), text[text.find("{") : text.rfind("}") + 1]]:
        try:
            return schema.model_validate_json(candidate)
        except ValidationError as error:
            if error.errors()[0]["type"] != "json_invalid":
                problems = describe(error)
    raise ValueError(f"doesn't fit {schema.__name__}: {problems}")


def describe(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors())
