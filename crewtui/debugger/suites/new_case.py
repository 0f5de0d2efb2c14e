"""Turning a run into a case, at the end of a file of cases. What is in the file already stays as it was typed."""

from __future__ import annotations

import csv
import io
import json
import os
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import yaml

from ...definition.literals.literal import LiteralError
from ...definition.literals.source_file import replace_content
from ...definition.pasted_text import keyword
from ...launch.targets import require_runnable
from ...runs.errors import DebuggerError
from ...runs.result import run_inputs
from ...runs.run import Run
from ...store.journal import Journal
from ...wire.names import one_line
from ...wire.protocol import Json
from ...wire.secrets.marks import BARE_MARK, with_bare_marks
from ..recordings import bring_in, scrubber
from .cases import JSON_LINES, TABLES, Case, CaseFile, Judged, expectations, name_for, read_cases
from .programs import Programs, as_stored
from .tables import Table, as_text_cell, input_name, is_expect, read_text
from .trees import Trees
from .trials import Trial


class Added(NamedTuple):
    case: Case
    left_out: list[str]  # the inputs that hold a secret


def add_case(journal: Journal, run: Run, path: Path, name: str | None = None, expect: Sequence[str] = ()) -> Added:
    """The run becomes the case's first recording, so that testing it costs nothing until the crew changes."""
    run, path = bring_in(run, journal, None), Path(os.path.normpath(path.absolute()))
    require_runnable(run.plan.target)
    file = read_cases(path) if path.exists() else CaseFile(path)
    secrets = scrubber(run)
    inputs = json.loads(with_bare_marks(json.dumps(secrets.scrub(_agreed_inputs(run)))))
    left_out = [key for key, value in inputs.items() if BARE_MARK in json.dumps(value)]
    inputs = {key: value for key, value in inputs.items() if key not in left_out}
    names = {case.name for case in file.cases}
    if (name := one_line(name or "")) in names:
        raise DebuggerError(f"{file.name} has a case called {name!r} already.")
    row: Json = {"name": name or name_for(inputs, names.__contains__), "inputs": inputs}
    if expected := expectations(list(expect)):
        row["expect"] = [{"judge": each.sentence} if isinstance(each, Judged) else each.text for each in expected]
    if not _is_the_files_target(run, file):
        row["target"] = json.loads(with_bare_marks(json.dumps(secrets.scrub(as_stored(run.plan.target, path)))))
    file = _append(file, row)
    case, programs = file.cases[-1], Programs(file)
    if not (run.plan.edits or run.status == "running" or run.plan.sample):
        target = programs.target_of(case)
        Trees(journal, file).plant(run, Trial(case, run.plan.model, 1, target, inputs), target)
    return Added(case, left_out)


def _agreed_inputs(run: Run) -> Json:
    """A case's inputs go to every kickoff, so one that differed between the run's kickoffs is left to the program."""
    kickoffs = [crew.request["inputs"] for crew in run.crews]
    inputs = run_inputs(run) | run.plan.inputs
    return {key: value for key, value in inputs.items() if all(each.get(key, value) == value for each in kickoffs)}


def _is_the_files_target(run: Run, file: CaseFile) -> bool:
    with suppress(DebuggerError):
        return Programs(file).target_of(None) == replace(run.plan.target, python=None)
    return False


def _append(file: CaseFile, row: Json) -> CaseFile:
    """The file is replaced only once the new one has been read back."""
    path, suffix = file.path, file.path.suffix.lower()
    old = path.read_bytes() if path.exists() else b""
    text, encoding = read_text(path) if old else ("", "utf-8")
    bom = old.removesuffix(text.encode(encoding))
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    text += newline if text and not text.endswith(("\n", "\r")) else ""
    if suffix in TABLES:
        at, addition = len(text), _table_lines(path, row, is_new=not text.strip())
    elif suffix in JSON_LINES:
        at, addition = len(text), json.dumps(row, ensure_ascii=False) + "\n"
    else:
        at, addition = _yaml_lines(text, row)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        draft.write_bytes(new := bom + (text[:at] + addition.replace("\n", newline) + text[at:]).encode(encoding))
        longer = read_cases(draft)
        if [case.name for case in longer.cases] != [*(case.name for case in file.cases), row["name"]]:
            raise DebuggerError("it would not be the last case")
        if path.exists():
            replace_content(path, old, new)
        else:
            draft.replace(path.resolve())
    except LiteralError as error:
        raise DebuggerError(f"{file.name} {error}") from None
    except OSError as error:
        raise DebuggerError(f"{file.name} can't be written: {error.strerror}.") from None
    except (DebuggerError, UnicodeError):
        raise DebuggerError(f"the case doesn't fit the form of {file.name}. Add it by hand:\n{_dump(row)}") from None
    finally:
        draft.unlink(missing_ok=True)
    return replace(longer, path=path)


def _dump(row: Json) -> str:
    return yaml.safe_dump([row], sort_keys=False, allow_unicode=True, width=1000)


def _yaml_lines(text: str, row: Json) -> tuple[int, str]:
    """Where the list of cases ends, and the new one, indented as the others are."""
    node = None
    with suppress(yaml.YAMLError):
        node = yaml.compose(text, yaml.SafeLoader)
    if isinstance(node, yaml.MappingNode):
        node = next((value for key, value in node.value if keyword(key.value) == "cases"), None)
    if not isinstance(node, yaml.SequenceNode):
        return len(text), _dump(row)
    return node.end_mark.index - node.end_mark.column, textwrap.indent(_dump(row), " " * node.start_mark.column)


def _table_lines(path: Path, row: Json, is_new: bool) -> str:
    own = [f"inputs.{key}" if is_expect(key) or keyword(key) == "name" else key for key in row["inputs"]]
    table = None if is_new else Table(path)
    columns = table.columns if table else ["name", *own, "expect"]
    cells = {key.casefold(): value for key, value in row["inputs"].items()}
    expected = "\n".join(each if isinstance(each, str) else f"judge: {each['judge']}" for each in row.get("expect", ()))
    line = []
    for column in columns:
        if is_expect(column):
            line.append(expected if as_text_cell(expected) == expected else f"({expected})")
            expected = ""
        else:
            value = row["name"] if keyword(column) == "name" else cells.pop(input_name(column).casefold(), "")
            line.append(as_text_cell(value if isinstance(value, str) else json.dumps(value)))
    if cells or expected or "target" in row:
        lacking = ", ".join([*cells, *["expect"] * bool(expected), *["its own target"] * ("target" in row)])
        raise DebuggerError(f"{path.name} has no column for {lacking}. Name a YAML file for this case.")
    out = io.StringIO()
    separator = table.separator if table and table.separator != "\0" else "\t" if path.suffix == ".tsv" else ","
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows([line] if table else [columns, line])
    return out.getvalue()
