"""Makes each case of a suite a pytest test. pytest loads this for every run, so it imports nothing until it is used."""

from __future__ import annotations

from fnmatch import fnmatch
from pathlib import Path

import pytest

_SUFFIXES = (".yaml", ".yml", ".csv", ".tsv", ".jsonl")


def pytest_addoption(parser: pytest.Parser) -> None:
    option = parser.getgroup("crewtui").addoption
    option("--cases-model", action="append", default=[], metavar="NAME", help="run crewtui's cases with this model")
    option("--cases-live", action="store_true", help="let cases that have recordings make live calls")
    option("--cases-offline", action="store_true", help="let no case make a live call")
    parser.addini("crewtui_cases", "patterns of the files of crewtui cases to collect", type="args")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Only files that are asked for, since a case may cost money, and other tools have files of these names."""
    if file_path.suffix.lower() not in _SUFFIXES:
        return None
    is_named = parent.session.isinitpath(file_path) and "cases" in file_path.stem.lower()
    patterns = parent.config.getini("crewtui_cases")
    if not (is_named or any(fnmatch(file_path.as_posix(), f"*/{pattern}") for pattern in patterns)):
        return None
    from .items import CasesFile

    return CasesFile.from_parent(parent, path=file_path)
