"""A run as the JSON that commands print, and as a sentence."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from ..runs.result import final_result
from ..runs.run import Run, Span
from ..wire.protocol import Json
from . import words
from .figures import is_stand_in
from .totals import Tally

if TYPE_CHECKING:
    from .findings import Finding

BRIEF = 200  # characters of each output


def run_report(run: Run) -> Json:
    tally = Tally(run).seek()
    total, result = tally.live + tally.reused, final_result(run)
    done = [(task, task.span) for task in run.tasks if task.span and task.span.exited is not None]
    return {
        "run_id": str(run.id),
        "status": run.status,
        **{key: result[key] for key in ("raw", "json_dict")},
        "tasks_output": [
            {
                "name": task.name,
                "agent": span.result.get("agent") or span.agent or "",
                "raw": span.result["raw"],
                "json_dict": span.result.get("json_dict"),
                "skipped": span.source == "skipped",
            }
            for task, span in done
            if not span.failed
        ],
        "token_usage": {
            "prompt_tokens": total.prompt_tokens,
            "completion_tokens": total.completion_tokens,
            "total_tokens": total.tokens,
            "successful_requests": total.calls,
        },
        "model_calls": {"live": tally.live.calls, "reused": tally.reused.calls},
        "cost_usd": tally.live.cost,
        "saved_usd": tally.reused.cost,
        "engine": run.plan.target.engine,
        "error": run.error,
        "edits": [str(edit) for edit in run.plan.edits],
        **({"stand_ins": [span.id for span in found]} if (found := stand_ins(run)) else {}),
    }


def stand_ins(run: Run) -> list[Span]:
    """The writes that were not made, although the program was given a result for them."""
    return [span for span in run.spans if span.source == "reused" and span.kind != "model" and is_stand_in(span)]


def brief_run_report(run: Run) -> Json:
    report = run_report(run)
    for output in (report, *report["tasks_output"]):
        output["raw"] = cut(output["raw"], BRIEF)
        if len(json.dumps(output["json_dict"], ensure_ascii=False)) > BRIEF:
            output["json_dict"] = None
    return report | {"error": _brief_error(run.error)}


def span_report(span: Span) -> Json:
    report = brief_span_report(span)
    report.update(request=span.request, result=span.result, error=span.error)
    return report


def brief_span_report(span: Span) -> Json:
    info = span.info
    report = {
        "id": span.id,
        "parent": span.parent_id,
        "kind": span.kind,
        "name": span.name,
        "agent": span.agent,
        "source": span.shown_source,
        "error": _brief_error(span.error),
        "seconds": span.seconds,
        "notes": info.get("notes", []),
    }
    for key in ("stand_in", "why_live"):
        if info.get(key):
            report[key] = info[key]
    return report


def findings_report(found: list[Finding]) -> list[Json]:
    return [{"code": each.code, "span": each.span.id, "message": each.message, "advice": each.advice} for each in found]


def cut(text: str, limit: int | None) -> str:
    return text if limit is None or len(text) <= limit else f"{text[: limit - 1]}…"


def _brief_error(error: Json | None) -> Json | None:
    return error and error | {"message": cut(error["message"], BRIEF)}


def spending(tally: Tally) -> list[str]:
    live, reused = tally.live, tally.reused
    parts = [words.count(live.calls, "live call")]
    if live.calls:
        counted = words.tokens(live.tokens) + ("+" if live.uncounted_calls else "")
        parts += ["tokens unknown" if live.uncounted_calls == live.calls else counted, words.money(live.cost)]
    if reused.calls:
        saved = f" ({words.money(reused.cost)})" if reused.cost else ""
        parts.append(f"saved {words.count(reused.calls, 'call')}{saved}")
    return parts


def summary(run: Run) -> str:
    done = sum(bool(task.span and task.span.exited is not None and not task.span.failed) for task in run.tasks)
    progress = f"{done} of {words.count(len(run.tasks), 'task')}"
    unmade = [words.count(len(found), "stand-in result")] if (found := stand_ins(run)) else []
    return " · ".join([f"run {run.id} {run.status}", progress, *spending(Tally(run).seek()), *unmade])
