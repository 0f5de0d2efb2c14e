"""Every function of CrewAI's that the probe wraps. Several are private, so the table is checked at each start."""

from __future__ import annotations

import functools
import warnings
from typing import NamedTuple

from ..wire.messages import Refusal
from . import (
    agents,
    cache,
    crews,
    delegation,
    dispatch,
    hooks,
    llms,
    memory,
    models,
    places,
    scope,
    tasks,
    tools,
    turns,
    usage,
)
from .patching import Wrapper, find, wrap

TESTED_VERSIONS = "0.203, 1.6 and 1.15"


class Seam(NamedTuple):
    path: str
    wrapper: Wrapper
    only_with: str = ""  # a version that lacks this lacks the feature, and so has nothing to wrap
    subclasses: bool = False


def _where_present(path: str, wrapper: Wrapper, subclasses: bool = False) -> Seam:
    """For a function that is itself the feature, or without which a recording still has every effect."""
    return Seam(path, wrapper, path, subclasses)


_CREW = "crewai.crew:Crew"
_TASK = "crewai.task:Task"
_AGENT = "crewai:Agent"
_BASE_AGENT = "crewai.agents.agent_builder.base_agent:BaseAgent"
_LLM = "crewai.llms.base_llm:BaseLLM"
_INSTRUCTOR = "crewai.utilities.internal_instructor:InternalInstructor"
_TOOL = "crewai.tools.base_tool:BaseTool"
_TEXT_TOOL = "crewai.tools.structured_tool:CrewStructuredTool"
_CACHE = "crewai.agents.cache.cache_handler:CacheHandler"
_FLOW = "crewai.flow.flow:Flow"
_MEMORY = "crewai.memory.unified_memory:Memory"
_EARLY_MEMORY = "crewai.memory.contextual.contextual_memory:ContextualMemory"
_EARLY_EXECUTOR = "crewai.agents.agent_builder.base_agent_executor_mixin:CrewAgentExecutorMixin"
_KNOWLEDGE = "crewai.knowledge.knowledge:Knowledge"
_REPLAY_STORE = "crewai.utilities.task_output_storage_handler:TaskOutputStorageHandler"
_REPLAY_FILE = "crewai.memory.storage.kickoff_task_outputs_storage:KickoffTaskOutputsSQLiteStorage"
_HUMAN = "crewai.core.providers.human_input"
_NATIVE_CALL = "_execute_single_native_tool_call"
_ASYNC = f"{_CREW}.akickoff"

