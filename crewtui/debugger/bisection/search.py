"""Where to try next, and how sure the tries so far make us. This is only arithmetic: steps are numbers from 0.

A try from step k keeps the steps before k, and draws the rest afresh. It can pass if the culprit is k or later. Each
step is weighed as the culprit against all the tries at once, so the confidence covers the whole search.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

SURE = 0.98  # a wrong answer is less likely than 1 in 50

# What is assumed before any try.
_SYSTEMATIC = 0.3  # the chance that no try can pass
_PASS_RATES = {1 / 2: 0.95, 1 / 4: 0.05}  # how often a try that redraws the culprit passes, and how likely each is
_ALIKE = 0.1  # how likely a step is the culprit, beside another, once a try has passed with the same answer from it
_REPAIRED = 0.25  # how often a try that keeps a suspect passes all the same, as a share of the pass rate
_SUSPICION = 3.0  # how much likelier than another step it is that one of the suspects is such a culprit

_NARROW_AT = 0.4  # the calls within a task are tried once it is this likely to hold the culprit


class Search:
    def __init__(self, tasks: Sequence[object], costs: Sequence[float]) -> None:
        """For each step, the task that it lies in and what it costs to draw."""
        self._tasks = tasks
        overhead = sum(costs) / len(costs)  # a try takes time, however few its calls
        self._cost_from = [overhead + cost for cost in accumulate(reversed(costs))][::-1]
        self._passes: Counter[int] = Counter()
        self._failures: Counter[int] = Counter()
        self._suspects: set[int] = set()
        self._seen_to_pass: set[int] = set()
        self._weigh()

    def failed(self, start: int) -> None:
        self._failures[start] += 1
        self._weigh()

    def passed(self, first_change: int, alike: Iterable[int] = ()) -> None:
        """A try passed, with the bad run's very answers up to `first_change`. That clears the steps before it.

        `alike` are the later steps that gave the same answer again, so that it is hardly to blame.
        """
        self._passes[first_change] += 1
        self._seen_to_pass.update(alike)
        self._weigh()

    def suspect(self, steps: Iterable[int]) -> None:
        """One pass is not enough to clear these steps, since a later step seems to have made up for them."""
        self._suspects = set(steps)
        self._weigh()

    @property
    def likeliest(self) -> int | None:
        """The step that is most likely the culprit, or None if a systematic fault is likelier."""
        step = max(range(len(self.chances)), key=self.chances.__getitem__)
        return step if self.chances[step] > self.systematic else None

    @property
    def confidence(self) -> float:
        return max(self.systematic, *self.chances)

    @property
    def is_over(self) -> bool:
        """A step is named only once a try has passed with another answer from it, or from a step before it."""
        culprit = self.likeliest
        return self.confidence >= SURE and (culprit is None or any(change <= culprit for change in self._passes))

    def next_start(self, hints: Collection[int] = ()) -> int:
        """The step from which a try tells the most for its cost. Hints choose the tries, but never the answer."""
        if self.confidence >= SURE:
            return self.likeliest or 0
        boost = 1 + len(self.chances) / max(len(hints), 1)  # the hints count for as much as all other steps together
        weights = [chance * (boost if step in hints else 1) for step, chance in enumerate(self.chances)]
        if self.likeliest in hints and self.confidence > 0.5:
            weights = self.chances  # what is left is to rule the others out
        total = self.systematic + sum(weights)
        ahead = [weight / total for weight in accumulate(reversed(weights))][::-1]
        return max(self._starts(hints), key=lambda step: self._information(ahead[step]) / self._cost_from[step])

    def _starts(self, hints: Collection[int]) -> list[int]:
        """The first step of each task, and every step of a task that is under suspicion."""
        by_task: defaultdict[object, float] = defaultdict(float)
        for task, chance in zip(self._tasks, self.chances, strict=True):
            by_task[task] += chance
        return [
            step
            for step, task in enumerate(self._tasks)
            if not step or task != self._tasks[step - 1] or by_task[task] >= _NARROW_AT or step in hints
        ]

    def _information(self, ahead: float) -> float:
        """The bits that a try gives, if the culprit is this likely to lie at or after its start."""
        hit, miss = self._pass_rate, self._repair_rate
        return _entropy(ahead * hit + (1 - ahead) * miss) - ahead * _entropy(hit) - (1 - ahead) * _entropy(miss)

    def _weigh(self) -> None:
        steps, passes, failures = len(self._tasks), self._passes.total(), self._failures.total()
        weights, rates, repairs = [0.0] * steps, 0.0, 0.0
        hits = misses = 0  # among the tries that drew this step afresh
        for step in range(steps):
            hits, misses = hits + self._passes[step], misses + self._failures[step]
            shares = {0.0: _ALIKE if step in self._seen_to_pass else 1.0}
            if step in self._suspects and hits < passes:
                shares[_REPAIRED] = _SUSPICION / len(self._suspects)
            for rate, rate_prior in _PASS_RATES.items():
                for share, share_prior in shares.items():
                    repair = rate * share
                    weight = (1 - _SYSTEMATIC) / steps * rate_prior * share_prior * rate**hits * (1 - rate) ** misses
                    weight *= repair ** (passes - hits) * (1 - repair) ** (failures - misses)
                    weights[step] += weight
                    rates, repairs = rates + weight * rate, repairs + weight * repair
        systematic = 0.0 if passes else _SYSTEMATIC
        total = sum(weights) + systematic
        self.chances = [weight / total for weight in weights]  # of each step's being the culprit
        self.systematic = systematic / total
        self._pass_rate, self._repair_rate = rates / sum(weights), repairs / sum(weights)


def _entropy(chance: float) -> float:
    return -sum(each * math.log2(each) for each in (chance, 1 - chance) if each > 0)
