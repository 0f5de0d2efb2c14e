"""The journal's tables, as the steps that lead from an empty file to today's format. A released step never changes."""

from __future__ import annotations

_TO_FORMAT_1 = """
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, parent INTEGER, root INTEGER, created REAL, memory_as_of REAL, status TEXT,
    happened INTEGER DEFAULT 0, is_sample INTEGER, title TEXT, plan TEXT, error TEXT, log TEXT
);
CREATE TABLE spans (
    run INTEGER, id INTEGER, parent INTEGER, kind TEXT, name TEXT, agent TEXT, entered INTEGER, exited INTEGER,
    started REAL, ended REAL, source TEXT, edited INTEGER, failed INTEGER,
    prompt_tokens INTEGER, completion_tokens INTEGER, cost REAL,
    place TEXT, key TEXT, digest TEXT, request TEXT, outcome TEXT, original TEXT, origin INTEGER, info TEXT,
    PRIMARY KEY (run, id)
) WITHOUT ROWID;
CREATE INDEX side_effects ON spans (name, run) WHERE kind IN ('tool', 'file');
CREATE TABLE pieces (hash TEXT PRIMARY KEY, previous TEXT, body TEXT);
"""

# Runs of format 1 keep their keys, so `format` says which kind a run has. `replay.format_1` knows the old kind.
_TO_FORMAT_2 = """
ALTER TABLE runs ADD COLUMN format INTEGER DEFAULT 1;
ALTER TABLE runs ADD COLUMN imported INTEGER DEFAULT 0;
ALTER TABLE runs ADD COLUMN folder TEXT DEFAULT '""';
CREATE INDEX trees ON runs (root);
CREATE TABLE notes (run INTEGER, section TEXT, key TEXT, value TEXT);
CREATE INDEX notes_by_run ON notes (run, section);
CREATE INDEX written_files ON notes (value) WHERE section = 'file';
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
INSERT INTO settings VALUES ('salt', lower(hex(randomblob(16))));
"""

# `recording` is the file that a recorder wrote. While `unread` is set, the run's spans are only in that file.
_TO_FORMAT_3 = """
ALTER TABLE runs ADD COLUMN label TEXT DEFAULT '""';
ALTER TABLE runs ADD COLUMN trace_id TEXT;
ALTER TABLE runs ADD COLUMN recording TEXT;
ALTER TABLE runs ADD COLUMN unread INTEGER DEFAULT 0;
CREATE UNIQUE INDEX recordings ON runs (recording, unread) WHERE recording NOT NULL;
CREATE INDEX idle_runs ON runs (id) WHERE NOT happened;
CREATE TABLE catalog (run INTEGER PRIMARY KEY, cost REAL, change TEXT, inputs TEXT, searched TEXT);
"""

_STEPS = [_TO_FORMAT_1, _TO_FORMAT_2, _TO_FORMAT_3]


def steps_from(version: int) -> str:
    """The SQL that brings a journal of this format up to date. Format 0 is an empty file."""
    return f"{''.join(_STEPS[version:])}PRAGMA user_version = {len(_STEPS)};"
