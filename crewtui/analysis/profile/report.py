"""What `crewtui profile` prints."""

from __future__ import annotations

from collections.abc import Iterator

from ...wire.protocol import Json
from .. import words
from ..styled import Line
from .conversations import Charge
from .measures import Profile, Share
from .table import columns, cost_of, summary_lines, table, text_name


def profile_lines(profile: Profile, width: int = 100) -> Iterator[Line]:
    yield from summary_lines(profile)
    for row in table(profile):
        figures, bar = columns(row, width)
        room = max(width - len(figures) - len(bar), 16)
        name = ("  " * row.depth + words.preview(row.name, room - 2 * row.depth)).rstrip()
        remark = f"  {row.remark}" if len(name) + len(row.remark) + 2 <= room else ""
        if not row.depth:
            yield []
        yield [
            (name, "" if row.depth else "bold"),
            (remark.ljust(room - len(name)), "dim"),
            (figures if bar.strip() else figures.rstrip(), "" if row.depth == 1 else "dim"),
            (bar.rstrip(), "cyan"),
        ]


def profile_report(profile: Profile) -> Json:
    def with_parts(task: Share) -> Json:
        parts = sorted(task.parts.items(), key=lambda each: -each[1].charge.tokens)
        return _share(task) | {"parts": [{"name": source.label, **_amounts(part.charge)} for source, part in parts]}

    named = ((*text_name(text), again) for text, again in profile.resent)
    return {
        "run_id": str(profile.run.id),
        "total": _share(profile.total),
        "by_task": [with_parts(task) for task in profile.by_task],
        "by_agent": [_share(agent) for agent in profile.by_agent],
        "by_tool": [
            {"name": tool.name, "calls": tool.calls, **_amounts(tool.charge), "seconds": round(tool.seconds, 3)}
            for tool in profile.by_tool
        ],
        "sent_again": [
            {"name": name, "span": span.id, "times": again.sends, **_amounts(again)} for name, span, again in named
        ],
        "duplicate_tool_calls": [
            {
                "name": calls[0].name,
                "arguments": calls[0].request["arguments"],
                "calls": len(calls),
                "span": calls[1].id,
            }
            for calls in profile.duplicates
        ],
        "unaccounted_seconds": round(profile.unaccounted_seconds, 3),
        "tree_cost_usd": profile.tree_spent.cost,
    }


def _share(share: Share) -> Json:
    return {
        "name": share.name,
        "calls": share.calls,
        **_amounts(share.charge),
        "seconds": round(share.seconds, 3),
        "input_tokens": share.input_tokens,
        "cached_tokens": share.cached_tokens,
        "output_tokens": share.output_tokens,
    }


def _amounts(charge: Charge) -> Json:
    """As in a run's own report, `cost_usd` is what this run paid, and `saved_usd` what its reused calls once cost."""
    cost, saved = cost_of(charge), max(round(charge.saved, 10), 0.0)
    return {
        "tokens": round(charge.tokens),
        "cost_usd": None if cost is None else max(round(cost - saved, 10), 0.0),
        "saved_usd": None if cost is None else saved,
    }
