"""Keys that CrewAI 1.15 has and our engine lacks."""

from typing import Any

# Each key maps to the value that switches its feature off. That value, null and an empty list are accepted.
LACKING: dict[str, dict[str, Any]] = {
    "crew": {
        **dict.fromkeys(["planning", "stream", "artifacts", "share_crew", "tracing", "checkpoint"], False),
        **dict.fromkeys(["planning_llm", "chat_llm", "function_calling_llm", "knowledge", "knowledge_sources"]),
        **dict.fromkeys(["skills", "config", "output_log_file", "trained_agents_file", "tool_failure_policy"]),
        "security_config": None,
        "entity_type": "crew",
    },
    "agent": {
        **dict.fromkeys(["planning", "reasoning", "multimodal", "artifacts", "conversational", "checkpoint"], False),
        **dict.fromkeys(["inject_date", "allow_code_execution", "memory"], False),
        **dict.fromkeys(["respect_context_window", "use_better_compaction"], False),
        **dict.fromkeys(["date_format", "code_execution_mode", "planning_config", "max_reasoning_attempts"]),
        **dict.fromkeys(["system_template", "prompt_template", "response_template", "knowledge_sources"]),
        **dict.fromkeys(["knowledge_config", "embedder", "skills", "apps", "mcps", "a2a", "callbacks", "config"]),
        **dict.fromkeys(["from_repository", "function_calling_llm", "tool_failure_policy", "security_config"]),
        **dict.fromkeys(["i18n", "executor_class", "agent_executor"]),
        "use_system_prompt": True,
        "entity_type": "agent",
    },
    "task": {
        **dict.fromkeys(["response_model", "converter_cls", "input_files", "max_retries", "config"]),
        **dict.fromkeys(["prompt_context", "tool_failure_policy", "security_config", "checkpoint_input_description"]),
        **dict.fromkeys(["artifact", "allow_crewai_trigger_context"], False),
    },
}

USE_CREWAI = "is a CrewAI feature that crewtui's own engine lacks. Run this crew with --engine crewai."


def is_switched_off(owner: str, key: str, value: Any) -> bool:
    return key in LACKING[owner] and value in (None, [], {}, LACKING[owner][key])
