"""Reading the file that `--inputs` names."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .json_file import JsonFile
from .problems import CrewError
from .yaml_file import YamlFile


def read_inputs(path: Path) -> dict[str, Any]:
    """A JSON or YAML mapping, as plain data. Raises CrewError."""
    file = (JsonFile if path.suffix.lower() in (".json", ".jsonc") else YamlFile)(path.absolute())
    if not isinstance(inputs := file.inputs(()), dict):
        raise CrewError(file.problem((), "inputs are a mapping from names to values, such as `city: Lisbon`."))
    plain: dict[str, Any] = json.loads(json.dumps(inputs, default=str))
    return plain
