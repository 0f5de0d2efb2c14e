"""The one dialog about a write that might be a repeat: what to do, and how long that answer holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widget import Widget

from ...debugger.state import Question, subject_of
from ..boundary_pages import CHANGES
from ..document import Block, paragraph
from ..paint import Piece, shortened
from ..widgets import Painted
from .picker import Picker, choice

_SCOPES = ("for this call", "for this run", "for good")


def warning(question: Question) -> str:
    span = question.span
    tool = span.parent.enclosing("tool") if span.parent and span.traits.quiet else None
    if span.kind == "disk":
        change = f"{CHANGES[span.request['how']]} {span.request['path']}"
        return f"{tool.name if tool else 'The program'} is about to {change}, and {question.text}."
    sender = f", from the tool {tool.name}," if tool else ""
    return f"{span.name}{sender} may change something outside the crew, and {question.text}."


class ScopeLine(Painted):
    ALLOW_SELECT = False

    def __init__(self, subject: str) -> None:
        super().__init__()
        self.scope, self._subject = 0, shortened(subject, 20)
        self.styles.height, self.styles.margin = 1, (0, 0, 1, 0)

    def turn(self, step: int) -> None:
        self.scope = (self.scope + step) % len(_SCOPES)
        self.repaint()

    def on_click(self, event: events.Click) -> None:
        self.turn(1)

    def draw_line(self, y: int, base: Style) -> Strip:
        left: list[Piece] = [("  Holds", "muted")]
        for index, scope in enumerate(_SCOPES):
            left.append((f" [{scope}]", "bold primary") if index == self.scope else (f"  {scope} ", "muted"))
        meaning = ("", f"every {self._subject}", "kept in crewtui.toml")[self.scope]
        return self.palette.line(left, [(f"{meaning} ", "muted")], self.size.width, base)


class WriteQuestion(Picker):
    BINDINGS = [
        Binding("tab,right", "turn(1)", show=False, priority=True),
        Binding("shift+tab,left", "turn(-1)", show=False, priority=True),
    ]
    EXTRA_ROWS = 2

    def __init__(self, question: Question, details: Sequence[Block], answer: Callable[..., object]) -> None:
        span, record = question.span, question.record
        self._scope = ScopeLine(subject_of(span))

        def give(what: str) -> None:
            scope = _SCOPES[self._scope.scope]
            answer(what, always=scope == "for this run", for_good=scope == "for good")

        has_result = record and record.detail.outcome and span.kind != "disk" and not record.observed.get("unservable")
        title, verb = {"request": ("Make this request?", "Make"), "disk": ("Change this file?", "Change")}.get(
            span.kind, (f"Run {span.name}{' again' if record else ''}?", "Run")
        )
        choices = [
            choice("Use the recorded result" if has_result else "Take it as done", partial(give, "reuse"), "reuse"),
            choice(f"{verb} it", partial(give, "rerun"), "rerun"),
            choice("Leave it out, and say that it succeeded", partial(give, "stub"), "stub"),
        ]
        if question.undeclared:
            label = f"{shortened(question.subject, 36)} only reads"
            choices.append(choice(label, partial(answer, "reads"), "never asked again"))
        keys = "enter picks · ←→ how long it holds · esc leaves it for now"
        super().__init__(title, [paragraph(warning(question)), *details], choices, keys=keys)

    def body(self) -> Iterable[Widget]:
        yield from [*super().body(), self._scope]

    def action_turn(self, step: int) -> None:
        self._scope.turn(step)
