"""Who has handed what to whom, at one moment of a run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from ..runs.run import Run, Span


@dataclass(frozen=True)
class Delegations:
    hub: str  # the agent that delegates
    coworkers: list[str]
    counts: Counter[str]  # delegations and questions that each has been given
    answered: Counter[str]
    under_way: list[Span]
    latest: Span | None


def delegations_at(run: Run, moment: int, selected: Span | None = None) -> Delegations | None:
    """None if no crew so far can delegate. `selected` is shown in place of the latest."""
    made = [span for span in run.delegations if span.entered <= moment]
    latest = selected or max(made, key=lambda span: _last_moment(span, moment), default=None)
    crews = [crew for crew in run.crews if crew.entered <= moment]
    around = latest.enclosing("crew") if latest else None
    crew = around if around and (selected or not around.done_by(moment)) else next(reversed(crews), None)
    agents = crew.request["agents"] if crew else []
    if crew is not around and any(agent["delegates"] for agent in agents):
        latest = None
    elif around:
        agents = around.request["agents"]
    roles = list(dict.fromkeys(agent["role"] for agent in agents))
    delegators = (agent["role"] for agent in agents if agent["delegates"])
    hub = latest.parent.agent if latest and latest.parent else next(delegators, None)
    if hub is None:
        return None
    own = [span for span in made if span.parent and span.parent.agent == hub]
    return Delegations(
        hub,
        [role for role in roles if role != hub],
        Counter(span.name for span in own),
        Counter(span.name for span in own if span.done_by(moment) and not span.failed),
        [span for span in own if not span.done_by(moment)],
        latest,
    )


def _last_moment(span: Span, moment: int) -> int:
    return span.exited if span.exited is not None and span.exited <= moment else span.entered
