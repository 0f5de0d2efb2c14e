"""`init` and `prune`: commands about a project's files."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..analysis import words
from ..debugger.workspace import Workspace
from ..runs.errors import DebuggerError
from .output import FINISHED, print_json, say


def init_command(arguments: Namespace) -> int:
    folder = Path(arguments.folder)
    copy_sample(arguments.sample, folder)
    say(f"Wrote the sample {arguments.sample} to {folder}.")
    if (_samples() / arguments.sample / "pyproject.toml").is_file():
        say("It runs on CrewAI, so first install that by running `uv sync` in its folder.")
    say(f"To step through it: crewtui open {folder}")
    return FINISHED


def _samples() -> Path:
    """A wheel carries them inside the package. A checkout has them beside it."""
    package = Path(__file__).parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parent / "sample_crews"


def copy_sample(name: str, folder: Path) -> None:
    samples = _samples()
    if name not in (names := sorted(each.name for each in samples.iterdir() if each.is_dir())):
        raise DebuggerError(f"there is no sample {name!r}. Choose from: {', '.join(names)}")
    found = (path.relative_to(samples / name) for path in (samples / name).rglob("*") if path.is_file())
    files = [file for file in found if not any(part.startswith((".", "__pycache__")) for part in file.parts)]
    if taken := [file.as_posix() for file in files if (folder / file).exists()]:
        raise DebuggerError(f"{folder} already has {', '.join(sorted(taken))}. Nothing was written.")
    try:
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes((samples / name / file).read_bytes())
    except OSError as error:
        raise DebuggerError(f"{folder} can't be written: {error.strerror}.") from None


def prune_command(arguments: Namespace) -> int:
    deleted, left = Workspace().prune(arguments.keep)
    if arguments.json:
        print_json({"deleted": [str(run_id) for run_id in deleted]})
    else:
        say(f"Deleted {words.count(len(deleted), 'run')}; {left} left.")
    return FINISHED
