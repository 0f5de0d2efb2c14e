"""An MCP server that starts quickly. As a script it talks on stdio, and `Handler` serves it over HTTP and SSE."""

import json
import queue
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

NO_ARGUMENTS = {"type": "object", "properties": {}}
TOOLS = [
    {"name": "count", "description": "Count.", "inputSchema": NO_ARGUMENTS, "annotations": {"readOnlyHint": True}},
    {"name": "reserve", "description": "Reserve one.", "inputSchema": NO_ARGUMENTS},
]
heard = []


def answer(message, name):
    method, given = message["method"], message.get("params", {})
    heard.append(method)
    if method == "initialize":
        server = {"name": name, "version": "1"}
        result = {"protocolVersion": given["protocolVersion"], "capabilities": {}, "serverInfo": server}
    elif method == "tools/call":
        if given["name"] == "reserve":
            with Path("reserved.txt").open("a") as file:
                print(name, file=file)
        result = {"content": [{"type": "text", "text": Path("stock.txt").read_text()}]}
    else:
        result = {"tools": TOOLS}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}) if "id" in message else ""


class Handler(BaseHTTPRequestHandler):
    events = None

    def do_GET(self):
        if self.path != "/sse":
            return self.send_error(405)
        events = Handler.events = queue.Queue()
        self.begin(200, "text/event-stream")
        self.wfile.write(b"event: endpoint\ndata: /messages\n\n")
        while True:
            self.wfile.write(f"event: message\ndata: {events.get()}\n\n".encode())

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = answer(message, "depot" if self.path == "/mcp" else "yard")
        if text and self.path != "/mcp":
            Handler.events.put(text)
            text = ""
        self.begin(200 if text else 202, "application/json")
        self.wfile.write(text.encode())

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, *args):
        """`heard` is the log."""


if __name__ == "__main__":
    Path("started.log").touch()
    for line in sys.stdin:
        if reply := answer(json.loads(line), "stock"):
            print(reply, flush=True)
