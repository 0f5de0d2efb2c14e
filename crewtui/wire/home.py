"""The folder that holds a project's journal, breakpoints and memory."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

RESERVE = "reserve"
_RESERVED_BYTES = 1024 * 1024


def state_folder() -> Path:
    return Path(os.environ.get("CREWTUI_DIR") or ".crewtui").absolute()


def make_private(folder: Path) -> Path:
    """Create the folder, readable by its owner alone and ignored by git, since prompts are private."""
    if not folder.is_dir() or not any(folder.iterdir()):
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(PermissionError):  # on some network folders, the mount decides who may read
            folder.chmod(0o700)
        (folder / ".gitignore").write_text("*\n")
    return folder


def reserve_room(folder: Path) -> None:
    """Deleting from a database takes free space. `crewtui prune` gets it by removing this file."""
    path = folder / RESERVE
    with contextlib.suppress(OSError):
        if not path.exists() or path.stat().st_size < _RESERVED_BYTES:
            path.write_bytes(os.urandom(_RESERVED_BYTES))  # zeros would take no room on a disk that compresses
