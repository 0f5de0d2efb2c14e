"""Each provider's requests and responses, read as a model span's. No process or server is needed."""

import copy
import json

import pytest

from crewtui.capture.model_calls import framing, is_model_call, stored_responses
from crewtui.capture.model_calls.model_request import CannotEdit, recognise
from crewtui.capture.model_calls.model_response import result_of, text_streamer, why_unanswered
from crewtui.capture.network.exchange import HttpRequest, HttpResponse
from crewtui.runs.hashing import request_digest
from crewtui.runs.span_text import message_text
from crewtui.runs.validation import check_outcome, check_request

SCHEMA, TEA = {"type": "object"}, {"item": "tea"}
FUNCTION = {"name": "price", "arguments": json.dumps(TEA)}
TOOL = {"name": "price", "description": "What it costs."}
BEDROCK = "https://bedrock-runtime.eu-west-1.amazonaws.com/model/anthropic.claude-v1%3A0"
CLAUDE = {
    "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
    "messages": [
        {"role": "user", "content": "Tea?"},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "s"},
                {"type": "tool_use", "id": "ID", "name": "price", "input": TEA},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "ID", "content": "3", "is_error": False}]},
    ],
    "tools": [TOOL | {"input_schema": SCHEMA}],
    "thinking": {"budget_tokens": 1024},
}
OPENAI = {
    "model": "gpt-4o",
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Tea?"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "ID", "function": FUNCTION}]},
        {"role": "tool", "tool_call_id": "ID", "content": "3"},
    ],
    "tools": [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}],
    "a_setting_of_tomorrow": {"depth": 2},
}
REQUESTS = {
    "gpt-4o": ("https://api.openai.com/v1/chat/completions", OPENAI),
    "azure/mine": ("https://x.openai.azure.com/openai/deployments/mine/chat/completions?api-version=1", OPENAI),
    "gpt-5": (
        "https://api.openai.com/v1/responses",
        {
            "model": "gpt-5",
            "instructions": "Be brief.",
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": "Tea?"}]},
                {"type": "function_call", "call_id": "ID", **FUNCTION},
                {"type": "function_call_output", "call_id": "ID", "output": "3"},
            ],
            "tools": [TOOL | {"parameters": SCHEMA, "strict": True}],
            "previous_response_id": "resp_1",
        },
    ),
    "anthropic/claude": ("https://api.anthropic.com/v1/messages", CLAUDE | {"model": "claude"}),
    "bedrock/anthropic.claude-v1:0": (f"{BEDROCK}/invoke", CLAUDE | {"anthropic_version": "1"}),
    "gemini/flash": (
        "https://generativelanguage.googleapis.com/v1beta/models/flash:generateContent?key=AIzaSECRET0123456789",
        {
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "contents": [
                {"role": "user", "parts": [{"text": "Tea?"}]},
                {"role": "model", "parts": [{"functionCall": {"name": "price", "args": TEA}, "thoughtSignature": "s"}]},
                {"role": "user", "parts": [{"functionResponse": {"name": "price", "response": {"result": "3"}}}]},
            ],
            "tools": [{"functionDeclarations": [TOOL]}, {"googleSearch": {"mode": 1}}],
            "generationConfig": {"topK": 3},
        },
    ),
    "bedrock/nova": (
        "https://bedrock-runtime.us-east-1.amazonaws.com/model/nova/converse",
        {
            "system": [{"text": "Be brief."}],
            "messages": [
                {"role": "user", "content": [{"text": "Tea?"}]},
                {"role": "assistant", "content": [{"toolUse": {"toolUseId": "ID", "name": "price", "input": TEA}}]},
                {"role": "user", "content": [{"toolResult": {"toolUseId": "ID", "content": [{"text": "3"}]}}]},
            ],
            "toolConfig": {"tools": [{"toolSpec": TOOL | {"inputSchema": {"json": SCHEMA}}}], "toolChoice": {"any": 1}},
        },
    ),
    "ollama/llama": (
        "http://localhost:11434/api/chat",
        OPENAI
        | {
            "model": "llama",
            "messages": [
                *OPENAI["messages"][:2],
                {"role": "assistant", "tool_calls": [{"function": {"name": "price", "arguments": TEA}}]},
                {"role": "tool", "content": "3"},
            ],
        },
    ),
}


