"""Exporting a run as a .crewrun file: JSON that is free of secrets, and opens on any machine."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..runs.errors import DebuggerError
from ..runs.hashing import FOLDER_MARK, key_stem, request_digest, with_folder_moved
from ..runs.run import FORMAT, Run
from ..wire.secrets import Secrets, with_bare_marks
from ..wire.secrets.config_files import small_text
from ..wire.stamps import public_observations, public_stamps
from .journal import COLUMNS, journal_of
from .values import Renamed, ValueRow, compact, rewritten

_HASH = re.compile("[0-9a-f]{32}")
_STAYS_HERE = ("path", "write_id", "format_1_digest")  # the parts of a span's info that are for this journal alone


def write_recording(run: Run, path: Path, secrets: Secrets) -> None:
    """`secrets` are those known today. The journal already lacks those that were known when the run was made."""
    journal = journal_of(run)

    def moved(json_text: str) -> str:
        return with_bare_marks(with_folder_moved(json_text, run.folder, FOLDER_MARK))

    def portable(data: Any) -> str:
        return moved(json.dumps(secrets.scrub(data)))

    @functools.lru_cache(256)  # conversations have messages in common
    def portable_body(body: str) -> str:
        body = moved(compact(secrets.scrub(json.loads(body))))
        return compact(without_private_parts(json.loads(body), is_one_secret)) if '"observed":' in body else body

    @functools.lru_cache(256)  # the calls of one tool all have the same
    def portable_info(stored: str) -> str:
        info = {key: value for key, value in json.loads(stored).items() if key not in _STAYS_HERE}
        return portable(info | ({"stamps": public_stamps(info["stamps"], is_one_secret)} if "stamps" in info else {}))

    def span_line(row: list[Any]) -> str:
        span = dict(zip(COLUMNS, row, strict=True))
        for column in ("request", "outcome", "original"):
            span[column] = renamed[span[column]]
        span["name"], span["agent"] = portable_text(span["name"]), portable_text(span["agent"])
        if names_changed:  # a place is made of names
            span["place"] = portable_text(span["place"])
        info = portable_info(span.pop("info"))
        del span["origin"]
        return f'{json.dumps(span)[:-1]}, "info": {info}}}'

    @functools.lru_cache(4096)
    def portable_text(text: str | None) -> Any:
        return json.loads(portable(text))

    @functools.cache
    def is_one_secret(file: str) -> bool:
        text = small_text(str(Path(run.plan.target.folder) / file)).strip()
        return "\n" not in text and len(text) < 200 and secrets.are_in(text)

    names_changed = any(portable_text(name) != name for name in {span.name for span in run.spans})
    renamed, rows = rewritten(journal.values.of_run(run.id), portable_body)
    folder = Path(run.plan.target.folder)
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else Path()
    plan = replace(
        run.plan, target=replace(run.plan.target, folder=folder.as_posix(), python=None), base=None, cut=None
    )
    status = "interrupted" if run.status == "running" else run.status
    head = {"id": run.id, "title": run.title, "created": run.created, "status": status, "error": run.error}
    head |= {
        "log": secrets.scrub_to_show(run.log),
        "plan": plan.to_json(),
        "label": run.label,
        "trace_id": run.trace_id,
    }
    notes = [note for note in journal.notes_to_export(run) if note[0] != "file" or not is_one_secret(note[1])]
    lists = {
        "spans": map(span_line, journal.span_rows(run.id)),
        "pieces": map(_piece_line, {row[0]: row for row in rows}.values()),
        "notes": map(portable, notes),
    }
    opening = f'"crewrun": {1 if run.format == 1 else FORMAT},\n"hosts": {json.dumps(hosts_of(run))}'
    parts = _file_parts(f'{opening},\n"run": {portable(head)}', lists)
    new_hashes = _new_hashes(run, renamed, secrets)
    write_whole(
        path, (_HASH.sub(lambda old: new_hashes.get(old[0], old[0]), part) for part in parts) if new_hashes else parts
    )


def _piece_line(row: ValueRow) -> str:
    name, previous, body = row
    after = f'"{previous}"' if previous else "null"
    return f'{{"hash": "{name}", "after": {after}, "value": {body}}}'


def _file_parts(opening: str, lists: Mapping[str, Iterator[str]]) -> Iterator[str]:
    """One line for each item, so that a recording kept in git diffs well."""
    yield f"{{{opening}"
    for name, lines in lists.items():
        yield f',\n"{name}": [\n{next(lines, "")}'
        yield from (f",\n{line}" for line in lines)
        yield "\n]"
    yield "}\n"


def hosts_of(run: Run) -> list[str]:
    """The hosts whose replies an export of this run holds. Whoever shares it should know that they are in there."""
    named = (host for span in run.spans for host in [span.info.get("host"), *span.info.get("hosts", ())])
    return sorted({with_bare_marks(str(host)) for host in named if host})


def _new_hashes(run: Run, renamed: Renamed, secrets: Secrets) -> dict[str, str]:
    """New hashes for requests with a secret that was recognised only later.

    The old ones would let anyone check a guess.
    """
    changed: dict[str, str] = {}
    for span in run.spans if run.format > 1 else ():  # those of format 1 can only be matched as they are
        is_changed = renamed[span.detail.request] != span.detail.request
        if is_changed and (request := secrets.scrub(span.request)) != span.request:
            digest, _ = request_digest(span.kind, request, run.folder)
            stem = key_stem([(each.kind, each.name) for each in (span, *span.ancestors())], digest)
            changed |= {span.detail.digest: digest, span.detail.key.partition("#")[0]: stem}
    return changed


def without_private_parts(value: Any, is_one_secret: Callable[[str], bool] = lambda path: False) -> Any:
    """A stored value, with only the public part of what was observed if it is an outcome."""
    match value:
        case [None, {"observed": dict(observed), "error": _} as outcome]:
            return [None, outcome | {"observed": public_observations(observed, is_one_secret)}]
    return value


def write_whole(path: Path, text: str | Iterable[str]) -> None:
    """The file is replaced only once all of it is written. A long text can come in parts."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines([text] if isinstance(text, str) else text)
        draft.replace(path)
    except OSError as error:
        raise DebuggerError(f"{path} can't be written: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()
