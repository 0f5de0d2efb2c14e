"""The Findings panel."""

from __future__ import annotations

from ...analysis.findings import Finding
from ..widgets import Row, RowList


class FindingsPanel(RowList[Finding]):
    BORDER_TITLE = "Findings"
    HELP = "Signs of trouble. Select one to go to its span, where it is told in full, with what to try."

    def __init__(self) -> None:
        super().__init__(id="findings")

    def sync(self) -> None:
        self.show(self.view.found[:])

    def moved(self) -> None:
        if self.current:
            self.view.select(self.current.span, "Result", jump=True)
            self.host.sync()

    def row(self, finding: Finding) -> Row:
        return [(" ! ", "warn bold"), (finding.message, "")], []