def post(url, body, headers=()):
    return HttpRequest("POST", url, list(headers), json.dumps(body).encode())


def described(url, body):
    asked = recognise(post(url, body), at_any_path=False)
    return asked.described(asked.name)


def variants(value):
    """Copies that each differ in one value, leaving alone the ids of calls and the words that give a shape."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, (dict, list)):
            changes = variants(item)
        else:
            changes = [] if item == "ID" or key == "type" else [f"{item}!"]
        for changed in changes:
            variant = copy.copy(value)
            variant[key] = changed
            yield variant


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_reads_as_one_conversation_and_every_value_in_it_counts(name):
    url, body = REQUESTS[name]
    request, _ = described(url, body)
    check_request("model", request)
    assert (request["model"], request["tools"][0]["function"]["name"]) == (name, "price")
    assert [(message["role"], message_text(message)) for message in request["messages"]] == [
        ("system", "Be brief."),
        ("user", "Tea?"),
        ("assistant", 'price({"item": "tea"})'),
        ("tool", "3"),
    ]
    assert "SECRET" not in json.dumps(request)
    digests = [request_digest("model", described(url, each)[0], "") for each in [body, *variants(body)]]
    assert len(set(digests)) == len(digests) > 10


def test_a_shape_that_is_not_known_is_kept_whole():
    request, _ = described("https://api.anthropic.com/v1/messages", {"model": "m", "messages": [["odd"]]})
    check_request("model", request)
    assert request["params"] == {"messages": [["odd"]], "path": "/messages"}


def test_the_same_conversation_through_another_api_is_another_request():
    said = [{"role": "user", "content": "Hi."}]
    chat = described("https://api.openai.com/v1/chat/completions", {"model": "m", "messages": said})
    assert described("https://api.openai.com/v1/responses", {"model": "m", "input": said}) != chat
    url, body = REQUESTS["bedrock/nova"]
    assert described(f"{url}-stream", body) != described(url, body)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v3/example.org/messages", {"to": "ann@example.org", "text": "Hi."}),
        ("/forms/7/responses", {"answers": [1]}),
        ("/v1/messages/count_tokens", CLAUDE | {"model": "claude"}),
        ("/v1/embeddings", {"model": "e", "input": "Hi."}),
        ("/model/amazon.titan-embed-text-v1/invoke", {"inputText": "Hi."}),
        ("/api/chat", {"message": "Hi."}),
    ],
)
def test_other_requests_are_not_taken_for_model_calls(path, body):
    assert not is_model_call(post(f"https://example.org{path}", body))


def test_an_address_is_in_the_request_if_the_code_names_it_and_is_stamped_if_the_environment_does(monkeypatch):
    monkeypatch.setenv("GATEWAY", "http://from-env.test/v1")
    hosts = ["api.openai.com", "from-env.test", "ann:pw@in-code.test"]
    default, from_env, in_code = (described(f"http://{host}/v1/chat/completions", OPENAI) for host in hosts)
    assert default[0] == from_env[0] and (default[1], bool(from_env[1]), in_code[1]) == (None, True, None)
    assert in_code[0]["params"]["api_base"] == "http://in-code.test/v1"


def test_the_order_of_stop_words_does_not_count():
    url, body = REQUESTS["gemini/flash"]
    assert described(url, body | {"generationConfig": {"stopSequences": ["a", "b"]}}) == described(
        url, body | {"generationConfig": {"stopSequences": ["b", "a"]}}
    )


def test_a_picture_is_stored_as_its_hash_and_is_still_sent_after_an_edit():
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 5000}}
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": [picture]}]}
    asked = recognise(post(REQUESTS["gpt-4o"][0], body), at_any_path=False)
    request, _ = asked.described("gpt-4o")
    assert len(json.dumps(request)) < 300
    added = {"role": "user", "content": "What is it?"}
    edited = asked.edited(request, request | {"model": "openai/o3", "messages": [*request["messages"], added]})
    assert json.loads(edited.body) == {"model": "o3", "messages": [*body["messages"], added]}

    asked = recognise(post(*REQUESTS["anthropic/claude"]), at_any_path=False)
    request, _ = asked.described(asked.name)
    with pytest.raises(CannotEdit):
        asked.edited(request, request | {"messages": [added]})


PIECES, HALVES = ["Let me ", "look", "."], ['{"item": ', '"tea"}']
TEXT = "".join(PIECES)
CLAUDE_USAGE = {"input_tokens": 60, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 10}
CLAUDE_USE = {"type": "tool_use", "id": "ID", "name": "price"}
CLAUDE_EVENTS = [
    {"type": "message_start", "message": {"usage": CLAUDE_USAGE}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    *({"type": "content_block_delta", "index": 0, "delta": {"text": piece}} for piece in PIECES),
    {"type": "content_block_start", "index": 1, "content_block": CLAUDE_USE | {"input": {}}},
    *({"type": "content_block_delta", "index": 1, "delta": {"partial_json": half}} for half in HALVES),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 20}},
]
CHAT_USAGE = {"prompt_tokens": 100, "completion_tokens": 20}
RESPONSE = {
    "status": "completed",
    "error": None,
    "output": [
        {"type": "reasoning", "summary": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]},
        {"type": "function_call", "call_id": "ID", **FUNCTION},
    ],
    "usage": {"input_tokens": 100, "output_tokens": 20},
}
GEMINI_EVENTS = [
    *({"candidates": [{"content": {"parts": [{"text": piece}]}}]} for piece in PIECES),
    {
        "candidates": [
            {"content": {"parts": [{"functionCall": {"name": "price", "args": TEA}}]}, "finishReason": "STOP"}
        ],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 5, "thoughtsTokenCount": 15},
    },
]
NOVA_END = {"stopReason": "tool_use", "usage": {"inputTokens": 100, "outputTokens": 20}}
NOVA_USE = {"toolUseId": "ID", "name": "price"}


def unnamed(events):
    return [("", event) for event in events]


def deltas(*pieces):
    return unnamed({"choices": [{"index": 0, "delta": piece}]} for piece in pieces)


RESPONSES = [
    (
        "gpt-4o",
        "json",
        unnamed(
            [
                {
                    "choices": [
                        {"message": {"content": TEXT, "tool_calls": [{"function": FUNCTION}]}, "finish_reason": "stop"}
                    ],
                    "usage": CHAT_USAGE,
                }
            ]
        ),
    ),
    (
        "gpt-4o",
        "sse",
        [
            *deltas(*({"content": piece} for piece in PIECES), {"tool_calls": [{"function": {"name": "price"}}]}),
            *deltas(*({"tool_calls": [{"index": 0, "function": {"arguments": half}}]} for half in HALVES)),
            *unnamed([{"choices": [{"finish_reason": "tool_calls"}]}, {"choices": [], "usage": CHAT_USAGE}, "[DONE]"]),
        ],
    ),
    ("gpt-5", "json", unnamed([RESPONSE])),
    (
        "gpt-5",
        "sse",
        [
            *unnamed({"type": "response.output_text.delta", "delta": piece} for piece in PIECES),
            ("response.completed", {"type": "response.completed", "response": RESPONSE}),
        ],
    ),
    (
        "anthropic/claude",
        "json",
        unnamed(
            [
                {
                    "content": [{"type": "text", "text": TEXT}, CLAUDE_USE | {"input": TEA}],
                    "stop_reason": "tool_use",
                    "usage": CLAUDE_USAGE | {"output_tokens": 20},
                }
            ]
        ),
    ),
    ("anthropic/claude", "sse", [(event["type"], event) for event in CLAUDE_EVENTS]),
    ("bedrock/anthropic.claude-v1:0", "aws", [("chunk", event) for event in CLAUDE_EVENTS]),
    ("gemini/flash", "array", unnamed(GEMINI_EVENTS)),
    ("gemini/flash", "sse", unnamed(GEMINI_EVENTS)),
    (
        "bedrock/nova",
        "json",
        unnamed(
            [NOVA_END | {"output": {"message": {"content": [{"text": TEXT}, {"toolUse": NOVA_USE | {"input": TEA}}]}}}]
        ),
    ),
    (
        "bedrock/nova",
        "aws",
        [
            *(("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": piece}}) for piece in PIECES),
            ("contentBlockStart", {"contentBlockIndex": 1, "start": {"toolUse": NOVA_USE}}),
            *(
                ("contentBlockDelta", {"contentBlockIndex": 1, "delta": {"toolUse": {"input": half}}})
                for half in HALVES
            ),
            ("metadata", NOVA_END),
        ],
    ),
    (
        "ollama/llama",
        "lines",
        unnamed(
            [
                *({"message": {"content": piece}} for piece in PIECES),
                {"message": {"tool_calls": [{"function": {"name": "price", "arguments": TEA}}]}},
                {"message": {}, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 20},
            ]
        ),
    ),
]


def answered(name, kind, events, status=200):
    headers = [("content-type", framing.AWS_FRAMES if kind == "aws" else "text/plain")]
    response = HttpResponse(status, headers, framing.encode(framing.Body(kind, events)))
    dialect = recognise(post(*REQUESTS[name]), at_any_path=False).dialect
    return response, dialect, json.loads(json.dumps(result_of(response, dialect, name)))


@pytest.mark.parametrize(("name", "kind", "events"), RESPONSES, ids=[f"{name} {kind}" for name, kind, _ in RESPONSES])
def test_a_response_reads_as_one_reply_and_is_given_back_exactly(name, kind, events):
    response, dialect, result = answered(name, kind, events)
    check_outcome("model", {"result": result, "error": None})
    assert message_text(result["message"]) == 'Let me look.\nprice({"item": "tea"})'
    usage = result["usage"]
    assert (result["finish_reason"], usage["prompt_tokens"], usage["completion_tokens"]) == ("tool_calls", 100, 20)
    assert usage.get("cache_write_tokens", 0) == 10 * ("claude" in name)
    assert stored_responses.restore(result["native"]) == response
    assert TEXT in json.dumps(result["native"])  # in one piece, so a secret in it can be found

    shown = []
    feed = text_streamer(dialect, shown.append)
    for at in range(0, len(response.body), 7):
        feed(response.headers, response.body[at : at + 7])
    assert kind in ("json", "array") or shown == PIECES


def test_a_long_stream_is_stored_compactly_and_survives_a_change_of_length():
    events = [
        ("", event | {"obfuscation": str(n)}) for n, (_, event) in enumerate(deltas(*[{"content": "abcd"}] * 1000))
    ]
    _, dialect, result = answered("gpt-4o", "sse", events)
    assert len(json.dumps(result["native"])) < 8000
    result["native"]["texts"][0] = longer = "moved " + result["native"]["texts"][0]
    assert result_of(stored_responses.restore(result["native"]), dialect, "m")["message"]["content"] == longer


def test_aws_frames_are_written_as_botocore_reads_them():
    buffer = pytest.importorskip("botocore.eventstream").EventStreamBuffer()
    buffer.add_data(framing.encode(framing.Body("aws", [("metadata", NOVA_END)])))
    [frame] = buffer
    assert (frame.headers[":event-type"], json.loads(frame.payload)) == ("metadata", NOVA_END)


@pytest.mark.parametrize(
    ("name", "kind", "data", "status", "reason"),
    [
        ("gpt-4o", "text", "<h1>Bad Gateway</h1>", 502, "HTTP 502: <h1>Bad Gateway"),
        ("gpt-4o", "json", {"error": {"message": "upstream is down"}}, 200, "upstream is down"),
        ("gpt-4o", "json", {"choices": []}, 200, "empty"),
        ("gpt-4o", "json", {"choices": [{"message": {"refusal": "No."}}]}, 200, "refused: No."),
        ("gpt-5", "json", {"output": [], "incomplete_details": {"reason": "max_output_tokens"}}, 200, "token limit"),
        ("anthropic/claude", "sse", {"type": "error", "error": {"message": "Overloaded"}}, 200, "Overloaded"),
        ("gemini/flash", "json", {"promptFeedback": {"blockReason": "SAFETY"}}, 200, "content filter"),
    ],
)
def test_a_response_with_no_answer_is_a_failure_with_its_reason(name, kind, data, status, reason):
    assert reason in why_unanswered(answered(name, kind, [("", data)], status)[2])
