"""What a bisection takes from analysis, which is where to try first, and what it comes to, in words and as JSON."""

from .culprit import Culprit, culprit_of
from .hints import new_bisection
from .report import bisect_report, forecast, outcome_lines, spent_text, try_line, verdict_lines

__all__ = [
    "Culprit",
    "bisect_report",
    "culprit_of",
    "forecast",
    "new_bisection",
    "outcome_lines",
    "spent_text",
    "try_line",
    "verdict_lines",
]
