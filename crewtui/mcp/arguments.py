"""The arguments that several tools take. Their names and defaults are those of the commands."""

from typing import Annotated, Literal

from pydantic import Field

Text = Annotated[str, Field(coerce_numbers_to_str=True)]  # an assistant may well send run 3 as a number
Writes = Literal["reuse", "rerun", "stub"] | None
Dollars = Annotated[float | None, Field(ge=0)]
Tokens = Annotated[int | None, Field(ge=0)]
