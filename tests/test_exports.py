"""`export --otlp`, read back with the official protobuf classes, and the texts of the HTML page."""

import html
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp

from crewtui.analysis.html_texts import PageTexts

from .support.crews import LOOKUP, call, write_crew
from .support.project import task

REPORT = "# Prices\n\nTea costs **12 EUR** at Ottoline's, says <b>the list</b>.\n\n| a | b |\n|---|---|\n| 1 | 2 |"


class Collector(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reply = 200, "application/x-protobuf", b""
        self.received = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def take(self):
        """The spans since the last call."""
        bodies, self.received = [body for _, _, body in self.received], []
        resources = [each for body in bodies for each in otlp.ExportTraceServiceRequest.FromString(body).resource_spans]
        return [span for resource in resources for scope in resource.scope_spans for span in scope.spans]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        status, kind, body = self.server.reply
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def collector():
    with Collector() as running:
        yield running
        running.shutdown()


@pytest.fixture
def priced(project):
    rules = [
        {
            "when": "the find step",
            "unless": "entry for",
            "tool_calls": [call("lookup", term="MadeUp<Late>7"), call("ghost")],
        },
        {"when": "the find step", "text": REPORT},
    ]
    write_crew(project, [task("find", "w"), task("check", "w"), task("tell", "w")], rules, [LOOKUP], name="Prices")
    project.cli("run")
    return project


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def test_a_run_arrives_whole_and_the_same_each_time(project, collector, monkeypatch, request):
    began = time.time_ns()
    request.getfixturevalue("priced")
    ended = time.time_ns()
    thinning = {"TRACES_SAMPLER": "always_off", "ATTRIBUTE_VALUE_LENGTH_LIMIT": "5", "SPAN_ATTRIBUTE_COUNT_LIMIT": "1"}
    for name, value in (thinning | {"SDK_DISABLED": "true", "BSP_MAX_QUEUE_SIZE": "1"}).items():
        monkeypatch.setenv(f"OTEL_{name}", value)
    monkeypatch.setenv("DB_PASS", "MadeUp<Late>7")
    report, shown = project.json("export", "--otlp", collector.url), project.json("show")
    [(path, _, body)] = collector.received
    assert path == "/v1/traces" and b"MadeUp" not in body and b"[redacted]" in body
    spans = collector.take()

    numbers = {span.span_id: attributes(span)["crewtui.span.id"] for span in spans}
    assert [numbers.get(span.parent_span_id) for span in spans] == [span["parent"] for span in shown["spans"]]
    assert {span.trace_id.hex() for span in spans} == {report["trace_id"]} and report["spans"] == len(spans)
    assert all(began < span.start_time_unix_nano <= span.end_time_unix_nano < ended for span in spans)
    lengths = [(span.end_time_unix_nano - span.start_time_unix_nano) / 1e9 for span in spans]
    assert lengths == pytest.approx([span["seconds"] for span in shown["spans"]], abs=1e-6)

    named = {span.name: span for span in spans}
    assert {"invoke_workflow Prices", "invoke_agent find (Worker)", "chat replies.yaml"} < named.keys()
    assert named["execute_tool ghost"].status.code == 2 and named["execute_tool ghost"].events
    chats = [attributes(span) for span in spans if span.name.startswith("chat")]
    assert sum(chat["gen_ai.usage.input_tokens"] for chat in chats) == shown["token_usage"]["prompt_tokens"]
    asked = json.loads(chats[0]["gen_ai.output.messages"])[0]["parts"][0]
    tool = attributes(named["execute_tool lookup"])
    assert (asked["id"], asked["name"]) == (tool["gen_ai.tool.call.id"], tool["gen_ai.tool.name"])
    answer = {"type": "tool_call_response", "id": asked["id"], "response": tool["gen_ai.tool.call.result"]}
    assert {"role": "tool", "parts": [answer]} in json.loads(chats[1]["gen_ai.input.messages"])

    project.cli("export", "-o", "x.crewrun")
    for run in ("last", "x.crewrun"):
        project.cli("export", run, "--otlp", f"{collector.url}/v1/traces")
        assert run != "last" or collector.received[0][2] == body
        assert [(each.trace_id, each.span_id) for each in collector.take()] == [(s.trace_id, s.span_id) for s in spans]

    recording = json.loads(project.read("x.crewrun"))
    recording["run"]["trace_id"] = "ab" * 16
    project.write("x.crewrun", json.dumps(recording))
    project.cli("export", "x.crewrun", "--otlp", collector.url)
    assert {span.trace_id.hex() for span in collector.take()} == {"ab" * 16}

    monkeypatch.delenv("DB_PASS")
    project.cli("replay", "--from", "tell")
    project.cli("export", "--otlp", collector.url)
    replayed = collector.take()
    assert not {span.span_id for span in replayed} & numbers.keys() and replayed[0].trace_id != spans[0].trace_id
    assert sum("gen_ai.usage.input_tokens" in attributes(span) for span in replayed) == 1  # the rest were reused


def test_where_it_goes_and_how_it_fails(priced, collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{collector.url}/otel")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue")
    priced.cli("export", "-o", "x.html")
    assert "-o FILE, or --otlp" in priced.cli("export", code=2).err and not collector.received
    assert "goes before --otlp" in priced.cli("export", "--otlp", "1", code=2).err
    priced.cli("export", "--otlp")
    priced.cli("export", "--otlp", collector.url.replace("127.0.0.1", "localhost"))  # another host, by its name
    sent = [(path, headers["x-team"]) for path, headers, _ in collector.received]
    assert sent == [("/otel/v1/traces", "blue"), ("/v1/traces", None)]

    partly = otlp.ExportTraceServiceResponse(partial_success={"rejected_spans": 2, "error_message": "too old"})
    for collector.reply, said in [
        ((401, "text/plain", b""), "401 Unauthorized"),
        ((200, "text/html", b"Sign in"), "a web page"),
        ((200, "application/x-protobuf", partly.SerializeToString()), "rejected 2 spans: too old"),
    ]:
        failed = priced.cli("export", "--json", "--otlp", code=1)
        assert said in failed.err and not failed.out
    with HTTPServer(("127.0.0.1", 0), _Handler) as silent:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "1")
        assert "was not sent" in priced.cli("export", "--otlp", f"http://127.0.0.1:{silent.server_port}", code=1).err


