"""What a command probably reads, besides the files that its line names."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from ...wire.system import one_spelling
from . import mentions

_START = r"(?:^|[\s;&|(/\\])"
_GIT = rf"{_START}git(?:\.exe)? (?:-[Cc] \S+ |--\S+ )*"
# The files that tell these programs what to do.
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile",),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
_SCRIPTS = (".sh", ".bash", ".bat", ".cmd", ".ps1", ".mk")
_READS_ITS_FOLDER = re.compile(rf"{_GIT}(diff|status|grep|ls-files)\b|{_START}(rg|ruff|mypy|flake8|pylint)(\s|$)")
_READS_HISTORY = re.compile(rf"{_GIT}(diff|status|log|show|shortlog|blame|describe|rev-parse|branch)\b")
_LISTS = re.compile(rf"{_START}(ls|dir|tree)( -\w+)*\s*($|[;&|>])")
_RUNS_TESTS = re.compile(rf"{_START}(pytest|unittest)\b")
_TEST_FILE = re.compile(r"(test_.*|.*_test|conftest)\.py")
_ONLY_A_PLACE = re.compile(r"\b(?:cd|pushd|mkdir(?: -p)?|-C) +\S+|\b(?:cp|mv) [^;&|\n]*")
_WORD = re.compile(r"[\w.*/\\-]+")
NO_INPUTS = (".log", ".crewrun")
_MOST_INPUTS = 1000


def likely_inputs(line: str, folder: Path, known: Collection[str]) -> list[str]:
    """`known` has the files and folders that may count, shallowest first."""
    found, text = _mentioned(line, folder, known)
    words = _words_in(text)
    walked = mentions.own_folders(words, [folder])
    walked |= {folder} if _READS_ITS_FOLDER.search(text) or "." in line.split() else set()
    starts = tuple(one_spelling(str(each)) + os.sep for each in walked)
    patterns = [os.path.normpath(folder / word) for word in words if "*" in word and word.strip("*/")]
    for path in known:
        is_inside = f"{path}{os.sep}".startswith(starts) and not os.path.basename(path).startswith(".")
        if is_inside or any(Path(path).match(pattern) for pattern in patterns):
            found.add(path)
    found |= {one_spelling(str(folder))} if _LISTS.search(line) else set()

    inputs = [path for path in known if path in found and not path.endswith(NO_INPUTS)][:_MOST_INPUTS]
    logs = (each / ".git" / "logs" / "HEAD" for each in (folder, *folder.parents))  # it grows with each commit
    history = next(filter(os.path.isfile, logs), None) if _READS_HISTORY.search(text) else None
    return [*inputs, one_spelling(str(history))] if history else inputs


def mentioned_files(line: str, folder: Path) -> set[str]:
    """What the line and its scripts name, wherever that lies."""
    return _mentioned(line, folder, ())[0]


def _mentioned(line: str, folder: Path, known: Collection[str]) -> tuple[set[str], str]:
    """The paths, and the text of the line with that of its scripts."""
    places = [folder, folder / "src"]
    scripts = _with_scripts(line, folder)
    text = "\n".join([line, *scripts.values()])
    words = _words_in(text)

    modules = [name for module in re.findall(r"-m +([\w.]+)", text) for name in mentions.files_of(module)]
    inline = mentions.imports_in(re.sub(r"""["';]""", "\n", line))  # as after `python -c`
    started = mentions.existing([*words, *modules, *inline], places)
    if _RUNS_TESTS.search(text):
        started |= {Path(path) for path in known if _TEST_FILE.fullmatch(os.path.basename(path))}
    code = mentions.with_imports(started, places)
    names = {name for source in code.values() for name in mentions.quoted_names(source)}
    places += (file.parent for file in code if code[file])
    data = [file for each in mentions.own_folders(names, places) for file in (each, *mentions.files_in(each))]
    found = {one_spelling(str(path)) for path in (*scripts, *code, *mentions.existing(names, places), *data)}
    return found, text


def _words_in(text: str) -> set[str]:
    return set(_WORD.findall(_ONLY_A_PLACE.sub("", text)))


def _with_scripts(line: str, folder: Path) -> dict[Path, str]:
    """The shell scripts and recipes that the line leads to, each with its text."""
    texts: dict[Path, str] = {}
    waiting = [line]
    while waiting and len(texts) < mentions.MOST_FILES:
        words = set(_WORD.findall(waiting.pop()))
        names = [word for word in words if word.endswith(_SCRIPTS)]
        names += (name for word in words for name in _RECIPES.get(word, ()))
        for file in mentions.existing(names, [folder]) - texts.keys():
            texts[file] = mentions.text_of(file)
            waiting.append(texts[file])
    return texts
