"""Where a run's time, tokens and money went."""

from .measures import Profile, profile_of, spent_since_launch
from .report import profile_lines, profile_report
from .table import Row, columns, summary_lines, table

__all__ = [
    "Profile",
    "Row",
    "columns",
    "profile_lines",
    "profile_of",
    "profile_report",
    "spent_since_launch",
    "summary_lines",
    "table",
]
