"""The parts of the probe that only reshape data, and so need no CrewAI."""

import json
from types import SimpleNamespace

import pytest

from crewtui.adapters.crewai import chat, llms
from crewtui.adapters.crewai.tool_info import tool_info

CALL = {"id": "c1", "type": "function", "function": {"name": "price", "arguments": '{"item": "tea"}'}}


@pytest.mark.parametrize(
    "call",
    [
        CALL,
        SimpleNamespace(id="c1", function=SimpleNamespace(**CALL["function"])),
        SimpleNamespace(id="c1", type="tool_use", name="price", input={"item": "tea"}),
        {"toolUseId": "c1", "name": "price", "input": {"item": "tea"}},
        {"id": "item", "call_id": "c1", "name": "price", "arguments": '{"item": "tea"}'},
    ],
    ids=["streamed", "openai", "anthropic", "bedrock", "responses"],
)
def test_every_providers_tool_call_is_recorded_in_one_shape_and_served_as_either(call):
    message, native = chat.shown_reply([call])
    assert message["tool_calls"] == [CALL]
    [served] = chat.rebuilt_reply({"message": message, "native": native}, None, has_tools=True)
    assert served.function.name == served["function"]["name"] == "price"


def test_a_typed_tool_call_is_written_out_for_an_agent_that_reads_text():
    typed = {"message": {"role": "assistant", "content": "Ask.", "tool_calls": [CALL]}}
    assert chat.rebuilt_reply(typed, None, has_tools=False).endswith('Action: price\nAction Input: {"item": "tea"}')


def test_an_edit_keeps_the_parts_of_messages_that_the_debugger_is_not_shown():
    signed = {"role": "assistant", "content": None, "tool_calls": [CALL], "raw_tool_call_parts": [object()]}
    originals = [{"role": "user", "content": "Hi.", "cache_breakpoint": True}, signed]
    shown = json.loads(json.dumps([chat.shown_message(message) for message in originals]))
    assert shown[0] == {"role": "user", "content": "Hi."}
    restored = chat.restored_messages([shown[0] | {"content": "Bye."}, shown[1]], originals)
    assert restored == [{"role": "user", "content": "Bye.", "cache_breakpoint": True}, signed]


def test_only_listed_parameters_and_an_endpoint_that_the_crew_names_are_recorded(monkeypatch):
    llm = SimpleNamespace(api_key="secret", temperature=0, stop=["b", "a"], additional_params={"seed": 1, "pin": "9"})
    llm.base_url = "http://ann:secret@127.0.0.1:9/own?key=secret"
    recorded = {"temperature": 0, "seed": 1, "stop": ["a", "b"]}
    assert llms.parameters(llm) == recorded | {"api_base": "http://127.0.0.1:9/own"}
    monkeypatch.setenv("OPENAI_BASE_URL", llm.base_url)
    assert llms.parameters(llm) == recorded


@pytest.mark.parametrize(
    ("module", "name", "effect"),
    [
        ("crewai_tools.tools", "SerperDevTool", "reads"),
        ("crewai_tools.tools", "FileReadTool", "reads"),
        ("crewai_tools.tools", "ScrapeWebsiteTool", "reads"),
        ("crewai_tools.tools", "FileWriterTool", None),
        ("crewai_tools.tools", "SnowflakeSearchTool", None),
        ("shop.tools", "SearchAndOrderTool", None),
    ],
)
def test_crewais_own_search_and_read_tools_come_declared(module, name, effect):
    assert tool_info(type(name, (), {"__module__": module})())["effect"] == effect
