"""The inspector: Context, Prompt, Result, Diff and Log for the selection."""

from __future__ import annotations

from textual.content import Content
from textual.style import Style

from ..pages import page
from ..text_view import TextView
from ..view import TABS


class Inspector(TextView):
    HELP = "The selection in full. Drag over text to copy it, or to ask why it is there. ~ marks an estimate."

    def __init__(self) -> None:
        super().__init__(id="inspector")
        self._subject: object = None
        self._contents: object = None
        self._titled: object = None

    def sync(self) -> None:
        view, span = self.view, self.view.span
        streamed = sum(map(len, view.state.streams.values())) if view.tab == "Result" else 0
        subject = (view.selection, view.tab, view.raw, view.highlight)
        stored = span and (span.detail.request, span.detail.outcome, len(span.info.get("notes", ())))
        log = view.session.log if view.tab == "Log" else ""
        contents = (
            view.moment,
            view.at,
            view.run and view.run.plan.edits,
            stored,
            streamed,
            log,
            len(view.found),
            view.state.refusal,
        )
        if (subject, contents) != (self._subject, self._contents):
            anew, following = subject != self._subject, self.at_end
            self._subject, self._contents = subject, contents
            self.show(page(view), view.highlight, anew)
            if (streamed or log) and (anew or following):
                self.action_end()
        self._title()

    def on_resize(self) -> None:
        self._title()

    def _title(self) -> None:
        divider = " · " if self.outer_size.width > len(" · ".join(TABS)) + 6 else " "
        if self._titled != (titled := (self.view.tab, self.palette, divider)):
            self._titled = titled
            self.border_title = Content(divider).join(map(self._tab_title, TABS))

    def _tab_title(self, tab: str) -> Content:
        look = "bold underline primary" if tab == self.view.tab else "muted"
        style = Style.from_rich_style(self.palette(look)) + Style(bold=tab == self.view.tab)
        return Content.styled(tab, style + Style.from_meta({"act": tab.lower()}))
