"""The problems that show in a target's files. Nothing is run, so a failed launch can be explained at once."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ..definition.crew_paths import pair_of, pairs_in
from ..definition.problems import Problem, in_file_order, shown_path
from ..launch.environments import env_file, ignored_lines, interpreter
from ..launch.program_files import program_files, text_of
from ..runs.errors import DebuggerError
from ..runs.plan import Target
from ..wire.protocol import Json

_PLACED = re.compile(r"(\S[^:]*?\.\w+(?::cell \d+)?|\S*\.env):(?:(\d+):)? (.*)")


def diagnosed(target: Target, error: Json) -> Json:
    """The error of a program that failed while loading a crew, with what `check` sees in its files added."""
    if "ModuleNotFoundError" in f"{error['type']} {error['message']}":
        advice = (
            f"It ran in {interpreter(target)}. Install the package there, or choose another interpreter with --python."
        )
        return error | {"message": f"{error['message']}\n{advice}"}
    if target.kind == "crew_file" or error.get("missing_inputs"):
        return error  # its loader has said it all
    problems = in_file_order(problems_in_files(target))
    errors = [problem for problem in problems if not problem.warning]
    if errors and target.kind == "jsonc":  # CrewAI's message is the first of these, without its line
        return error | {"message": "\n".join(map(str, errors))}
    related = errors or [problem for problem in problems if _concerns(problem, error["message"])]
    return error | {"message": "\n".join([error["message"], *map(str, related)])}


def problems_in_files(target: Target) -> list[Problem]:
    """The parsers are imported here, since a command that meets no failure has no use for them."""
    from ..definition.check import crew_file_warnings
    from ..definition.check_jsonc import check_jsonc

    path, problems = Path(target.folder, target.path), list(_dotenv_problems(target))
    if target.kind == "crew_file":
        return problems + crew_file_warnings(path, on_crewai=target.engine == "crewai")
    if target.kind == "jsonc":
        return problems + (check_jsonc(path) if path.suffix in (".json", ".jsonc") else [])
    return problems + _config_problems(program_files(target), Path(target.folder))


def is_config_of_a_program(target: Target) -> bool:
    """Whether the target is an agents.yaml and tasks.yaml that have Python code to go with them."""
    return target.kind == "crew_file" and bool(pair_of(Path(target.folder, target.path)) and _code_beside(target))


def problems_in_config(target: Target) -> list[Problem]:
    return _config_problems(_code_beside(target), Path(target.folder))


def problems_in_message(message: str, folder: Path) -> list[Problem]:
    """Take apart an error whose lines begin with a file and a line, relative to `folder`."""
    problems: list[Problem] = []
    for text in message.splitlines():
        if (found := _PLACED.fullmatch(text)) and (found[2] or (folder / found[1]).is_file()):
            problems.append(Problem(found[3], shown_path(folder / found[1]), int(found[2]) if found[2] else None))
        elif problems:
            problems[-1] = Problem(f"{problems[-1].message}\n{text}", problems[-1].file, problems[-1].line)
        else:
            problems.append(Problem(text))
    return problems


def _concerns(warning: Problem, message: str) -> bool:
    return any(name in message for name in re.findall(r"[`']([\w ]+)[`']", warning.message))


def _code_beside(target: Target) -> dict[Path, str]:
    texts = {path: text_of(path) for path in sorted(Path(target.folder).glob("*.py"))}
    return {path: text for path, text in texts.items() if "crewai" in text}


def _config_problems(sources: dict[Path, str], folder: Path) -> list[Problem]:
    from ..definition.check_classes import check_class, check_loose_pair
    from ..definition.crew_class import crew_classes

    classes = [found for file, text in sources.items() if file.suffix == ".py" for found in crew_classes(file, text)]
    problems = [problem for found in classes for problem in check_class(found)]
    # A class whose paths are computed, or the program's own code, may read any pair that lies in the usual places.
    is_unclear = any(len(found.configs) < 2 for found in classes) or any("tasks.y" in text for text in sources.values())
    claimed = {config.path for found in classes for config in found.configs.values()}
    loose = [pair for pair in pairs_in(folder) if claimed.isdisjoint(pair)] if is_unclear else []
    return problems + [problem for pair in loose for problem in check_loose_pair(pair)]


def _dotenv_problems(target: Target) -> Iterator[Problem]:
    if (path := env_file(target)) is None:
        return
    try:
        for line in ignored_lines(path):
            yield Problem("this line is not NAME=VALUE, so it is ignored.", shown_path(path), line, warning=True)
    except DebuggerError as error:
        yield from problems_in_message(str(error), Path.cwd())
