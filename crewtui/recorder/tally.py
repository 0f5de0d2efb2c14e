"""Counting what a process has recorded and lost. It never prints, so `crewtui record` is told by datagram."""

from __future__ import annotations

import _socket
import contextlib
import json
from collections import Counter

from ..capture.boundary import unwatched

_LONGEST_REASON = 300
_MOST_REASONS = 20


class Tally:
    def __init__(self, report_to: tuple[int, str] | None) -> None:
        self.recorded = 0  # runs, including those that are under way
        self.lost: Counter[str] = Counter()  # runs that were lost or cut short, by the reason
        self._report_to = report_to

    def note_run(self) -> None:
        self.recorded += 1
        self.tell("recorded")

    def note_loss(self, reason: str) -> None:
        reason = reason[:_LONGEST_REASON]
        self.lost[reason if reason in self.lost or len(self.lost) < _MOST_REASONS else "other reasons"] += 1
        self.tell("lost", reason)

    def tell(self, event: str, detail: str = "", count: int = 1) -> None:
        if self._report_to:
            port, word = self._report_to
            # A socket for each, since a server that detaches itself closes all its descriptors.
            with contextlib.suppress(Exception), unwatched(), contextlib.closing(_datagram_socket()) as connection:
                connection.sendto(json.dumps([word, event, detail, count]).encode(), ("127.0.0.1", port))

    def __repr__(self) -> str:
        return f"<recorded {self.recorded}, lost {dict(self.lost) or 0}>"


def _datagram_socket() -> _socket.socket:
    connection = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
    connection.setblocking(False)
    return connection
