"""A model call is matched by what it sends, whoever sends it."""

import json
import zlib

import pytest

from crewtui import Session

from ..crewai.support import add_program, needs_crewai, spans_of
from ..support.project import agent, task
from ..support.server import ModelServer, Reply, echo

DIRECT = """
import json, os, urllib.error, urllib.request
from crewtui import Crew

def ask(text, **settings):
    body = json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": text}], **settings}).encode()
    try:
        reply = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    except urllib.error.HTTPError as error:
        return error.code
    return json.load(reply)["choices"][0]["message"]["content"]

seen = [ask("refused"), ask("first", depth=1), ask("second")]
open("seen.json", "w").write(json.dumps(seen))
"""


def answer(request):
    if "refused" in request.text:
        return Reply("no such thing", status=400)
    if "busy once" in request.text and request.headers["x-stainless-retry-count"] == "0":
        return Reply(status=429, headers={"retry-after-ms": "1"})
    return Reply(calls=[("note", {})]) if request.tools else echo(request)


def converse(body):
    message = {"role": "assistant", "content": [{"text": f"nova says {zlib.crc32(json.dumps(body).encode())}"}]}
    usage = {"inputTokens": 70, "outputTokens": 7, "totalTokens": 77}
    return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage, "metrics": {"latencyMs": 1}}


def sent(server):
    """The last message of each request since the last look."""
    texts = [request.body["messages"][-1]["content"] for request in server.requests]
    texts += ["bedrock" if body else "told" for body in server.routed]
    server.requests.clear()
    server.routed.clear()
    return texts


def seen(project):
    return json.loads(project.read("seen.json"))


def test_a_programs_own_request_is_a_model_call_that_can_be_edited_answered_and_served(project, server, monkeypatch):
    server.answer = answer
    project.write("main.py", DIRECT)
    with Session.open("main.py", breakpoints=["model"]) as session:
        while "first" not in str(session.stop.span.request):
            session.resume().wait()
        session.edit_request(messages=[{"role": "user", "content": "edited"}], model="openai/other")
        session.resume().wait().edit_result("typed")
        assert session.resume().wait().status == "finished"
    assert (server.requests[-1].model, server.requests[-1].body["depth"]) == ("other", 1)
    recorded = seen(project)
    assert (sent(server), recorded[0], recorded[2]) == (["refused", "edited"], 400, "typed")
    failed = spans_of(project.json("show"), "model")[0]["error"]["message"]
    assert failed == f"HTTP 400: no such thing (from {server.url}/chat/completions)"

    project.json("replay")
    assert (sent(server), seen(project)) == ([], recorded)

    project.replace("main.py", 'ask("second")', 'ask("second"), ask("third", depth=2)')
    project.json("replay")
    project.replace("main.py", "depth=2", "depth=3")
    project.json("replay")
    assert sent(server) == ["third", "third"]


STREAMED = """
import asyncio, json, os, time, httpx
URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
def asking(text): return {"model": "gpt-4o", "messages": [{"role": "user", "content": text}], "stream": True}

async def awaited():
    async with httpx.AsyncClient(verify=False) as client, client.stream("POST", URL, json=asking("awaited")) as reply:
        return [time.perf_counter() async for line in reply.aiter_lines() if line]

with httpx.stream("POST", URL, json=asking("whole"), verify=False) as reply:
    times = [[time.perf_counter() for line in reply.iter_lines() if line], asyncio.run(awaited())]
with httpx.stream("POST", URL, json=asking("left early"), verify=False) as reply:
    next(reply.iter_lines())
open("seen.json", "w").write(json.dumps([[len(each), each[-1] - each[0]] for each in times]))
"""


def test_a_stream_reaches_the_program_as_it_arrives_and_is_recorded_whole(project, server):
    server.answer = lambda request: Reply("a reply in several chunks", chunk_seconds=0.06)
    project.write("main.py", STREAMED)
    project.json("run", "main.py")
    assert [(lines, seconds > 0.1) for lines, seconds in seen(project)] == [(8, True)] * 2
    replies = [span["result"]["message"]["content"] for span in spans_of(project.json("show"), "model")]
    assert replies == ["a reply in several chunks"] * 3
    project.json("replay", "--offline")
    assert [lines for lines, _ in seen(project)] == [8, 8]


