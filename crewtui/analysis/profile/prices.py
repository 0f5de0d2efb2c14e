"""How a call's cost divides between input, cached input and output.

A run stores only each call's whole cost. A model's three prices are those that explain its calls best.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence

Triple = tuple[float, float, float]  # for input that was not cached, cached input, and output

_USUAL: Triple = (1.0, 0.25, 4.0)  # the prices in proportion, where the calls can't tell them apart
_PULL = 1e-9  # how strongly the fit is drawn to those


def fitted_prices(tokens: Sequence[Triple], costs: Sequence[float]) -> Triple:
    """By least squares. Only their proportions are used, so that a call's parts always add up to its cost."""
    usual_total = sum(sum(map(operator.mul, call, _USUAL)) for call in tokens)
    if not (usual_total and sum(costs)):
        return _USUAL
    scale, columns = sum(costs) / usual_total, list(zip(*tokens, strict=True))
    rows = [[sum(map(operator.mul, one, other)) for other in (*columns, costs)] for one in columns]
    for index, row in enumerate(rows):
        pull = _PULL * (row[index] or 1)
        row[index] += pull
        row[3] += pull * scale * _USUAL[index]
    for index, pivot in enumerate(rows):  # Gauss-Jordan elimination
        for row in rows:
            if row is not pivot:
                factor = row[index] / pivot[index]
                row[:] = [value - factor * other for value, other in zip(row, pivot, strict=True)]
    plain, cached, output = (row[3] / row[index] for index, row in enumerate(rows))
    return (plain, max(cached, 0.0), max(output, 0.0)) if plain > 0 and min(cached, output) > -plain / 100 else _USUAL
