"""Providers with wire formats of their own, against local stand-ins, and what their calls cost."""

import json
import time

import pytest

from crewtui import Agent, Crew, Task, tool
from crewtui.capture import prices, spans
from crewtui.engine.litellm_loader import load_litellm
from crewtui.engine.models import Models
from crewtui.engine.provider import ModelError
from crewtui.wire.providers import endpoint_of, provider_of

from .support.server import Reply

SIGNATURE = "c2lnbmVkLXRob3VnaHQ="


@pytest.fixture(autouse=True)
def no_warming(project, monkeypatch):
    monkeypatch.setattr("crewtui.engine.litellm_loader.warm_in_background", lambda: None)


def anthropic(first, streamed):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}
    use = {"type": "tool_use", "id": "toolu_1", "name": "note", "input": {}}
    blocks, stop = ([thinking, use], "tool_use") if first else ([{"type": "text", "text": "Done."}], "end_turn")
    usage = {"input_tokens": 100, "output_tokens": 20}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude", "usage": usage}
    if not streamed:
        return [message | {"content": blocks, "stop_reason": stop}]
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(blocks):
        texts = {key: block[key] for key in ("thinking", "signature", "text") if key in block}
        deltas = [{"type": f"{key}_delta", key: text} for key, text in texts.items()]
        events.append(
            {"type": "content_block_start", "index": index, "content_block": block | dict.fromkeys(texts, "")}
        )
        deltas = deltas or [{"type": "input_json_delta", "partial_json": "{}"}]
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    return [
        *events,
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def gemini(first, streamed):
    part = {"functionCall": {"name": "note", "args": {}}, "thoughtSignature": SIGNATURE} if first else {"text": "Done."}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]


def run(llm, **keys):
    agent = Agent(role="W", goal="g", backstory="b", llm=llm, tools=[tool("note")(lambda: "noted")], **keys)
    return Crew(agents=[agent], tasks=[Task(description="d", expected_output="e", agent=agent)]).kickoff()


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("model", "reply"), [("anthropic/claude-sonnet-4-5", anthropic), ("gemini/gemini-2.5-pro", gemini)]
)
def test_a_signed_thought_goes_back_with_the_tools_result(server, monkeypatch, model, reply, streamed):
    def answer(body):
        events = reply(len(server.routed) == 1, streamed)
        return events if streamed else events[0]

    server.routes = dict.fromkeys(["/messages", "enerateContent"], answer)
    monkeypatch.setattr(spans.link, "watched", streamed)
    thinking = {"type": "enabled", "budget_tokens": 1024}
    output = run({"model": model, "api_key": "unused", "base_url": server.root, "thinking": thinking})
    assert (output.raw, output.token_usage.total_tokens, len(server.routed)) == ("Done.", 240, 2)
    assert SIGNATURE in json.dumps(server.routed[1]) and "noted" in json.dumps(server.routed[1])


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY"),
        ("gemini/gemini-2.5-pro", "GEMINI_API_KEY"),
        ("groq/llama", "GROQ_API_KEY"),
    ],
)
def test_a_missing_key_is_named_for_each_provider(server, model, variable):
    server.answer = lambda request: Reply("no key", status=401)
    with pytest.raises(ModelError, match=variable):
        run({"model": model, "base_url": server.url})


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(extra={"refusal": "I cannot."}), "refused: I cannot"),
        (Reply("", finish_reason="content_filter"), "content filter"),
        (Reply("", finish_reason="length"), "token limit"),
    ],
)
def test_a_reply_that_is_no_answer_is_paid_for_once_and_explained(server, monkeypatch, reply, reason, streamed):
    server.answer = lambda request: reply
    monkeypatch.setattr(spans.link, "watched", streamed)
    with pytest.raises(ModelError, match=reason):
        run("openai/gpt-4o")
    assert len(server.requests) == 1


def test_the_wait_that_a_provider_asks_for_is_kept(server, monkeypatch):
    waits, sleep = [], time.sleep
    monkeypatch.setattr("time.sleep", lambda seconds: waits.append(seconds) if seconds > 0.1 else sleep(seconds))
    replies = iter([Reply(status=429, headers={"retry-after-ms": "7250", "retry-after": "8"}), "Done."])
    server.answer = lambda request: next(replies)
    run("openai/gpt-4o")

    delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "17.5s"}
    quota = {"error": {"code": 429, "message": "Quota.", "status": "RESOURCE_EXHAUSTED", "details": [delay]}}
    answers = iter([(429, quota), gemini(False, False)[0]])
    server.routes[":generateContent"] = lambda body: next(answers)
    run({"model": "gemini/gemini-2.5-flash", "api_key": "unused", "base_url": server.root})
    assert waits == [7.25, 17.5]


def test_settings_about_tools_go_only_with_tools(server):
    server.answer = lambda request: Reply(calls=[("note", {})]) if request.tools else "Done."
    run({"model": "openai/gpt-4o", "parallel_tool_calls": False}, max_iter=1)
    assert ["parallel_tool_calls" in request.body for request in server.requests] == [True, False]


