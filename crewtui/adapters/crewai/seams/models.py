"""The seams of model calls, listed by what would go wrong without them. The calls are recorded even with none."""

from __future__ import annotations

from .. import agents, llm_call, llms, models, older_versions, whole_calls
from .seam import Seam, needs, newer

_LLM = "crewai.llms.base_llm:BaseLLM"
_INSTRUCTOR = "crewai.utilities.internal_instructor:InternalInstructor"
_EVENT_BUS = "crewai.events.event_bus:CrewAIEventsBus"
_RATE_LIMIT = "crewai.utilities.rpm_controller:RPMController"
_RUN_BY_A_CALL = (
    f"{_LLM}._invoke_before_llm_call_hooks",
    f"{_LLM}._invoke_after_llm_call_hooks",
    f"{_LLM}._handle_tool_execution",
    "crewai.llm:LLM._handle_tool_call",
)

SEAMS: dict[str, list[Seam]] = {
    "a custom LLM would be called again in a replay, and only calls in OpenAI's chat format could be edited": [
        Seam(f"{_LLM}.call", models.call, subclasses=True),
        newer(f"{_LLM}.acall", models.acall, subclasses=True),
        newer(f"{_LLM}.get_input_tokens_count", models.count_tokens, subclasses=True),
        newer(f"{_LLM}._track_token_usage_internal", whole_calls.track_usage),
        newer(f"{_LLM}._token_usage", None),
        newer(f"{_LLM}._emit_stream_chunk_event", None),
        newer("crewai.events.event_context:_event_id_stack", None),
        Seam(f"{_INSTRUCTOR}.to_pydantic", models.convert),
        *(newer(path, models.outside_the_call) for path in _RUN_BY_A_CALL),
    ],
    "--model would be ignored, or a replay would need a key": [
        Seam("crewai.utilities.llm_utils:create_llm", llms.create_llm),
        Seam("crewai.llm:LLM.__new__", llms.new_llm),
        Seam("crewai.llm:LLM.__init__", llms.init_llm),
        newer(llms.INFER_PROVIDER, None),
        newer(f"{_INSTRUCTOR}._create_instructor_client", llms.connect_when_used),
    ],
    "a custom LLM's streamed text and forced answers would not be seen": [
        newer(f"{_EVENT_BUS}.emit", models.emit),
        Seam(f"{older_versions.EVENT_BUS}.emit", models.emit, unless=_EVENT_BUS),
        Seam("crewai.utilities.agent_utils:handle_max_iterations_exceeded", agents.force_answer),
    ],
    "a replay would wait for max_rpm": [
        Seam(f"{_RATE_LIMIT}.check_or_wait", llm_call.put_off_rate_limit),
        needs(f"{_RATE_LIMIT}._current_rpm"),
    ],
}
