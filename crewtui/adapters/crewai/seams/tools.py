"""The seams of tool calls, checks and output files, listed by what would go wrong without them."""

from __future__ import annotations

from .. import cache, dispatch, hooks, mcp_tools, tasks, tools
from .seam import Seam, needs, newer, where_present

_TASK = "crewai.task:Task"
_TOOL = "crewai.tools.base_tool:BaseTool"
_TEXT_TOOL = "crewai.tools.structured_tool:CrewStructuredTool"
_CACHE = "crewai.agents.cache.cache_handler:CacheHandler"
_MCP_TOOL = "crewai.tools.mcp_native_tool:MCPNativeTool"
_PARKED_RESULT_READER = "crewai.tools.agent_tools.deferred_tool_result_reader:DeferredToolResultReader"
_NATIVE_CALL = "_execute_single_native_tool_call"

SEAMS: dict[str, list[Seam]] = {
    "conditions and guardrails would not be recorded": [
        Seam("crewai.tasks.conditional_task:ConditionalTask.should_execute", tasks.put_off_condition),
        Seam("crewai.utilities.guardrail:process_guardrail", hooks.judge),
    ],
    "a replay would overwrite output files": [Seam(f"{_TASK}._save_file", hooks.save_file)],
    "a replay would run tools again": [
        Seam(f"{_TOOL}.run", tools.run, subclasses=True),
        newer(f"{_TOOL}.arun", tools.arun, subclasses=True),
        newer(f"{_TOOL}.format_output_for_agent", tools.format_output, subclasses=True),
        Seam(f"{_TEXT_TOOL}.invoke", tools.invoke),
        newer(f"{_TEXT_TOOL}.ainvoke", tools.ainvoke),
        needs(f"{_TOOL}._run"),
        needs(f"{_TEXT_TOOL}._parse_args"),
        newer(f"{_TEXT_TOOL}._increment_usage_count", None),
        newer(f"{_TEXT_TOOL}._original_tool", None),
        newer(f"{_PARKED_RESULT_READER}._allowed_file_paths", None),
        Seam(f"{_CACHE}.add", cache.add),
        Seam(f"{_CACHE}.read", cache.read),
    ],
    "MCP tools would be named after this machine's paths": [
        newer(f"{_MCP_TOOL}.__init__", mcp_tools.name_as_recorded),
        *(newer(f"{_MCP_TOOL}.{name}", None) for name in ("_original_tool_name", "_server_name", "_client_factory")),
        newer("crewai.agent:Agent.get_mcp_tools", mcp_tools.note_servers_without_tools),
    ],
    "calls that reach no tool would not be seen": [
        Seam("crewai.utilities.tool_utils:execute_tool_and_check_finality", dispatch.text_call),
        newer("crewai.utilities.agent_utils:execute_single_native_tool_call", dispatch.planned_call),
        newer(f"crewai.agents.agent_executor:AgentExecutor.{_NATIVE_CALL}", dispatch.native_call),
        where_present(f"crewai.experimental.agent_executor:AgentExecutor.{_NATIVE_CALL}", dispatch.native_call),
        where_present(f"crewai.agents.crew_agent_executor:CrewAgentExecutor.{_NATIVE_CALL}", dispatch.unpacked_call),
    ],
}
