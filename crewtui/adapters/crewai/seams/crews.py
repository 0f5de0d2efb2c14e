"""The seams of crews, tasks, Flows, delegation and memory, listed by what would go wrong without them."""

from __future__ import annotations

from .. import (
    agents,
    crews,
    delegation,
    kickoff_order,
    memory,
    models,
    source_lines,
    tasks,
)
from .seam import Seam, where_present

_CREW = "crewai.crew:Crew"
_TASK = "crewai.task:Task"
_AGENT = "crewai:Agent"
_BASE_AGENT = "crewai.agents.agent_builder.base_agent:BaseAgent"
_FLOW = "crewai.flow.flow:Flow"
_MEMORY = "crewai.memory.unified_memory:Memory"
_EARLY_MEMORY = "crewai.memory.contextual.contextual_memory:ContextualMemory"
_EARLY_EXECUTOR = "crewai.agents.agent_builder.base_agent_executor_mixin:CrewAgentExecutorMixin"
_KNOWLEDGE = "crewai.knowledge.knowledge:Knowledge"
_REPLAY_STORE = "crewai.utilities.task_output_storage_handler:TaskOutputStorageHandler"
_REPLAY_FILE = "crewai.memory.storage.kickoff_task_outputs_storage:KickoffTaskOutputsSQLiteStorage"
_HUMAN = "crewai.core.providers.human_input"
_ASYNC = f"{_CREW}.akickoff"

SEAMS: dict[str, list[Seam]] = {
    "crews would not be recorded": [
        Seam(f"{_CREW}.kickoff", crews.kickoff),
        Seam(f"{_CREW}._set_tasks_callbacks", crews.inputs_are_filled),
        Seam(f"{_CREW}._interpolate_inputs", crews.fill_inputs),
        Seam(f"{_CREW}._handle_crew_planning", crews.plan),
        where_present(_ASYNC, crews.akickoff),
        Seam("yaml:load", source_lines.load_yaml),
    ],
    "the methods of a Flow would not be recorded": [
        Seam(f"{_FLOW}.kickoff_async", crews.flow_kickoff),
        Seam(f"{_FLOW}._execute_method", crews.flow_method),
    ],
    "tasks could not be stepped, skipped or given an output": [
        Seam(f"{_TASK}._execute_core", tasks.execute),
        Seam(f"{_TASK}._aexecute_core", tasks.aexecute, _ASYNC),
        Seam(f"{_TASK}.execute_async", tasks.execute_in_thread),
        where_present(f"{_TASK}._execute_task_async", tasks.settle_future),
        Seam(f"{_CREW}._get_context", tasks.gather_context),
        Seam(f"{_BASE_AGENT}.execute_task", agents.execute, subclasses=True),
        Seam(f"{_BASE_AGENT}.aexecute_task", agents.aexecute, _ASYNC, subclasses=True),
    ],
    "calls would be put down to the wrong task or agent": [
        Seam(f"{_CREW}.kickoff_async", kickoff_order.kickoff_async),
        Seam(f"{_AGENT}.kickoff", agents.kickoff),
        Seam(f"{_AGENT}.kickoff_async", agents.akickoff),
    ],
    "delegations would not be recorded": [
        Seam("crewai.tools.agent_tools.base_agent_tools:BaseAgentTool._execute", delegation.delegate)
    ],
    "a replay would read and write memory again": [
        Seam(f"{_MEMORY}.recall", memory.recall, _MEMORY),
        Seam(f"{_MEMORY}.remember", memory.remember, _MEMORY),
        Seam(f"{_MEMORY}.remember_many", memory.remember_many, _MEMORY),
        Seam(f"{_EARLY_MEMORY}.build_context_for_task", memory.recall_as_text, _EARLY_MEMORY),
        where_present(f"{_EARLY_MEMORY}.abuild_context_for_task", memory.arecall_as_text),
        Seam(f"{_EARLY_EXECUTOR}._create_short_term_memory", memory.save_to_store, _EARLY_MEMORY),
        Seam(f"{_EARLY_EXECUTOR}._create_long_term_memory", memory.save_to_store, _EARLY_MEMORY),
        Seam(f"{_EARLY_EXECUTOR}._create_external_memory", memory.save_to_store, _EARLY_MEMORY),
        where_present("crewai.memory.storage.rag_storage:build_embedder", memory.build_embedder),
        Seam(f"{_KNOWLEDGE}.add_sources", memory.add_sources),
        Seam(f"{_KNOWLEDGE}.query", memory.query_knowledge),
        where_present(f"{_KNOWLEDGE}.aquery", memory.aquery_knowledge),
    ],
    "a pause would use up max_execution_time, or a replay would wait for max_rpm": [
        Seam(f"{_AGENT}._execute_with_timeout", agents.within_time_limit),
        Seam(f"{_AGENT}._aexecute_with_timeout", agents.awithin_time_limit, _ASYNC),
        Seam("crewai.utilities.rpm_controller:RPMController.check_or_wait", models.put_off_rate_limit),
    ],
    "human_input would hang under akickoff": [where_present(f"{_HUMAN}:_async_readline", agents.aread_input)],
    "the run would replace what `crewai replay` has stored": [
        Seam(f"{_REPLAY_STORE}.update", crews.leave_replay_store_alone),
        Seam(f"{_REPLAY_STORE}.reset", crews.leave_replay_store_alone),
        Seam(f"{_REPLAY_FILE}._initialize_db", crews.leave_replay_store_alone),
    ],
}
