"""The seams of crews, tasks, Flows and delegation, listed by what would go wrong without them."""

from __future__ import annotations

from .. import agents, crews, delegation, flows, kickoff_order, older_versions, source_lines, tasks, time_limits
from .seam import Seam, needs, newer, where_present

_CREW = "crewai.crew:Crew"
_TASK = "crewai.task:Task"
_AGENT = "crewai:Agent"
_BASE_AGENT = "crewai.agents.agent_builder.base_agent:BaseAgent"
_FLOW = "crewai.flow.flow:Flow"
_REPLAY_STORE = "crewai.utilities.task_output_storage_handler:TaskOutputStorageHandler"
_REPLAY_FILE = "crewai.memory.storage.kickoff_task_outputs_storage:KickoffTaskOutputsSQLiteStorage"
_HUMAN = "crewai.core.providers.human_input"
_ROUTING = "crewai.agent.llm_routing"
_DEADLINE = "crewai.agents.agent_executor:AgentExecutor.stop_after"
_ASYNC = f"{_CREW}.akickoff"

SEAMS: dict[str, list[Seam]] = {
    "crews would not be recorded": [
        Seam(f"{_CREW}.kickoff", crews.kickoff),
        Seam(f"{_CREW}._set_tasks_callbacks", crews.inputs_are_filled),
        Seam(f"{_CREW}._interpolate_inputs", crews.fill_inputs),
        Seam(f"{_CREW}._handle_crew_planning", crews.plan),
        newer(_ASYNC, crews.akickoff),
        Seam("yaml:load", source_lines.load_yaml),
        needs(f"{_CREW}._inputs"),
        *(needs(f"{_TASK}._original_{key}") for key in ("description", "expected_output", "output_file")),
        *(needs(f"{_AGENT}._original_{key}") for key in ("role", "goal", "backstory")),
    ],
    "the methods of a Flow would not be recorded": [
        Seam(f"{_FLOW}.kickoff_async", flows.kickoff),
        Seam(f"{_FLOW}._execute_method", flows.run_method),
        needs(f"{_FLOW}._state"),
        needs(f"{_FLOW}._method_outputs"),
        newer(f"{_FLOW}._definition", None, f"{_FLOW}.flow_definition"),
        *(
            Seam(f"{_FLOW}.{name}", None, unless=f"{_FLOW}.flow_definition")
            for name in ("_routers", "_listeners", "_start_methods")
        ),
    ],
    "tasks could not be stepped, skipped or given an output": [
        Seam(f"{_TASK}._execute_core", tasks.execute),
        Seam(f"{_TASK}._aexecute_core", tasks.aexecute, _ASYNC),
        Seam(f"{_TASK}.execute_async", tasks.execute_in_thread),
        where_present(f"{_TASK}._execute_task_async", older_versions.settle_future),
        needs(f"{_TASK}._guardrail"),
        newer(f"{_TASK}._guardrails", None),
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
    "a pause would use up a time limit": [
        Seam(f"{_AGENT}._execute_with_timeout", time_limits.run_task),
        Seam(f"{_AGENT}._aexecute_with_timeout", time_limits.arun_task, _ASYNC),
        needs(f"{_AGENT}._execute_without_timeout"),
        needs(f"{_AGENT}._aexecute_without_timeout", _ASYNC),
        where_present(_DEADLINE, time_limits.set_deadline),
        Seam(f"{_AGENT}._execute_and_build_output", time_limits.run_kickoff, _DEADLINE),
        Seam(f"{_AGENT}._execute_and_build_output_async", time_limits.arun_kickoff, _DEADLINE),
        Seam(f"{_ROUTING}:_within_time_limit", time_limits.choose_model, _ROUTING),
        needs(f"{_ROUTING}:_TIMEOUT_SECONDS", _ROUTING),
    ],
    "human_input would hang under akickoff": [newer(f"{_HUMAN}:_async_readline", agents.aread_input)],
    "the run would replace what `crewai replay` has stored": [
        Seam(f"{_REPLAY_STORE}.update", crews.leave_replay_store_alone),
        Seam(f"{_REPLAY_STORE}.reset", crews.leave_replay_store_alone),
        Seam(f"{_REPLAY_FILE}._initialize_db", crews.leave_replay_store_alone),
    ],
}
