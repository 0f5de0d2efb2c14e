"""The folder that holds a project's journal, breakpoints and memory."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from .system import keep_to_owner


def state_folder() -> Path:
    return Path(os.environ.get("CREWTUI_DIR") or ".crewtui").absolute()


def make_private(folder: Path) -> Path:
    """Create the folder, readable by its owner alone and ignored by git, since prompts are private."""
    if not folder.is_dir() or not any(folder.iterdir()):
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(PermissionError):  # on some network folders, the mount decides who may read
            keep_to_owner(folder)
        (folder / ".gitignore").write_bytes(b"*\n")
    return folder
