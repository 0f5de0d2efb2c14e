"""The parts of the adapter that only reshape data, and so need no CrewAI."""

from types import SimpleNamespace

import pytest

from crewtui.adapters.crewai import chat, llms
from crewtui.adapters.crewai.custom_llms import is_recorded_at_its_request
from crewtui.adapters.crewai.message_edits import with_edit
from crewtui.adapters.crewai.models_format_1 import identity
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


def says(role, content, **more):
    return {"role": role, "content": content, **more}


SIGNED = says("assistant", None, tool_calls=[CALL], raw_tool_call_parts=["signature"])
ORIGINALS = [
    says("system", "Be brief."),
    says("system", "Be kind."),
    says("user", "Hi.", cache_breakpoint=True),
    SIGNED,
    says("tool", "3", tool_call_id="c1"),
]
# As a provider's client might send them: merged, with another id, and with a message of its own.
SENT = [
    says("system", "Be brief.\n\nBe kind."),
    says("user", "Hi."),
    says("assistant", None, tool_calls=[CALL | {"id": "other"}]),
    says("tool", "3"),
    says("user", "Please continue."),
]


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        (SENT, ORIGINALS),
        ([says("system", "Shout."), *SENT[1:]], [says("system", "Shout."), *ORIGINALS[2:]]),
        (
            [SENT[0], says("user", "Bye."), *SENT[2:]],
            [*ORIGINALS[:2], says("user", "Bye.", cache_breakpoint=True), *ORIGINALS[3:]],
        ),
        ([*SENT[:3], says("tool", "4"), SENT[4]], [*ORIGINALS[:4], says("tool", "4", tool_call_id="c1")]),
        ([SENT[0], says("user", "First."), *SENT[1:]], [*ORIGINALS[:2], says("user", "First."), *ORIGINALS[2:]]),
        ([*SENT, says("user", "Last.")], [*ORIGINALS, says("user", "Last.")]),
        ([SENT[1], SENT[4]], [ORIGINALS[2]]),
    ],
    ids=["nothing", "merged", "marked", "result", "inserted", "appended", "deleted"],
)
def test_an_edit_of_what_was_sent_is_carried_into_the_callers_own_messages(edited, expected):
    assert with_edit(ORIGINALS, SENT, edited) == expected


def test_an_edit_of_messages_that_were_sent_as_one_keeps_the_role_that_it_was_sent_with():
    sent = [says("user", [{"type": "text", "text": text} for text in ("Be kind.", "Hi.")])]
    assert with_edit(ORIGINALS[1:3], sent, [says("user", "Bye.")]) == [says("user", "Bye.", cache_breakpoint=True)]


class Parrot:
    def call(self, messages):
        return "Pretty Polly"


class ImportsAClient(Parrot):
    def call(self, messages):
        import openai

        return openai.chat.completions.create(messages=messages)


class KnowsAnAddress(Parrot):
    def __init__(self):
        self.endpoint = "http://127.0.0.1:9/v1/chat/completions"


def test_a_custom_llm_is_recorded_whole_unless_it_leads_to_a_known_endpoint():
    assert [is_recorded_at_its_request(each()) for each in (Parrot, ImportsAClient, KnowsAnAddress)] == [
        False,
        True,
        True,
    ]


def test_format_1_knows_a_call_by_its_listed_settings_and_an_endpoint_that_the_crew_names(monkeypatch):
    llm = SimpleNamespace(api_key="secret", temperature=0, stop=["b", "a"], additional_params={"seed": 1, "pin": "9"})
    llm.model, llm.base_url = "m", "http://ann:secret@127.0.0.1:9/own?key=secret"
    recorded = {"temperature": 0, "seed": 1, "stop": ["a", "b"]}
    assert identity(llm, "Hi.", {})["request"]["params"] == recorded | {"api_base": "http://127.0.0.1:9/own"}
    monkeypatch.setenv("OPENAI_BASE_URL", llm.base_url)
    expected = {"model": "m", "messages": [says("user", "Hi.")], "tools": [], "params": recorded}
    assert identity(llm, "Hi.", {})["request"] == expected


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
    assert tool_info(type(name, (), {"__module__": module, "name": name})()).info["effect"] == effect


@pytest.mark.parametrize(
    ("own", "other", "keeps_its_key"),
    [
        ("openai", "llama3", True),
        ("openai", "gemma-3-27b-it", False),
        ("gemini", "gemma-3-27b-it", True),
        ("azure", "azure/gpt-4.1", True),
        ("azure", "gpt-4o", False),
        ("bedrock", "gemini/gemini-2.5-pro", False),
    ],
)
def test_a_key_goes_only_where_crewai_sends_a_model_of_the_same_provider(monkeypatch, own, other, keeps_its_key):
    monkeypatch.setattr(llms, "find", lambda _path: lambda name: "gemini" if name.startswith("gemma-") else "openai")
    like = type("Completion", (), {"__module__": f"crewai.llms.providers.{own}"})()
    like.provider, like.model, like.api_key = own, "own", "key-in-code"
    assert ("api_key" in llms._connection_for(other, like)) == keeps_its_key
