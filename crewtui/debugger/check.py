"""`crewtui check`: read a project's files, then load its crew with nothing sent or written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..definition.problems import Problem, in_file_order, shown_path
from ..launch.targets import find_target
from ..launch.web_apps import web_app
from ..runs.plan import Engine
from ..wire.protocol import Json
from .diagnosis import is_config_of_a_program, problems_in_config, problems_in_files
from .later_crews import load_later_crews
from .trial_load import TrialLoad


@dataclass(frozen=True)
class Checked:
    problems: list[Problem]
    endpoints: list[Json] = field(default_factory=list)  # each is a capture.endpoints.EndpointUse
    loaded: bool = False  # a crew was built

    @property
    def ok(self) -> bool:
        return all(problem.warning for problem in self.problems)


def check(
    given: str | None,
    engine: Engine | None = None,
    python: str | None = None,
    argv: Sequence[str] = (),
    inputs: Json | None = None,
) -> Checked:
    target = find_target(given, engine, python, argv)
    if is_config_of_a_program(target):
        return Checked(in_file_order(problems_in_config(target)))
    problems = problems_in_files(target)
    if not all(problem.warning for problem in problems):
        return Checked(in_file_order(problems))  # loading would only report the first of them again
    first = TrialLoad(target, inputs or {})
    if app := web_app(target):
        message = f"this is a {app.framework} app, so only its files and its @CrewBase classes were checked."
        problems.append(Problem(message, shown_path(Path(target.folder, app.file)), warning=True))
    else:
        first.run()
    trials = [first, *(load_later_crews(first) if all(problem.warning for problem in first.problems) else ())]
    return Checked(
        in_file_order([*problems, *(problem for trial in trials for problem in trial.problems)]),
        list({str(use): use for trial in trials for use in trial.endpoints}.values()),
        any(trial.loaded for trial in trials),
    )