# By what would go wrong without them.
SEAMS: dict[str, list[Seam]] = {
    "crews would not be recorded": [
        Seam(f"{_CREW}.kickoff", crews.kickoff),
        Seam(f"{_CREW}._set_tasks_callbacks", crews.inputs_are_filled),
        Seam(f"{_CREW}._interpolate_inputs", crews.fill_inputs),
        Seam(f"{_CREW}._handle_crew_planning", crews.plan),
        _where_present(_ASYNC, crews.akickoff),
        Seam("yaml:load", places.load_yaml),
    ],
    "the methods of a Flow would not be recorded": [
        Seam(f"{_FLOW}.kickoff_async", crews.flow_kickoff),
        Seam(f"{_FLOW}._execute_method", crews.flow_method),
    ],
    "tasks could not be stepped, skipped or given an output": [
        Seam(f"{_TASK}._execute_core", tasks.execute),
        Seam(f"{_TASK}._aexecute_core", tasks.aexecute, _ASYNC),
        Seam(f"{_TASK}.execute_async", tasks.execute_in_thread),
        _where_present(f"{_TASK}._execute_task_async", tasks.settle_future),
        Seam(f"{_CREW}._get_context", tasks.gather_context),
        Seam(f"{_BASE_AGENT}.execute_task", agents.execute, subclasses=True),
        Seam(f"{_BASE_AGENT}.aexecute_task", agents.aexecute, _ASYNC, subclasses=True),
    ],
    "calls would be put down to the wrong task or agent": [
        Seam("threading:Thread.start", scope.start_thread),
        Seam("concurrent.futures:ThreadPoolExecutor.submit", scope.submit_to_pool),
        Seam(f"{_CREW}.kickoff_async", turns.kickoff_async),
        Seam(f"{_AGENT}.kickoff", agents.kickoff),
        Seam(f"{_AGENT}.kickoff_async", agents.akickoff),
    ],
    "conditions and guardrails would not be recorded": [
        Seam("crewai.tasks.conditional_task:ConditionalTask.should_execute", tasks.put_off_condition),
        Seam("crewai.utilities.guardrail:process_guardrail", hooks.judge),
    ],
    "a replay would overwrite output files": [Seam(f"{_TASK}._save_file", hooks.save_file)],
    "a replay would call models again": [
        Seam(f"{_LLM}.call", models.call, subclasses=True),
        _where_present(f"{_LLM}.acall", models.acall, subclasses=True),
        _where_present(f"{_LLM}.get_input_tokens_count", models.count_tokens, subclasses=True),
        Seam(f"{_INSTRUCTOR}.to_pydantic", models.convert),
    ],
    "--model would be ignored, or a replay would need a key": [
        Seam("crewai.utilities.llm_utils:create_llm", llms.create_llm),
        Seam("crewai.llm:LLM.__new__", llms.new_llm),
        _where_present(f"{_INSTRUCTOR}._create_instructor_client", llms.connect_when_used),
    ],
    "tokens, streamed text and forced answers would not be seen": [
        _where_present(f"{_LLM}._track_token_usage_internal", usage.track),
        Seam("crewai.utilities.token_counter_callback:TokenCalcHandler.log_success_event", usage.log),
        Seam("crewai.events.event_bus:CrewAIEventsBus.emit", usage.emit),
        Seam("crewai.utilities.agent_utils:handle_max_iterations_exceeded", agents.force_answer),
    ],
    "a replay would run tools again": [
        Seam(f"{_TOOL}.run", tools.run, subclasses=True),
        _where_present(f"{_TOOL}.arun", tools.arun, subclasses=True),
        _where_present(f"{_TOOL}.format_output_for_agent", tools.format_output, subclasses=True),
        Seam(f"{_TEXT_TOOL}.invoke", tools.invoke),
        _where_present(f"{_TEXT_TOOL}.ainvoke", tools.ainvoke),
        Seam(f"{_CACHE}.add", cache.add),
        Seam(f"{_CACHE}.read", cache.read),
    ],
    "calls that reach no tool would not be seen": [
        Seam("crewai.utilities.tool_utils:execute_tool_and_check_finality", dispatch.text_call),
        _where_present("crewai.utilities.agent_utils:execute_single_native_tool_call", dispatch.planned_call),
        _where_present(f"crewai.agents.agent_executor:AgentExecutor.{_NATIVE_CALL}", dispatch.native_call),
        _where_present(f"crewai.experimental.agent_executor:AgentExecutor.{_NATIVE_CALL}", dispatch.native_call),
        _where_present(f"crewai.agents.crew_agent_executor:CrewAgentExecutor.{_NATIVE_CALL}", dispatch.unpacked_call),
    ],
    "delegations would not be recorded": [
        Seam("crewai.tools.agent_tools.base_agent_tools:BaseAgentTool._execute", delegation.delegate)
    ],
    "a replay would read and write memory again": [
        Seam(f"{_MEMORY}.recall", memory.recall, _MEMORY),
        Seam(f"{_MEMORY}.remember", memory.remember, _MEMORY),
        Seam(f"{_MEMORY}.remember_many", memory.remember_many, _MEMORY),
        Seam(f"{_EARLY_MEMORY}.build_context_for_task", memory.recall_as_text, _EARLY_MEMORY),
        _where_present(f"{_EARLY_MEMORY}.abuild_context_for_task", memory.arecall_as_text),
        Seam(f"{_EARLY_EXECUTOR}._create_short_term_memory", memory.save_to_store, _EARLY_MEMORY),
        Seam(f"{_EARLY_EXECUTOR}._create_long_term_memory", memory.save_to_store, _EARLY_MEMORY),
        Seam(f"{_EARLY_EXECUTOR}._create_external_memory", memory.save_to_store, _EARLY_MEMORY),
        _where_present("crewai.memory.storage.rag_storage:build_embedder", memory.build_embedder),
        Seam(f"{_KNOWLEDGE}.add_sources", memory.add_sources),
        Seam(f"{_KNOWLEDGE}.query", memory.query_knowledge),
        _where_present(f"{_KNOWLEDGE}.aquery", memory.aquery_knowledge),
    ],
    "a pause would use up max_execution_time, or a replay would wait for max_rpm": [
        Seam(f"{_AGENT}._execute_with_timeout", agents.within_time_limit),
        Seam(f"{_AGENT}._aexecute_with_timeout", agents.awithin_time_limit, _ASYNC),
        Seam("crewai.utilities.rpm_controller:RPMController.check_or_wait", models.put_off_rate_limit),
    ],
    "human_input would hang under akickoff": [_where_present(f"{_HUMAN}:_async_readline", agents.aread_input)],
    "the run would replace what `crewai replay` has stored": [
        Seam(f"{_REPLAY_STORE}.update", crews.leave_replay_store_alone),
        Seam(f"{_REPLAY_STORE}.reset", crews.leave_replay_store_alone),
        Seam(f"{_REPLAY_FILE}._initialize_db", crews.leave_replay_store_alone),
    ],
}


@functools.cache
def install() -> None:
    """Wrap them all, or refuse: a recording with a hole in it would repeat side effects without a word."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of the old names that later versions keep
        wanted = [(loss, seam) for loss, seams in SEAMS.items() for seam in seams if find(seam.only_with or "crewai")]
    if missing := [f"  {seam.path} is missing, so {loss}." for loss, seam in wanted if not find(seam.path)]:
        heading = f"crewtui can't debug CrewAI {find('crewai:__version__')}:"
        raise Refusal("\n".join([heading, *missing, f"It is tested with CrewAI {TESTED_VERSIONS}."]))
    for _, seam in wanted:
        wrap(seam.path, seam.wrapper, seam.subclasses)
