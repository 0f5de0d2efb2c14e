"""What a profile reads straight from the journal: a conversation piece by piece, and what many runs have paid."""

from __future__ import annotations

import json
from collections.abc import Collection

from .journal import Journal

_PAID = """SELECT count(*), total(prompt_tokens), total(completion_tokens), total(cost), count(*) - count(cost)
    FROM spans WHERE run IN (SELECT value FROM json_each(?)) AND kind = 'model' AND source = 'live'
    AND exited NOT NULL AND (NOT failed OR prompt_tokens NOT NULL)"""


def pieces_since(journal: Journal, request: str, known: str | None) -> tuple[bool, list[tuple[str, str]]]:
    """The hash and the JSON of each piece of a model's request: its tools, and then each message.

    If the request goes on from the piece `known`, the answer is True, with only the pieces after that one.
    """
    with journal.database.lock:
        unsaved = journal.values.unsaved.get(request)
        rows = unsaved[0] if unsaved else journal.values.rows_back(request, {known})[::-1]
    return bool(rows and rows[0][1]), [(name, body) for name, _, body in rows[:-1]]


def paid_by(journal: Journal, run_ids: Collection[int]) -> tuple[int, int, int, float, int]:
    """The live model calls of these runs, their prompt and completion tokens, their cost, and how many had no price."""
    [(calls, prompt, completion, cost, unpriced)] = journal.database.rows(_PAID, [json.dumps(list(run_ids))])
    return calls, int(prompt), int(completion), cost, unpriced
