"""A tool's result often repeats its arguments, as in "Sent: TEXT". That must not bring a bad run's text into a try."""

from __future__ import annotations

import re
from dataclasses import replace

from ..runs.run import Span
from ..runs.span_text import as_text
from .outcomes import STUB_RESULT, Verdict, answered


def without_echoes(stand_in: Verdict, span: Span) -> Verdict:
    """Put the new arguments in place of the old ones. If a part of an old one is still left, use a stub."""
    record, result = stand_in.record, stand_in.outcome and stand_in.outcome["result"]
    if not (record and span.kind == record.kind == "tool" and isinstance(result, str)):
        return stand_in
    old, new = record.request["arguments"], span.request["arguments"]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return stand_in
    swaps = {as_text(old[name]): as_text(new[name]) for name in old.keys() & new.keys() if old[name] != new[name]}
    pattern = "|".join(map(re.escape, sorted(filter(None, swaps), key=len, reverse=True)))
    mended = re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda found: swaps[found[0]], result) if pattern else result
    if (_words(*old.values()) - _words(*new.values())) & _words(mended):
        mended = STUB_RESULT
    return stand_in if mended == result else replace(stand_in, outcome=answered(mended))


def _words(*values: object) -> set[str]:
    return {word for value in values for word in re.findall(r"\w+", as_text(value))}
