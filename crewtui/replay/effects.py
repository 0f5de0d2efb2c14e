"""Which calls count as writes: those declared so, and otherwise those whose name or behaviour says so."""

from __future__ import annotations

import functools

from ..runs.run import Span
from ..wire.names import words_in
from ..wire.protocol import Observed
from ..wire.stamps import PATH_SORTS
from .declarations import Declarations, subject_of
from .history import History, really_ran

_WRITING_WORDS = {"send", "post", "delete"}
# These never let a call go ahead unasked. They only decide whether a served write is doubted after a new one.
_READING_WORDS = {"get", "list", "read", "search", "find", "fetch", "show", "count", "describe", "lookup", "view"}
_CHANGING_WORDS = _WRITING_WORDS | set(
    """
    add append apply approve assign book buy cancel charge clear click close commit create drop edit insert invite join
    mark merge move notify pay publish push put refund remove rename replace reply reset save set submit subscribe
    trigger update upload upsert write
    """.split()  # noqa: SIM905
)


class Effects:
    def __init__(self, declarations: Declarations, history: History) -> None:
        self.declarations, self._history = declarations, history
        self._behaviour = functools.cache(self._recorded_behaviour)

    def writes(self, span: Span) -> bool:
        if span.kind == "tool":
            return self.of_tool(span) == "writes" and not span.info.get("cached")
        if not span.traits.may_write:
            return False
        tool = span.enclosing("tool", "model")  # a custom LLM counts as a tool that reads
        if tool and (tool.kind == "model" or self.declarations.effect_of(tool) in ("pure", "reads")):
            return False
        if span.kind == "disk":  # outside a tool, files have rules of their own
            return tool is not None and not span.run.plan.is_batch
        return (self.declarations.effect_of(span) or span.info.get("effect")) != "reads"

    def of_tool(self, tool: Span) -> str | None:
        """The tool's declared or inferred effect.

        It is None for an undeclared tool that has only been seen to compute or read. Such a tool is checked when it
        first tries to write.
        """
        if declared := self.declarations.effect_of(tool):
            return declared
        if tool.info.get("opaque") or _WRITING_WORDS.intersection(words_in(tool.name)):
            return "writes"
        # A tool such as `run_sql` reads in some calls and writes in others.
        seen = self._behaviour(tool.run.plan.is_bisection)
        targets = seen.get((tool.name, tool.detail.digest), seen.get((tool.name, ""), ()))
        return "writes" if any(self.declarations.effect_of_target(each) != "reads" for each in targets) else None

    def may_only_read(self, span: Span) -> bool:
        """Whether a call that counts as a write may well be none."""
        if span.kind == "disk" or self.declarations.effect_of(span) or _CHANGING_WORDS.intersection(_words_of(span)):
            return False
        return bool(span.info.get("opaque")) or span.request.get("via") == "mcp" or is_named_like_a_read(span)

    def conclude(self, span: Span, observed: Observed) -> None:
        """A span is about to finish."""
        if span.kind == "tool" and span.source == "live" and span.exited is None:
            self.sum_up(span, observed.get("opaque", False))
        if span.kind == "model" and any(map(is_unservable, span.children)):
            span.info["cannot_redo"] = True

    def sum_up(self, tool: Span, opaque: bool) -> None:
        """Store on a finished tool's span a summary of the spans inside it. A replay that serves the tool has none."""
        inside = [span for span in tool.descendants() if span.started is not None]
        writes = [span for span in inside if span.info.get("writes")]
        summary = {
            "hosts": sorted({host for span in inside for host in hosts_of(span)}),
            "wrote_to": sorted({subject_of(span) for span in writes}),
            "opaque": opaque,
            "stand_in": any(span.info.get("stand_in") and not span.info.get("write_id") for span in inside),
            "read_failed": any(has_failed(span) for span in inside if span.kind in ("request", "memory")),
            "cannot_redo": any(map(is_unservable, writes)),
            "writes": bool(writes) or (opaque and not self.declarations.effect_of(tool)),
        }
        tool.info.update({key: value for key, value in summary.items() if value})

    def _recorded_behaviour(self, files_are_private: bool) -> dict[tuple[str, str], set[str]]:
        """The targets that tools have written to in the tree's runs, by tool name and request digest.

        The entry with an empty digest covers all of a tool's calls. In a bisection, a call that touched no host can
        run again in the try's own copy of the files, or a later step would read what the bad run wrote.
        """
        found: dict[tuple[str, str], set[str]] = {}
        for run in (self._history.load(each.id) for each in self._history.tree.runs):
            for tool in (span for span in run.spans if span.kind == "tool" and span.started is not None):
                unwatched = run.format == 1 or tool.info.get("opaque")  # so it may have written
                targets = [tool.name] if unwatched else tool.info.get("wrote_to", ())
                if files_are_private and not (unwatched or hosts_of(tool) or tool.info.get("cannot_redo")):
                    targets = ()
                found.setdefault((tool.name, ""), set()).update(targets)
                if targets or (really_ran(tool) and tool.detail.outcome and not tool.info.get("stand_in")):
                    found.setdefault((tool.name, tool.detail.digest), set()).update(targets)
        return found


def is_named_like_a_read(span: Span) -> bool:
    words = _words_of(span)
    return not _READING_WORDS.isdisjoint(words[:2]) and _CHANGING_WORDS.isdisjoint(words)


def _words_of(span: Span) -> list[str]:
    """Those of a tool's name without its server's, or of the last part of an address."""
    return words_in(subject_of(span).rpartition("/")[2].rpartition(".")[2])


def read_in_child(span: Span, observed: Observed) -> set[tuple[str, str]]:
    """What a call has read that only the child can stamp, each with the call's name."""
    return {(span.name, name) for name in observed.get("read", ()) if name.partition(":")[0] not in PATH_SORTS}


def is_unservable(span: Span) -> bool:
    return bool(span.info.get("unservable") or span.observed.get("unservable"))


def hosts_of(span: Span) -> list[str]:
    return [span.info["host"]] if span.info.get("host") else list(span.info.get("hosts", ()))


def has_failed(span: Span) -> bool:
    outcome = span.recorded_outcome
    return bool(outcome["error"] or outcome.get("observed", {}).get("failed") or span.info.get("read_failed"))
