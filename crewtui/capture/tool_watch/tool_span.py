"""A tool call's span. It reports all that the result depends on, and what the call did to the program's objects."""

from __future__ import annotations

import functools
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ...wire.kinds import KINDS
from ...wire.payloads import Request
from ...wire.protocol import SpanInfo, Stamps
from ...wire.stamps import stamp
from .. import boundary, environment, spans
from ..files import tool_outputs
from ..overrides import overrides
from . import documents, large_data, mcp_servers, order, packages, sign_ins
from .ledger import Ledger, differing, is_mutable, ledger_of, left_in, named_stamps
from .reachable import Reach

if TYPE_CHECKING:
    from typing import Unpack

_looking = threading.RLock()  # held while the ledgers are read or changed


class WatchedTool(NamedTuple):
    code: tuple[Any, ...]  # its functions and classes
    owner: Any = None
    settings: Callable[[], Mapping[str, Any]] = dict  # reads the attributes of `owner` that shape its results
    is_library: bool = False  # what it does to those attributes is a library's own business
    is_always_redone: bool = False  # it is known to change objects that can't be watched

    def look(self) -> Reach:
        return Reach(self.code, self.owner, self.settings())


class ToolSpan(spans.OpenSpan):
    span_kind = "tool"

    def __init__(self, name: str, request: Request, tool: WatchedTool, **info: Unpack[SpanInfo]) -> None:
        self._tool, self._moment = tool, order.now()
        with _looking:
            around = self._moment.parent
            large_data.look_from(around if around and KINDS[around.kind].has_agent_loop else None)
            self._before = tool.look()
            stamps = self._stamps_of_variables()
        self.is_opaque = False  # it calls native code that can't be watched
        if self._before.packages:
            used, self.is_opaque = _packages(frozenset(self._before.packages), frozenset(self._before.mentioned))
            stamps |= used
            if self.is_opaque:
                info["opaque"] = True
        if watched := overrides.watchlist.get(name):
            stamps |= _stamps_today(watched)
        info["stamps"] = stamps | info.get("stamps", {})
        super().__init__(self.span_kind, name, request, **info)
        self.observes = True

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        with super()._attempt():
            if self.action != "go" and not self.redoing:
                if self.recorded:
                    tool_outputs.put_back(self)
                    self._take_over_record(self._before)
                yield
                return
            if self.is_opaque:
                packages.note_unwatched_write()
            if self._tool.is_always_redone:
                boundary.ask_for_redo()
            with _looking:
                ledgers = [ledger_of(variable) for variable in self._before.variables.values()]
                for ledger in ledgers:
                    ledger.running += 1
            signed_in = self._sign_ins()
            try:
                with tool_outputs.collecting(self), order.in_batch(None):
                    yield
            finally:
                with _looking:
                    self._note_changes(ledgers)
                if self._sign_ins() != signed_in:
                    boundary.ask_for_redo()

    def _sign_ins(self) -> list[str]:
        with suppress(Exception):  # another thread is using a client
            return [] if overrides.recording else [sign_ins.state_of(each) for each in self._before.http_clients]
        return []

    def _stamps_of_variables(self) -> Stamps:
        stamps: Stamps = {}
        for name, variable in self._before.variables.items():
            ledger = ledger_of(variable)
            ledger.take_from_program(variable.parts)
            stamps |= ledger.loaded.files | named_stamps(name, *ledger.stamps_at(self._moment))
        return stamps

    def _note_changes(self, ledgers: list[Ledger]) -> None:
        if self._before.may_change:
            large_data.forget()
        after = self._tool.look() if ledgers or self._before.may_grow else self._before
        left = {}
        for name, variable in after.variables.items():
            before = self._before.variables.get(name)
            ledger_of(variable, set_up_by_program=False).take_from_tool(variable.parts)
            if not (changed := differing(before.parts if before else {}, variable.parts)):
                continue
            left[name] = left_in(variable.parts, changed, self.observed.get("read", {}))
            if before:
                is_own = any(
                    parts[path].is_own for parts in (before.parts, variable.parts) for path in changed & parts.keys()
                )
            else:  # the call has imported its module, and may have gone on to change it
                is_own = is_mutable(variable.value) and not callable(variable.value)
            if is_own and not (self._tool.is_library and name.startswith("setting:")):
                boundary.ask_for_redo()
        for name in self._changed_documents(after):
            # What it now holds is unknown, so the later calls that reach it are served only along with this very call.
            left[name] = left.get(name, {}) | {stamp(""): os.urandom(8).hex()}
            boundary.ask_for_redo()
        for ledger in ledgers:
            ledger.running -= 1
        if self.redoing:
            return self._take_over_record(after)
        if left:
            self.observed["left"] = left
        return self._enter_in_ledgers(left, after)

    def _changed_documents(self, reach: Reach) -> list[str]:
        if not reach.with_documents or self._tool.is_library:
            return []
        return reach.with_documents if reach.may_change or documents.may_change_one(reach.mentioned) else []

    def _take_over_record(self, reach: Reach) -> None:
        """A tool around this one depends on all that the recorded call did."""
        for name, then in self.recorded.get("read", {}).items() if len(boundary.observations()) > 1 else ():
            boundary.note_read(name, lambda then=then: then)  # type: ignore[misc]
        with _looking:
            self._enter_in_ledgers(self.recorded.get("left", {}), reach)

    def _enter_in_ledgers(self, left: dict[str, dict[str, str]], reach: Reach) -> None:
        for name in left.keys() & reach.variables.keys():
            ledger_of(reach.variables[name]).note(left[name], self._moment._replace(closed=time.perf_counter()))


class AsyncToolSpan(ToolSpan, spans.AsyncOpenSpan):
    pass


@functools.lru_cache(maxsize=1024)
def _packages(names: frozenset[str], mentioned: frozenset[str]) -> tuple[Stamps, bool]:
    used = packages.with_dependencies(names)
    return packages.stamps_of(used), packages.is_opaque(used, set(mentioned))


def _stamps_today(names: list[str]) -> Stamps:
    """Of what the recorded calls of a tool read, where only this process can tell."""
    subjects: dict[str, list[str]] = {"package": [], "server": [], "variable": []}
    for name in names:
        sort, _, subject = name.partition(":")
        if sort in ("variable", "credential"):
            subjects["variable"].append(name)
        elif sort in subjects:
            subjects[sort].append(subject)
    stamps = environment.stamps_of(subjects["variable"]) | packages.stamps_of(subjects["package"])
    return stamps | mcp_servers.file_stamps(subjects["server"])
