"""Which files are the user's own, and how they are named in a recording."""

from __future__ import annotations

from pathlib import Path


def is_project_file(filename: str) -> bool:
    """Whether this is the user's own code: under the working directory, and not an installed package."""
    path = Path(filename).absolute()
    return (
        not filename.startswith("<")
        and path.is_relative_to(Path.cwd())
        and not {"site-packages", "dist-packages"}.intersection(path.parts)
        and not path.is_relative_to(Path(__file__).parents[1])
    )


def project_path(filename: str) -> str:
    """A file's name relative to the project where possible, so that recordings travel."""
    path = Path(filename).absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