@pytest.mark.parametrize("model", ["ollama/llama3.1", "ollama/unlisted"])
def test_ollama_is_called_at_api_base_with_native_tools(server, monkeypatch, model):
    def chat(body):
        calls = [{"function": {"name": "note", "arguments": {}}}] * (len(server.routed) == 1)
        message = {"role": "assistant", "content": "" if calls else "Done.", "tool_calls": calls}
        return {"model": "m", "done": True, "message": message, "prompt_eval_count": 5, "eval_count": 5}

    server.routes["/api/chat"] = chat
    monkeypatch.setenv("API_BASE", server.root)
    looked_up = []
    monkeypatch.setattr(load_litellm().module_level_client, "post", lambda url, **_: looked_up.append(url))
    assert run(model).raw == "Done."
    first, second = server.routed
    assert (first["tools"][0]["function"]["name"], first.get("format")) == ("note", None)
    assert (second["messages"][-1]["content"], looked_up) == ("noted", [])


def test_another_model_of_the_same_provider_gets_the_crews_address_and_key(server, monkeypatch):
    server.routes["/own/chat/completions"] = lambda body: (404, {})
    own = {"model": "openai/own", "base_url": f"{server.root}/own", "api_key": "key-in-code", "temperature": 0}
    monkeypatch.setattr("crewtui.capture.overrides.overrides.model", "openai/rival")
    with pytest.raises(ModelError, match="/own/chat"):
        run(own)
    run(own | {"base_url": server.url})
    run(own | {"model": "groq/own"})
    sent = [(each.model, "key-in-code" in str(each.headers), "temperature" in each.body) for each in server.requests]
    assert sent == [("rival", True, False), ("rival", False, False)]


@pytest.mark.parametrize(
    ("own", "other", "keeps_its_key"),
    [
        ({"model": "gpt-4o"}, "gpt-4.1", True),
        ({"model": "azure/gpt-4o"}, "azure/gpt-4.1", True),
        ({"model": "azure/gpt-4o"}, "gpt-4o", False),
        ({"model": "gemini/gemini-2.5-pro"}, "gpt-4o", False),
        ({"model": "mistral.mistral-large-2402-v1:0"}, "gpt-4o", False),
        ({"model": "mistral.mistral-large-2402-v1:0"}, "bedrock/amazon.nova-pro-v1:0", True),
        ({"model": "gpt-4o"}, "command-a-03-2025", False),
        ({"model": "command-a-03-2025", "custom_llm_provider": "openai"}, "llama3", True),
    ],
)
def test_a_key_stays_with_its_provider_when_a_name_does_not_say_which(monkeypatch, own, other, keeps_its_key):
    agent = Agent(role="W", goal="g", backstory="b", llm=own | {"api_key": "key-in-code"})
    crew = Crew(agents=[agent], tasks=[Task(description="d", expected_output="e", agent=agent)])
    monkeypatch.setattr("crewtui.capture.overrides.overrides.model", other)
    assert ("api_key" in dict(Models(crew, [agent]).llm_of(agent))) == keeps_its_key


def test_a_failed_call_names_its_address(server):
    server.answer = lambda request: Reply(status=404)
    with pytest.raises(ModelError, match=f"from {server.url}/chat/completions"):
        run("openai/gpt-4o")


@pytest.mark.parametrize(
    "model",
    [
        "gpt-4o",
        "anthropic/claude-sonnet-4-5",
        "gemini/gemini-2.5-pro",
        "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    ],
)
@pytest.mark.parametrize("prompt", [30_000, 300_000])
def test_prices_agree_with_litellm(model, prompt):
    litellm = load_litellm()
    written = 10_000 * ("claude" in model)
    counts = {"prompt_tokens": prompt, "completion_tokens": 500}
    usage = litellm.Usage(**counts, cache_read_input_tokens=4_000, cache_creation_input_tokens=written)
    expected = sum(litellm.cost_per_token(model=model, usage_object=usage, **counts))
    assert prices.cost(model, prices.Tokens(prompt, 500, 4_000, written)) == pytest.approx(expected)


def test_a_model_with_no_listed_price_is_not_taken_for_free():
    assert prices.cost("openai/my-own", prices.Tokens(10, 10)) is None
    assert prices.cost("groq/gpt-4o", prices.Tokens(10, 10)) is None


def test_a_models_name_leads_to_its_endpoint_and_its_key():
    names = ["gpt-4o", "claude-sonnet-4-5", "us.anthropic.claude-v2", "google/gemini-2.5-pro", "ollama_chat/llama3"]
    assert [*map(provider_of, names)] == ["openai", "anthropic", "bedrock", "gemini", "ollama"]
    environ = {"OLLAMA_HOST": "box:1", "API_BASE": "http://ann:pw@box:2", "GEMINI_API_KEY": "k"}
    assert endpoint_of("ollama/m", {}, environ)[1:3] == ("http://box:2", "API_BASE")
    assert endpoint_of("ollama/m", {}, environ, native=True)[1:3] == ("box:1", "OLLAMA_HOST")
    assert endpoint_of("gemini/m", {"base_url": "http://own"}, environ)[1:4] == ("http://own", "code", "GEMINI_API_KEY")
    assert endpoint_of("gpt-4o", {}, environ)[1:4] == ("https://api.openai.com/v1", "default", None)
