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
    copy_sample("release_notes", folder)
    say(f"Wrote a starter crew to {folder}. It runs with no key: crewtui open {folder}")
    return FINISHED


def copy_sample(name: str, folder: Path) -> None:
    package = Path(__file__).parents[1]
    # A wheel carries the samples inside the package. A checkout has them beside it.
    source = package / "bundled" / name if (package / "bundled").is_dir() else package.parent / "sample_crews" / name
    files = [file for file in source.iterdir() if file.is_file() and not file.name.startswith(".")]
    if taken := [file.name for file in files if (folder / file.name).exists()]:
        raise DebuggerError(f"{folder} already has {', '.join(sorted(taken))}. Nothing was written.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            (folder / file.name).write_bytes(file.read_bytes())
    except OSError as error:
        raise DebuggerError(f"{folder} can't be written: {error.strerror}.") from None


def prune_command(arguments: Namespace) -> int:
    deleted, left = Workspace().prune(arguments.keep)
    if arguments.json:
        print_json({"deleted": [str(run_id) for run_id in deleted]})
    else:
        say(f"Deleted {words.count(len(deleted), 'run')}; {left} left.")
    return FINISHED
