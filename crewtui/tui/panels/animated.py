"""A panel that moves. Its animation may lag behind the run, which never waits for it."""

from __future__ import annotations

from textual.timer import Timer

from ..widgets import Painted

FRAMES_PER_SECOND = 30
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Animated(Painted):
    ALLOW_SELECT = False
    _timer: Timer | None = None

    def advance(self, now: float) -> bool:
        """Draw the frame for this instant. Returns whether the next would differ."""
        raise NotImplementedError

    def tick(self) -> None:
        moving = self.advance(self.host.clock()) and self.display
        if moving and not self._timer:
            self._timer = self.set_interval(1 / FRAMES_PER_SECOND, self.tick)
        elif self._timer and not moving:
            self._timer.stop()
            self._timer = None

    def spinner(self, now: float) -> str:
        return _SPINNER[int(now * 12) % len(_SPINNER)] if self.host.animated else "▶"

    def on_resize(self) -> None:
        self.tick()

    def on_show(self) -> None:
        self.tick()
