"""Providers with wire formats of their own, against local stand-ins, whole and streamed."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crewtui import Agent, Crew, Task, tool
from crewtui.capture import spans
from crewtui.engine.provider import ModelError

from .support.server import Reply

SIGNATURE = "c2lnbmVkLXRob3VnaHQ="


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


def run(llm):
    agent = Agent(role="W", goal="g", backstory="b", llm=llm, tools=[tool("note")(lambda: "noted")])
    return Crew(agents=[agent], tasks=[Task(description="d", expected_output="e", agent=agent)]).kickoff()


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("model", "reply"), [("anthropic/claude-sonnet-4-5", anthropic), ("gemini/gemini-2.5-pro", gemini)]
)
def test_a_signed_thought_goes_back_with_the_tools_result(project, monkeypatch, model, reply, streamed):
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            events = map(json.dumps, reply(len(bodies) == 1, streamed))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
            self.end_headers()
            self.wfile.write("".join(f"data: {event}\n\n" if streamed else event for event in events).encode())

    monkeypatch.setattr(spans.link, "watched", streamed)
    monkeypatch.setattr("crewtui.engine.provider.warm_in_background", lambda: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        llm = {"model": model, "api_key": "unused", "base_url": f"http://127.0.0.1:{server.server_port}"}
        try:
            output = run(llm | {"thinking": {"type": "enabled", "budget_tokens": 1024}})
        finally:
            server.shutdown()
    assert (output.raw, output.token_usage.total_tokens, len(bodies)) == ("Done.", 240, 2)
    assert SIGNATURE in bodies[1] and "noted" in bodies[1]


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY"),
        ("gemini/gemini-2.5-pro", "GEMINI_API_KEY"),
        ("groq/llama", "GROQ_API_KEY"),
    ],
)
def test_a_missing_key_is_named_for_each_provider(project, server, model, variable):
    server.answer = lambda request: Reply("no key", status=401)
    with pytest.raises(ModelError, match=variable):
        run({"model": model, "base_url": server.url})
