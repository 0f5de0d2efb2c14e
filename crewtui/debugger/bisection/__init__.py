"""Finding the step that spoiled a run, by trying afresh from different points."""

from .bisection import MOST_TRIES, Bisection, Hints, Try, Verdict
from .spending import Spending
from .steps import Steps, counterpart

__all__ = ["MOST_TRIES", "Bisection", "Hints", "Spending", "Steps", "Try", "Verdict", "counterpart"]
