"""What a bisection takes from analysis, which is where to try first, and what it comes to, in words and as JSON."""

from .culprit import Culprit, culprit_of
from .hints import new_bisection, only_in
from .progress import cost_line, failure_line, forecast, spent_text, stretches, try_line, where
from .report import bisect_report, outcome_lines, verdict_lines

__all__ = [
    "Culprit",
    "bisect_report",
    "cost_line",
    "culprit_of",
    "failure_line",
    "forecast",
    "new_bisection",
    "only_in",
    "outcome_lines",
    "spent_text",
    "stretches",
    "try_line",
    "verdict_lines",
    "where",
]
