"""How a library's requests map onto spans, with verdicts from a script in place of a debugger."""

import asyncio
import json
from concurrent.futures import Future

import pytest

from crewtui.capture import model_calls, spans
from crewtui.capture.link import Link
from crewtui.capture.model_calls.awaiting import run_blocking
from crewtui.capture.model_calls.calls import ModelCall
from crewtui.capture.network.exchange import Arriving, HttpRequest, as_async

TYPED = {"action": "use", "result": {"message": {"role": "assistant", "content": "typed"}}}


class Debugger(Link):
    """Gives the scripted verdicts in turn, and then lets everything go ahead."""

    def __init__(self):
        super().__init__()
        self.script, self.heard = [], []

    def tell(self, message):
        self.heard.append(json.loads(json.dumps(message)))

    def post(self, message):
        self.tell(message)
        if not self.script or (verdict := self.script.pop(0)) is None:
            return super().post(message)
        answer = Future()
        answer.set_result(verdict)
        return answer

    def take(self):
        heard, self.heard = self.heard, []
        return heard


class Library:
    """Tries a request twice if the server is busy, and leaves out a setting that the server rejects."""

    def __init__(self, *statuses, in_loop=False):
        self.statuses, self.sent, self.in_loop = list(statuses), 0, in_loop

    def call(self):
        async def invoke():
            status, text = self.post(effort=1)
            if status == 503:
                status, text = self.post(effort=1)
            elif status == 400:
                status, text = self.post()
            if status != 200:
                raise RuntimeError(f"gave up with {status}")
            return text

        return run_blocking(ModelCall().run(invoke, blocking=True))

    def post(self, **settings):
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi."}], **settings}).encode()
        request = HttpRequest("POST", "http://model.test/v1/chat/completions", [], body)

        async def send(request):
            return as_async(self._send(request))

        async def exchange():
            response = await model_calls.aexchange(request, send)
            return Arriving(response.status, [], iter([chunk async for chunk in response.chunks]))

        try:
            response = asyncio.run(exchange()) if self.in_loop else model_calls.exchange(request, self._send)
        except OSError:
            return 400, None
        return response.status, json.loads(b"".join(response.chunks))["choices"][0]["message"]["content"]

    def _send(self, request):
        self.sent += 1
        if (status := self.statuses.pop(0)) is None:
            raise ConnectionRefusedError("nobody is there")
        return Arriving(status, [], iter([json.dumps({"choices": [{"message": {"content": "live"}}]}).encode()]))


@pytest.fixture
def debugger(monkeypatch):
    monkeypatch.setattr(spans, "link", Debugger())
    return spans.link


def types(messages):
    return [message["type"] for message in messages]


def test_a_librarys_own_retries_are_one_span(debugger):
    assert Library(503, 200).call() == "live"
    assert types(debugger.take()) == ["enter", "note", "exit"]


@pytest.mark.parametrize("in_loop", [False, True])
def test_a_call_that_has_failed_can_be_tried_again_or_answered(debugger, in_loop):
    debugger.script = [None, {"action": "go"}]
    assert Library(503, 503, 200, in_loop=in_loop).call() == "live"
    _, _, failed, ended = debugger.take()
    assert failed["error"]["message"] == "gave up with 503 (from http://model.test/v1/chat/completions)"
    assert "observed" not in ended

    debugger.script = [None, TYPED]
    assert Library(401, in_loop=in_loop).call() == "typed"


def test_a_recorded_failure_reaches_the_library_as_the_response_that_it_was(debugger):
    with pytest.raises(RuntimeError):
        Library(503, 503).call()
    recorded = debugger.take()[-1]
    debugger.script = [{"action": "raise", "error": recorded["error"], "observed": recorded["observed"]}]
    with pytest.raises(RuntimeError, match=r"gave up with 503$"):
        (library := Library()).call()
    assert (types(debugger.take()), library.sent) == (["enter", "exit"], 0)


@pytest.mark.parametrize("rejection", [400, None])
def test_a_replay_takes_the_same_turn_after_a_rejected_request(debugger, rejection):
    assert Library(rejection, 200).call() == "live"
    _, rejected, _, answered = debugger.take()
    debugger.script = [
        {"action": "use", "result": rejected["result"]},
        None,
        {"action": "use", "result": answered["result"]},
    ]
    assert (library := Library()).call() == "live"
    asked = [message["request"]["params"].get("effort") for message in debugger.take() if message["type"] == "enter"]
    assert (asked, library.sent) == ([1, None], 0)


def test_a_reply_that_the_library_cannot_parse_is_a_failure_so_a_replay_tries_it_afresh(debugger):
    def parse(how):
        async def invoke():
            return how(Library(200).post()[1])

        (call := ModelCall()).checks_reply = True
        return run_blocking(call.run(invoke, blocking=True))

    assert parse(str.upper) == "LIVE"
    assert debugger.take()[-1]["result"]["message"]["content"] == "live"
    with pytest.raises(ValueError, match="invalid literal"):
        parse(int)
    ended = debugger.take()[-1]
    assert (ended["error"]["type"], ended["observed"]["reply"]["message"]["content"]) == ("ValueError", "live")
