"""What a tool's result depends on, on CrewAI. A process takes seconds, so each program runs many crews."""

import json
import os
import re
import shutil
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from ..support.server import Reply
from .programs import stock_server
from .support import needs_crewai, obedient, spans_of

# crewai_tools pins a version of CrewAI, so it has an environment of its own.
WITH_CREWAI_TOOLS = os.environ.get("CREWTUI_TEST_TOOLS_PYTHON")

pytestmark = needs_crewai


class Handler(stock_server.Handler):
    def do_POST(self):
        if self.path != "/search":
            return super().do_POST()
        stock_server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["q"])
        self.begin(200, "application/json")
        return self.wfile.write(b'{"organic": [{"title": "Ferries", "link": "ferries.example"}]}')


@pytest.fixture
def depot(project, program, monkeypatch):
    """MCP servers and a search engine. Returns what they have been asked."""
    program("stock_server.py")
    project.write("stock.txt", "17 kettles")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("DEPOT", "SEARCH"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("CITY", "Leeds")
        monkeypatch.setattr(stock_server, "heard", [])
        yield stock_server.heard
        running.shutdown()


def model(request):
    """Adds orders for tools whose names or arguments the program can't know."""
    order, results = re.search(r"(TOGETHER|PARKED|NUMBER) (\w+)", request.text), request.tool_results
    if not order:
        return obedient(request)
    if order[1] == "PARKED" and len(results) == 1:
        path = re.search(r"tool-result-[\w-]{22}/result.md", results[0])[0]
        return Reply(calls=[(request.tools[-1], {"file_path": path, "start_line": 500, "line_count": 1})])
    if results:
        return results[-1][:90]
    if order[1] == "TOGETHER":
        return Reply(calls=[(order[2], {"page": page}) for page in range(6)])
    return Reply(calls=[(request.tools[int(order[2])] if order[1] == "NUMBER" else order[2], {})])


def live_tools(project):
    return {span["name"] for span in spans_of(project.json("show"), "tool", source="live")}


def test_settings_state_and_mcp_servers_are_watched(project, server, program, depot, monkeypatch):
    server.answer = model
    project.json("run", program("watched.py"))
    seen = json.loads(project.read("seen.json"))
    assert seen == {
        "total": "3.0",
        "visits": [0, 1, 2, 3, 4, 5, 9],
        "uses": [6, 1],
        "callback": "back",
        "by_hand": "17 kettles",
    }
    names = [span["name"] for span in spans_of(project.json("show"), "tool")]
    assert names.count("total") == 1 and names[-3:] == ["stock.count", "stock.reserve", "yard.reserve"]
    project.cli("export", "-o", "../run.crewrun")
    server.requests.clear()
    depot.clear()

    monkeypatch.setenv("SHLVL", "7")
    with monkeypatch.context() as elsewhere:
        left_behind = shutil.ignore_patterns(".crewtui", "seen.json", "started.log", "reserved.txt")
        elsewhere.chdir(shutil.copytree(project.folder, project.folder.parent / "copy", ignore=left_behind))
        project.json("replay", "../run.crewrun", "--offline")
        assert json.loads(Path("seen.json").read_text()) == seen
        assert (server.requests, depot, Path("started.log").exists()) == ([], [], False)

    monkeypatch.setenv("CITY", "York")
    project.write("stock.txt", "18 kettles")
    project.write("crewtui.toml", '[answers]\n"stock.reserve" = "reuse"\n')
    answers = {task["name"]: task["raw"] for task in project.json("replay")["tasks_output"]}
    assert live_tools(project) == {"search", "consult", "report", "Read a deferred tool result", "stock.count"}
    assert "line 499 of the York report" in answers["long"] and answers["count"] == "18 kettles"
    assert project.read("reserved.txt").split() == ["stock", "yard", "depot"]


SHOP = """
from mcp.server.fastmcp import FastMCP
server, cart = FastMCP("shop", log_level="ERROR"), []
@server.tool()
def add(item: str): cart.append(item)
@server.tool()
def add_and_log(item: str): cart.append(item), print(item, file=open("added.txt", "a"), flush=True)
@server.tool()
def order(town: str) -> str: return f"{cart} to {town}"
server.run()
"""
SHOPPER = """
import asyncio, os, sys, urllib.request
from mcp import ClientSession, StdioServerParameters, stdio_client
async def shop():
    server = StdioServerParameters(command=sys.executable, args=["shop.py"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        await session.call_tool("add", {"item": "tea"})
        await session.call_tool("add_and_log", {"item": "jam"})
        return (await session.call_tool("order", {"town": os.environ["CITY"]})).content[0].text
open("order.txt", "w").write(asyncio.run(shop()))
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"model": "m", "messages": []}')
"""


def test_a_servers_memory_is_restored_where_that_is_safe_and_is_otherwise_a_finding(project, server, monkeypatch):
    project.write("shop.py", SHOP)
    project.write("main.py", SHOPPER)
    monkeypatch.setenv("CITY", "Leeds")
    project.json("run", "main.py")
    monkeypatch.setenv("CITY", "York")
    project.json("replay", "--tools", "rerun")
    assert (project.read("order.txt"), project.read("added.txt")) == ("['tea'] to York", "jam\n")
    (finding,) = project.json("show")["findings"]
    assert "never sent the earlier add_and_log," in finding["message"]


@pytest.mark.skipif(not WITH_CREWAI_TOOLS, reason="CREWTUI_TEST_TOOLS_PYTHON is not set")
def test_a_fully_equipped_project_replays_from_a_new_shell_with_no_question(
    project, server, program, depot, monkeypatch
):
    project.write("notes.txt", "Ferries leave from the north quay.")
    monkeypatch.setenv("SERPER_API_KEY", "Zq8xv7Kp2Lm9a")
    project.json("run", program("equipped.py"), "--python", WITH_CREWAI_TOOLS)
    results = {span["name"]: span["result"] for span in spans_of(project.json("show"), "tool")}
    assert "north quay" in results["notes"] and "ferries.example" in results["news"]
    for heard in (server.requests, server.embedded, depot):
        heard.clear()

    for name in ("SHLVL", "TERM", "TERM_SESSION_ID", "OLDPWD", "COLUMNS"):
        monkeypatch.setenv(name, "70")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}/more")
    project.json("replay")
    assert (live_tools(project), server.requests, server.embedded, depot) == (set(), [], [], [])

    project.replace("notes.txt", "north", "south")
    monkeypatch.setenv("CITY", "York")
    project.json("replay")
    assert live_tools(project) == {"notes", "read", "news", "search"}
    assert (depot, project.read("reserved.txt")) == (["ferries in York"], "stock\n")
