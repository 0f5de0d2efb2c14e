"""Exporting a run as a .crewrun file: JSON that is free of secrets, and opens on any machine."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..runs.errors import DebuggerError
from ..runs.hashing import FOLDER_MARK, with_folder_moved
from ..runs.run import Run
from ..wire.protocol import Json
from ..wire.secrets import Secrets
from .journal import COLUMNS, journal_of
from .values import in_chain_order, row_hash

_STAYS_HERE = ("path", "write_id")  # the parts of a span's info that mean nothing on another machine


def write_recording(run: Run, path: Path, secrets: Secrets) -> None:
    """`secrets` are those known today. The journal already lacks those that were known when the run was made."""
    journal = journal_of(run)

    def portable(json_text: str) -> str:
        return secrets.scrub_for_good(with_folder_moved(json_text, run.folder, FOLDER_MARK))

    renamed: dict[str | None, str | None] = {None: None}
    values = {}
    for stored_hash, previous, body in in_chain_order(journal.values.of_run(run.id)):
        value = without_private_parts(json.loads(portable(body)))
        renamed[stored_hash] = new_hash = row_hash(renamed[previous], json.dumps(value, separators=(",", ":")))
        values[new_hash] = {"hash": new_hash, "after": renamed[previous], "value": value}
    spans = [dict(zip(COLUMNS, row, strict=True)) for row in journal.span_rows(run.id)]
    for span in spans:
        span |= {column: renamed[span[column]] for column in ("request", "outcome", "original")}
        span["info"] = {key: value for key, value in json.loads(span["info"]).items() if key not in _STAYS_HERE}
        if "stamps" in span["info"]:
            span["info"]["stamps"] = _without_credentials(span["info"]["stamps"])
        del span["origin"]
    folder = Path(run.plan.target.folder)
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else Path()
    plan = replace(run.plan, target=replace(run.plan.target, folder=str(folder), python=None), base=None, cut=None)
    status = "interrupted" if run.status == "running" else run.status
    head = {"id": run.id, "title": run.title, "created": run.created, "status": status, "error": run.error}
    head |= {"log": run.log, "plan": plan.to_json()}
    lists = {"spans": spans, "pieces": values.values(), "notes": journal.notes_to_export(run)}
    # One line for each item, so that a recording kept in git diffs well.
    parts = [f'"crewrun": {run.format}', f'"run": {json.dumps(head)}']
    parts += [f'"{name}": [\n' + ",\n".join(map(json.dumps, items)) + "\n]" for name, items in lists.items()]
    write_whole(path, portable("{" + ",\n".join(parts) + "}\n"))


def without_private_parts(value: Any) -> Any:
    """A stored outcome without the stamps of credentials, and without files that a replay would write to disk."""
    match value:
        case [None, {"observed": dict(observed), "error": _} as outcome]:
            public = {key: part for key, part in observed.items() if key != "wrote"}
            public |= {"read": _without_credentials(observed["read"])} if isinstance(observed.get("read"), dict) else {}
            return [None, outcome | {"observed": public}]
    return value


def _without_credentials(stamps: Json) -> Json:
    """That a credential was absent gives nothing away."""
    return {name: value for name, value in stamps.items() if value is None or not name.startswith("credential:")}


def write_whole(path: Path, text: str) -> None:
    """The file is replaced only once all of it is written."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode(errors="replace"))
        draft.replace(path)
    except OSError as error:
        raise DebuggerError(f"{path} can't be written: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()