def test_the_page_renders_markdown_and_holds_each_text_once(priced):
    priced.cli("export", "-o", "x.html")
    page = priced.read("x.html")
    assert page.count("Ottoline") == 1 and page.count("Work as the Worker should") <= 3
    assert "<strong>12 EUR</strong>" in page and "<td>1</td>" in page and "<b>the list" not in page
    assert set(re.findall(r'class="same" href="#(\w+)"', page)) <= set(re.findall(r' id="(\w+)"', page))


@pytest.mark.parametrize(
    "source",
    [
        REPORT,
        "* one 🍵 &amp; two\n* `a < b`\\*\n\n```py\nif x:\n\treturn '\"'\n```\n> quoted words",
        "[a link](javascript:alert(1)) ![a picture](https://a.example/x.png) <data:text/html,x> [b](file:///x)",
        '[a link](https://a.example "\\" onclick=\\"x") <img src=x onerror=alert(1)>',
    ],
)
def test_markdown_is_inert_and_its_source_can_be_had_back(source):
    recipe, body = re.fullmatch(
        r'<div [^>]*data-source="(.*?)">(.*)</div>', PageTexts(str).rendered(source), re.S
    ).groups()
    assert "<img" not in body and all(link.startswith("https://") for link in re.findall(r'href="(.*?)"', body))
    assert not re.search(r'onclick="', body)
    shown = html.unescape(re.sub("<[^>]*>", "", body))
    parts = json.loads(html.unescape(recipe))
    assert "".join(part if isinstance(part, str) else shown[slice(*part)] for part in parts) == source
