"""`breakpoint()` in the user's code: borrow the debugger's terminal for pdb, and give it back on `continue`."""

from __future__ import annotations

import pdb
import sys
from types import FrameType

from ..wire.system import open_terminal
from . import spans


def debug(frame: FrameType) -> None:
    tty = spans.link.ask({"type": "terminal", "id": next(spans.link.ids)})["result"]
    if tty is None:
        print("breakpoint() was passed over, since there is no terminal", file=sys.stderr)
    else:
        _BorrowedPdb(tty).set_trace(frame)


class _BorrowedPdb(pdb.Pdb):
    def __init__(self, tty: str) -> None:
        self._keys, self._screen = open_terminal(tty)
        self._log, sys.stdout = sys.stdout, self._screen
        super().__init__(stdin=self._keys, stdout=self._screen, nosigint=True, skip=["*crewtui.*"])

    def set_continue(self) -> None:
        # pdb's own breakpoints would fire with no terminal to answer on.
        self.clear_all_breaks()
        super().set_continue()
        sys.stdout = self._log
        spans.link.tell({"type": "resume"})

    def set_quit(self) -> None:
        """Leaving pdb goes back to the crew. It doesn't fail the tool."""
        self.set_continue()
