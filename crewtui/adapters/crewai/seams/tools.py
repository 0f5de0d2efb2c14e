"""The seams of tool calls, checks and output files, listed by what would go wrong without them."""

from __future__ import annotations

from .. import (
    cache,
    dispatch,
    hooks,
    mcp_tools,
    tasks,
    tools,
)
from .seam import Seam, where_present

_TASK = "crewai.task:Task"
_TOOL = "crewai.tools.base_tool:BaseTool"
_TEXT_TOOL = "crewai.tools.structured_tool:CrewStructuredTool"
_CACHE = "crewai.agents.cache.cache_handler:CacheHandler"
_NATIVE_CALL = "_execute_single_native_tool_call"

SEAMS: dict[str, list[Seam]] = {
    "conditions and guardrails would not be recorded": [
        Seam("crewai.tasks.conditional_task:ConditionalTask.should_execute", tasks.put_off_condition),
        Seam("crewai.utilities.guardrail:process_guardrail", hooks.judge),
    ],
    "a replay would overwrite output files": [Seam(f"{_TASK}._save_file", hooks.save_file)],
    "a replay would run tools again": [
        Seam(f"{_TOOL}.run", tools.run, subclasses=True),
        where_present(f"{_TOOL}.arun", tools.arun, subclasses=True),
        where_present(f"{_TOOL}.format_output_for_agent", tools.format_output, subclasses=True),
        Seam(f"{_TEXT_TOOL}.invoke", tools.invoke),
        where_present(f"{_TEXT_TOOL}.ainvoke", tools.ainvoke),
        Seam(f"{_CACHE}.add", cache.add),
        Seam(f"{_CACHE}.read", cache.read),
    ],
    "MCP tools would be named after this machine's paths": [
        where_present("crewai.tools.mcp_native_tool:MCPNativeTool.__init__", mcp_tools.name_as_recorded),
        where_present("crewai.agent:Agent.get_mcp_tools", mcp_tools.note_servers_without_tools),
    ],
    "calls that reach no tool would not be seen": [
        Seam("crewai.utilities.tool_utils:execute_tool_and_check_finality", dispatch.text_call),
        where_present("crewai.utilities.agent_utils:execute_single_native_tool_call", dispatch.planned_call),
        where_present(f"crewai.agents.agent_executor:AgentExecutor.{_NATIVE_CALL}", dispatch.native_call),
        where_present(f"crewai.experimental.agent_executor:AgentExecutor.{_NATIVE_CALL}", dispatch.native_call),
        where_present(f"crewai.agents.crew_agent_executor:CrewAgentExecutor.{_NATIVE_CALL}", dispatch.unpacked_call),
    ],
}
