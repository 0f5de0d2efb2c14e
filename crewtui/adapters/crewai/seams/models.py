"""The seams of model calls, listed by what would go wrong without them."""

from __future__ import annotations

from .. import (
    agents,
    llms,
    models,
    usage,
)
from .seam import Seam, where_present

_LLM = "crewai.llms.base_llm:BaseLLM"
_INSTRUCTOR = "crewai.utilities.internal_instructor:InternalInstructor"

SEAMS: dict[str, list[Seam]] = {
    "a replay would call models again": [
        Seam(f"{_LLM}.call", models.call, subclasses=True),
        where_present(f"{_LLM}.acall", models.acall, subclasses=True),
        where_present(f"{_LLM}.get_input_tokens_count", models.count_tokens, subclasses=True),
        Seam(f"{_INSTRUCTOR}.to_pydantic", models.convert),
    ],
    "--model would be ignored, or a replay would need a key": [
        Seam("crewai.utilities.llm_utils:create_llm", llms.create_llm),
        Seam("crewai.llm:LLM.__new__", llms.new_llm),
        where_present(f"{_INSTRUCTOR}._create_instructor_client", llms.connect_when_used),
    ],
    "tokens, streamed text and forced answers would not be seen": [
        where_present(f"{_LLM}._track_token_usage_internal", usage.track),
        Seam("crewai.utilities.token_counter_callback:TokenCalcHandler.log_success_event", usage.log),
        Seam("crewai.events.event_bus:CrewAIEventsBus.emit", usage.emit),
        Seam("crewai.utilities.agent_utils:handle_max_iterations_exceeded", agents.force_answer),
    ],
}
