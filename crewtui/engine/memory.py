"""What earlier tasks and runs produced: found by words (FTS5), or by meaning when the crew has an embedder."""

from __future__ import annotations

import hashlib
import json
import os
import re
import threading
import time
from pathlib import Path
from typing import Any

import apsw

from ..capture import scopes, spans
from ..capture.overrides import overrides
from ..definition.models import Crew
from ..sealing import Seal
from ..wire.home import make_private, state_folder
from ..wire.payloads import MemoryRequest
from ..wire.protocol import Json
from ..wire.secrets import Secrets, with_bare_marks
from ..wire.secrets.marks import BARE_MARK
from . import provider
from .models import split_parameters

RECALLED = 5
MAX_QUERY_WORDS = 200
MAX_EMBEDDED_CHARACTERS = 8_000
_SALT = "memory"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS memories (
    id INTEGER PRIMARY KEY, digest TEXT UNIQUE, crew TEXT, task TEXT, text TEXT, saved REAL
);
CREATE TABLE IF NOT EXISTS vectors (memory INTEGER, embedder TEXT, vector BLOB, PRIMARY KEY (memory, embedder));
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content='', tokenize='porter unicode61');
CREATE TABLE IF NOT EXISTS sealed (secret TEXT PRIMARY KEY);
"""
_VISIBLE = """crew = :crew AND (saved < :as_of OR digest IN (SELECT value FROM json_each(:own)))
    AND memories.text NOT IN (SELECT value FROM json_each(:known))"""
_BY_WORDS = f"""SELECT task, memories.text FROM words JOIN memories ON id = words.rowid
    WHERE words MATCH :query AND {_VISIBLE} ORDER BY rank, id DESC LIMIT {RECALLED}"""
_BY_MEANING = f"""SELECT task, text FROM vectors JOIN memories ON id = memory
    WHERE embedder = :embedder AND {_VISIBLE} ORDER BY vec_distance_cosine(vector, :query), id DESC LIMIT {RECALLED}"""


class Memory:
    def __init__(self, crew: Crew, credentials: list[str]) -> None:
        self._secrets, self._seal = Secrets(os.environ, _SALT), Seal(_SALT)
        for credential in credentials:
            self._secrets.add(credential)
        self._embedder = crew.embedder
        named = "name" in crew.model_fields_set
        self._crew = crew.name if named else " + ".join(sorted(agent.role.strip() for agent in crew.agents))
        # A fork sees memory as its root run did, plus what it has saved itself.
        self._as_of = overrides.memory_as_of or time.time()
        self._own: list[str] = []
        self._unsettled: list[str] = []
        self._using = threading.Lock()
        folder = Path(overrides.memory_folder) if overrides.memory_folder else state_folder()
        self._db = apsw.Connection(str(make_private(folder) / "memory.db"))
        self._db.set_busy_timeout(30_000)
        self._db.execute(_SCHEMA)
        if self._embedder:
            import sqlite_vec

            self._db.enable_load_extension(True)
            self._db.load_extension(sqlite_vec.loadable_path())

    def settle(self) -> None:
        """Let later tasks recall what has been saved. Async tasks don't see each other, or timing would decide."""
        self._own += self._unsettled
        self._unsettled = []

    def recall(self, query: str, context: list[Json]) -> list[Json]:
        """The memories nearest to `query`, leaving out what the task has in its context anyway."""
        known = [self._storable(piece["text"]) for piece in context]

        def work(request: Json) -> list[Json]:
            bindings: dict[str, Any] = {"crew": self._crew, "as_of": self._as_of}
            bindings |= {"own": json.dumps(self._own), "known": json.dumps(known)}
            if self._embedder:
                bindings |= {"embedder": self._embedder.model, "query": self._embed(request["query"], span)}
            else:
                words = list(dict.fromkeys(re.findall(r"\w+", request["query"].lower())))[:MAX_QUERY_WORDS]
                bindings["query"] = " OR ".join(f'"{word}"' for word in words or [""])
            with self._using:
                rows = self._db.execute(_BY_MEANING if self._embedder else _BY_WORDS, bindings).fetchall()
            return [{"task": task, "text": self._restored(str(text))} for task, text in rows]

        # What this run has saved shapes the result, so a changed earlier task means a fresh recall.
        request: MemoryRequest = {"query": query, "embedder": self._embedder.model if self._embedder else None}
        request["saved"] = _digest(*sorted(self._own))
        span = spans.OpenSpan("memory", "recall", request)
        recalled: list[Json] = span.run(work)
        return recalled

    def save(self, task: str, description: str, text: str) -> None:
        def work(request: Json) -> None:
            text = self._storable(request["text"])
            searched = self._secrets.scrub_for_good(f"{description}\n{text}").encode(errors="replace").decode()
            vector = self._embed(searched, span) if self._embedder else None
            digest = self._digest_of(text)
            with self._using, self._db:
                row = (digest, self._crew, task, text, time.time())
                self._db.execute("INSERT OR IGNORE INTO memories VALUES (NULL, ?, ?, ?, ?, ?)", row)
                if self._db.changes():
                    self._db.execute("INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)", [searched])
                sealed = [[secret] for secret in self._seal.close(self._secrets.take_used())]
                self._db.executemany("INSERT OR IGNORE INTO sealed VALUES (?)", sealed)
                if self._embedder:
                    insert = "INSERT OR IGNORE INTO vectors SELECT id, ?, vec_f32(?) FROM memories WHERE digest = ?"
                    self._db.execute(insert, (self._embedder.model, vector, digest))

        if text:
            request: MemoryRequest = {
                "task": task,
                "text": text,
                "embedder": self._embedder.model if self._embedder else None,
            }
            span = spans.OpenSpan("memory", "save", request)
            span.run(work)
            self._unsettled.append(self._digest_of(self._storable(span.request["text"])))

    def _storable(self, text: str) -> str:
        for credential in [*scopes.process.hidden, *scopes.here().hidden]:
            self._secrets.add(credential)
        return self._secrets.scrub(text).encode(errors="replace").decode()

    def _digest_of(self, stored: str) -> str:
        """This digest goes into requests, and so into exports, so it must reveal nothing of a secret."""
        return _digest(self._crew, with_bare_marks(stored))

    def _restored(self, text: str) -> str:
        """A secret that is no longer known stays a bare mark. Memory is only a hint, so the task can do without it."""
        if self._secrets.lost_in(text):
            with self._using:
                sealed = [secret for (secret,) in self._db.execute("SELECT secret FROM sealed")]
            self._secrets.recall(self._seal.open(sealed))
        for mark in self._secrets.lost_in(text):
            text = text.replace(mark, BARE_MARK)
        restored: str = json.loads(self._secrets.restore(json.dumps(text)))
        for source in self._secrets.sources() if restored != text else ():
            if source.sort == "value":
                spans.hide(source.text)
        return restored

    def _embed(self, text: str, span: spans.OpenSpan) -> str:
        assert self._embedder
        public, credentials = split_parameters(self._embedder)
        model, timeout = self._embedder.model, self._embedder.timeout
        return json.dumps(provider.embed(model, public | credentials, timeout, text[:MAX_EMBEDDED_CHARACTERS], span))


def _digest(*parts: str) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()
