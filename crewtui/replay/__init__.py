"""Deciding what becomes of each span: it uses an edit or a recorded result, runs live, or waits for the user.

Start with `rules`, the decision table, and `verdicts`, which applies it. The table's facts come from `history` (what
earlier runs recorded), `doubts` (what has changed since), `effects` (which calls write), `writes` and `files`.

A tree is a first run and all the replays that descend from it. A record is a span of an earlier run. To serve a call is
to give it a record's result instead of running it. A fresh try (a `Cut`) is the user's request to run calls again.
"""
