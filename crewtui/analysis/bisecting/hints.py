"""Where `why` and the findings point."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from functools import partial

from ...debugger.bisection import Bisection, Hints, counterpart
from ...runs.plan import Policy, Target
from ...runs.result import final_result
from ...runs.run import Run, Span
from ...store.journal import Journal
from ..findings import findings
from ..why import MAX_TEXT, figures_in, pattern_for, why

_MOST_TRACED = 3  # texts, each time that hints are asked for
_WORD = re.compile(r"[^\W\d]{3,}")
_READ = 20_000  # characters of a result


def new_bisection(
    journal: Journal, run: Run, expect: Sequence[str], policy: Policy, target: Target | None = None, fresh: bool = False
) -> Bisection:
    """Nothing runs until its `results` are asked for."""
    hints = partial(hints_for, expect)
    return Bisection(journal, run, expect, policy, findings=findings, hints=hints, target=target, fresh=fresh)


def hints_for(expect: Sequence[str], bad: Run, good: Sequence[Run]) -> Hints:
    result = result_of(bad)
    quoted = [text for text in _quoted(expect) if pattern_for(text).search(result)]
    flagged = [finding.span for finding in findings(bad)]
    if not good:
        return Hints([*_origins(bad, quoted or figures_in(result)), *flagged])
    suspects = _origins(bad, only_in(result, [result_of(run) for run in good], quoted))
    wanted = [text for text in _quoted(expect) if text not in quoted]
    sources = (counterpart(span, bad) for span in _origins(good[-1], wanted))
    return Hints([*suspects, *filter(None, sources)] or flagged, suspects)


def result_of(run: Run) -> str:
    return str(run.error["message"] if run.error else final_result(run)["raw"])


def only_in(text: str, others: Sequence[str], preferred: Sequence[str] = ()) -> list[str]:
    """The figures that the text has and the others lack. Words count only if few differ, since wording always does."""

    def is_its_own(part: str) -> bool:
        return len(part) <= MAX_TEXT and not any(map(pattern_for(part).search, others))

    if found := list(filter(is_its_own, [*preferred, *figures_in(text)])):
        return found
    shared = {word.casefold() for other in others for word in _WORD.findall(other[:_READ])}
    words = [word for word in dict.fromkeys(_WORD.findall(text[:_READ])) if word.casefold() not in shared]
    return words if len(words) <= _MOST_TRACED else []


def _origins(run: Run, texts: Iterable[str]) -> list[Span]:
    trails = (why(run, text) for text in [text for text in texts if len(text) <= MAX_TEXT][:_MOST_TRACED])
    return [trail.origin.span for trail in trails if trail and trail.origin.kind not in ("input", "definition")]


def _quoted(expect: Sequence[str]) -> list[str]:
    """The texts that the expectations look for with `in` or `not in`."""
    nodes = (node for text in expect for node in ast.walk(ast.parse(text.strip(), mode="eval")))
    sought = (node.left for node in nodes if isinstance(node, ast.Compare))
    texts = (node.value for node in sought if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [text for text in texts if text.strip() and len(text) <= MAX_TEXT]
