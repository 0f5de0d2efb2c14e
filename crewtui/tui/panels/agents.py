"""The Agents panel."""

from __future__ import annotations

from ...analysis import words
from ..view import AgentEntry
from ..widgets import Row, RowList


class AgentsPanel(RowList[AgentEntry]):
    BORDER_TITLE = "Agents"
    HELP = "Select an agent to see its definition, what it was assigned, what it really did, and what that cost."

    def __init__(self) -> None:
        super().__init__(id="agents")
        self.when_empty = "no agent yet"
        self._busy: set[str | None] = set()

    def sync(self) -> None:
        view = self.view
        self._busy = {view.at.span.agent} if view.at else {span.agent for span in view.state.in_flight}
        self.show([AgentEntry(role) for role in view.agents])

    def moved(self) -> None:
        if self.current:
            self.view.select(self.current, "Context")
            self.host.sync()

    def row(self, agent: AgentEntry) -> Row:
        view = self.view
        busy, usage = agent.role in self._busy, view.tally.agents.get(agent.role) if view.tally else None
        stops = view.session.breakpoints.on("agent", agent.role)
        left = [("●" if stops else " ", "bad"), (" ▶ " if busy else "   ", "primary"), (agent.role, "bold" * busy)]
        if not usage or not usage.calls:
            return left, [("" if busy else "idle", "faint")]
        cost = f" · {words.money(usage.cost)}" if usage.cost and self.size.width >= 34 else ""
        return left, [(words.count(usage.calls, "call") + cost, "muted")]
