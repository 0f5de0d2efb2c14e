"""A program's own Python files, found by following its imports. Nothing is imported or parsed, so it is quick."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from ..runs.plan import Target
from ..wire.errors import Refusal
from ..wire.notebooks import KICKOFF, code_cells

_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +import +(\([^)]*|.*)|import +([\w., ]+))", re.MULTILINE)


def entry_file(target: Target) -> Path | None:
    """The file in which the target is defined, if it is there."""
    folder = Path(target.folder)
    if target.kind == "function":
        return _module_file(target.path.partition(":")[0], [folder / "src", folder])
    return folder / target.path if (folder / target.path).is_file() else None


def lies_inside(file: Path, folder: Path) -> bool:
    """Whether it is the project's own, and neither an installed package nor a link to somewhere else."""
    try:
        real = file.resolve()
    except ValueError:  # a damaged recording may name what no file can be called
        return False
    return real.is_relative_to(folder.resolve()) and "site-packages" not in real.parts


def program_files(target: Target) -> dict[Path, str]:
    """The text of the target's entry file, and of each module of the project that it leads to."""
    entry = entry_file(target) if target.kind not in ("crew_file", "jsonc") else None
    texts: dict[Path, str] = {}
    pending = [entry] if entry else []
    folder = Path(target.folder)
    roots = [*(file.parent for file in pending), folder / "src", folder]
    while pending:
        if (file := pending.pop(0)) not in texts:
            texts[file] = text_of(file)
            modules = (module for module in imported_modules(texts[file]) if module.partition(".")[0] != "crewtui")
            pending += filter(None, (_imported_file(module, file, roots) for module in modules))
    return texts


def acts_at_top_level(program: Target) -> bool:
    """Whether the script kicks off a crew, has a main block or a loop, or calls one of the project's functions."""
    text = text_of(Path(program.folder, program.path))
    defined = set(re.findall(r"^(?:async )?def (\w+)", "\n".join(program_files(program).values()), re.MULTILINE))
    top = "\n".join(re.findall(r"^(?!def |async def |class |[\s#@]).*", text, re.MULTILINE))
    is_active = re.search(r"^(if __name__|for |while |with |try:)", top, re.MULTILINE) or KICKOFF.search(top)
    return bool(is_active) or not defined.isdisjoint(re.findall(r"(\w+)\(", top))


def imported_modules(text: str) -> Iterator[str]:
    """The modules that a source text may import. In `from a import b`, both a and a.b may be modules."""
    for package, names, plain in _IMPORT.findall(text):
        if plain:
            yield from (words[0] for each in plain.split(",") if (words := each.split()))
        else:
            yield package
            prefix = package if package.endswith(".") else f"{package}."
            yield from (prefix + name for name in re.findall(r"\w+", names.partition("#")[0]))


def text_of(file: Path) -> str:
    """Of a notebook, the text of its code."""
    with contextlib.suppress(OSError, Refusal):
        if file.suffix == ".ipynb":
            return "\n".join(cell.text for cell in code_cells(file))
        return file.read_text("utf-8-sig", errors="replace")
    return ""


def _imported_file(module: str, importer: Path, roots: list[Path]) -> Path | None:
    name = module.lstrip(".")
    if dots := len(module) - len(name):
        return _module_file(name, list(importer.parents[dots - 1 : dots])) if name else None
    return _module_file(name, [importer.parent, *roots])


def _module_file(module: str, roots: list[Path]) -> Path | None:
    stems = [root.joinpath(*module.split(".")) for root in roots]
    files = (file for stem in stems for file in (stem.parent / f"{stem.name}.py", stem / "__init__.py"))
    return next((file for file in files if file.is_file()), None)
