"""For `check`: loading the @CrewBase classes that a program builds only after a model call or another crew."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..definition.crew_class import CrewClass, crew_classes
from ..launch.environments import environment, interpreter
from ..launch.program_files import entry_file, program_files
from ..runs.plan import Target
from .trial_load import TrialLoad

_MOST_CLASSES = 8  # each takes a process of its own
_LOADER = """\
import importlib, sys
sys.path.append({root!r})
module = [importlib.import_module(name) for name in {modules!r}][-1]
module.{owner}().{method}().kickoff()
"""


def load_later_crews(first: TrialLoad) -> Iterator[TrialLoad]:
    """A trial of each class whose files the first trial didn't read."""
    target = first.target
    classes = [
        found
        for file, text in program_files(target).items()
        if file.suffix == ".py"
        for found in crew_classes(file, text)
    ]
    unread = [found for found in classes if not _was_loaded(found, first)]
    for found in [found for found in unread if found.methods and found.methods["crew"]][:_MOST_CLASSES]:
        with tempfile.TemporaryDirectory(prefix="crewtui-check-") as temporary:
            script = Path(temporary, "load.py")
            script.write_text(_loader_of(found, target), "utf-8")
            alone = replace(target, kind="script", path=str(script), python=interpreter(target), argv=())
            trial = TrialLoad(alone, {}, environment(target) | first.variables, found.file)
            trial.run()
        # The program might give it arguments or settings, so a failure here proves nothing.
        prefix = f"loading {found.name} by itself: "
        trial.problems = [replace(each, message=prefix + each.message, warning=True) for each in trial.problems]
        yield trial


def _was_loaded(found: CrewClass, trial: TrialLoad) -> bool:
    """A class reads its YAML files as it is made. Of one that has none we can't tell, and assume so."""
    paths = [config.path for config in found.configs.values() if config.path.is_file()]
    return trial.loaded and (not paths or any(path.resolve() in trial.sources for path in paths))


def _loader_of(found: CrewClass, target: Target) -> str:
    """A function's module is imported first, since it may set variables. A script would run, so it is not."""
    folder, entry = Path(target.folder), entry_file(target)
    assert entry and found.methods
    roots = [*([entry.parent] if target.kind == "script" else []), folder / "src", folder, found.file.parent]
    root = next(root for root in roots if found.file.is_relative_to(root))
    modules = [target.path.partition(":")[0]] if target.kind == "function" else []
    modules.append(".".join(found.file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"))
    return _LOADER.format(root=str(root), modules=modules, owner=found.name, method=found.methods["crew"][0])
