"""Routes of a Flow that lead nowhere. The Flow then ends as if all were well."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator

from ...runs.run import Span
from .check import Check, Sign, facts_of

# A route that nothing listens for is also the usual way to end a loop, and then its name says so.
_ENDING = re.compile(
    r"(?<![a-z])(done|end(ed)?|stop(ped)?|exit|quit|finish(ed)?|completed?|terminated?|abort(ed)?|cancel(l?ed)?|"
    r"skip(ped)?|ignored?|no|none|noop|nothing|success|ok)(?![a-z])"
)


class DeadEnds(Check):
    kinds = ("flow",)

    def __init__(self) -> None:
        self._routers: list[Span] = []
        self._last_run: dict[tuple[int | None, str], Span] = {}  # by parent and method
        self._last_method: dict[int | None, Span] = {}

    def entered(self, span: Span) -> Iterable[Sign]:
        self._last_run[span.parent_id, span.name] = self._last_method[span.parent_id] = span
        return ()

    def exited(self, span: Span) -> Iterable[Sign]:
        if "route" in facts_of(span):
            self._routers.append(span)
        return ()

    def finished(self) -> Iterator[Sign]:
        for router in dict.fromkeys(self._routers):  # one whose route is edited ends twice
            facts = facts_of(router)
            if "own_route" in facts and router.result is None:
                continue
            if facts["listeners"]:
                yield from self._never_followed(router, facts["route"], facts["listeners"])
            else:
                yield from _unheard(router, facts["route"], facts["known_routes"])

    def _never_followed(self, router: Span, route: str, listeners: list[str]) -> Iterator[Sign]:
        runs = [run for name in listeners if (run := self._last_run.get((router.parent_id, name)))]
        # A listener for several routes runs once, so another branch may have been there first.
        is_spent = runs and self._last_method[router.parent_id] is not router
        if not is_spent and all(run.id < router.id for run in runs):
            message = f'{router.name} chose the route "{route}", but {" and ".join(listeners)} never ran after that.'
            advice = "Of several routers on one method, only the last can lead to another router. Check any and_ too."
            yield Sign("flow-dead-end", router, message, advice)


def _unheard(router: Span, route: str, known: list[str]) -> Iterator[Sign]:
    plain = {each.lower(): each for each in known}
    alike = difflib.get_close_matches(route.strip().lower(), plain, n=1, cutoff=0.85)
    if alike or len(route.split()) > 3 or not _ENDING.search(route.lower()):
        message = f'{router.name} chose the route "{route[:80]}", which no method listens for, so that branch ended.'
        advice = f'Did you mean "{plain[alike[0]]}"?' if alike else "Add a @listen for it, or return None to end there."
        yield Sign("flow-dead-end", router, message, advice)