def test_the_engine_notices_another_address_and_tries_a_refusal_afresh(project, server, monkeypatch):
    project.write("crew.yaml", {"agents": {"a": agent("A", "openai/gpt-4o")}, "tasks": [task("t", "a")]})
    server.answer = lambda request: Reply(extra={"refusal": "I cannot."})
    refused = project.cli("run", "--json", code=1)
    assert "I cannot." in refused.err and refused.json["token_usage"]["total_tokens"] == 120
    server.answer = echo
    project.json("replay")
    assert len(server.take()) == 2

    with ModelServer() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        project.json("replay", "--offline")
        project.json("replay", "2")
        assert (len(other.requests), server.requests) == (1, [])


@pytest.fixture
def calling(project, server, monkeypatch):
    server.answer, server.routes["/converse"] = answer, converse
    server.routes["/tell"] = lambda body: {"told": True}
    aws = {"AWS_ENDPOINT_URL": server.root, "AWS_ACCESS_KEY_ID": "AKIALOCAL", "AWS_SECRET_ACCESS_KEY": "local-secret"}
    for name, value in (aws | {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    for name in ("rule", "mode", "lines"):
        project.write(f"{name}.txt", f"{name} 1")
    return add_program(project, "calling.py")


@needs_crewai[0]
@needs_crewai[1]
def test_on_crewai_the_real_call_runs_again_and_only_a_changed_request_is_sent(project, server, calling):
    project.json("run", calling)
    everything = ["plain", "rule 1", "busy once", "busy once", "CALL note", "in a function", "refused", "streamed"]
    assert sent(server) == [*everything, "awaited", "relayed", "told", "told", "bedrock"]
    recorded, report = seen(project), project.json("show")
    calls = spans_of(report, "model")
    assert [span["name"] for span in calls] == [
        *["gpt-4o"] * 8,
        "relay",
        *["reader"] * 2,
        *["scripted"] * 2,
        "bedrock/amazon.nova-pro-v1:0",
    ]
    assert {span["parent"] for span in calls} == {None} and not spans_of(report, "tool")
    assert server.url in calls[5]["error"]["message"]
    assert calls[-1]["result"]["usage"] == {"prompt_tokens": 70, "completion_tokens": 7} and calls[-1]["result"]["cost"]
    assert (recorded["totals"], recorded["refused"], recorded["read"][2]) == (120, 400, 14)

    assert project.json("replay")["model_calls"]["live"] == 0
    assert (sent(server), seen(project)) == ([], recorded)

    for name in ("rule", "mode", "lines"):
        project.write(f"{name}.txt", f"{name} 2")
    project.json("replay")
    assert (sent(server), seen(project)["read"][0]) == (["plain", "rule 2", "told"], "one: lines 2")
    assert seen(project)["scripted"] == ["first", "second"]


@needs_crewai[0]
@needs_crewai[1]
def test_on_crewai_any_providers_call_can_be_edited_or_answered_and_the_replay_keeps_that(project, server, calling):
    def at(text):
        while text not in str(session.stop.span.request["messages"]):
            session.resume().wait()
        return session

    with Session.open(calling, breakpoints=["model"]) as session:
        at("plain").edit_request(model="bedrock/amazon.nova-lite-v1:0")
        at("hooked").edit_result("typed")
        at("streamed").edit_result("typed too")
        at("two").edit_request(messages=[{"role": "user", "content": "three"}])
        _, question = at("Be brief.").stop.span.request["messages"]
        session.edit_request(messages=[{"role": "system", "content": "Be long."}, question])
        assert session.resume().wait().status == "finished"
    assert [body.get("system") for body in server.routed if body] == [None, [{"text": "Be long."}]]
    assert not {"plain", "rule 1", "streamed"} & set(sent(server))
    edited = seen(project)
    assert (edited["plain"][:9], edited["hooked"], edited["async"][0]) == ("nova says", "typed", ["typed too"])
    assert "three" in edited["read"][1] and edited["bedrock"][1] == "Be long."

    project.json("replay", "--offline")
    assert (sent(server), seen(project)) == ([], edited)
