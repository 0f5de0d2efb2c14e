"""The places where CrewAI puts the date or a new id into a prompt or a Flow's state. A replay gets the same ones.

Its other ids, such as those of events and of memory records, stay new in each run.
"""

from __future__ import annotations

from ...capture.clock.readers import Site, sites

_FLOW_ID = Site("chance", "a Flow's id")
_DATE_IN_TASK = Site("clock", "inject_date", "_inject_date_to_task")


def install() -> None:
    sites.update(
        {
            "crewai.flow.runtime": _FLOW_ID,
            "crewai.flow.flow": _FLOW_ID,
            "crewai.flow.conversation": _FLOW_ID,
            "crewai.flow.conversational": _FLOW_ID,
            "crewai.utilities.prompts": Site("clock", "inject_date"),
            "crewai.agent.core": _DATE_IN_TASK,
            "crewai.agent": _DATE_IN_TASK,
            "crewai.utilities.tool_result_artifacts": Site("chance", "a long result's id", told_apart_by="content"),
        }
    )
