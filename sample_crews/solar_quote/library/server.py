"""The installer's reference library, as an MCP server on stdio. It needs nothing but Python."""

import json
import sys

from pages import PAGES


def search(query):
    """Find pages of the library. Returns each page's name and title."""
    words = query.lower().split()
    found = [(name, write()) for name, write in PAGES.items()]
    return "\n".join(f"{name}: {text.splitlines()[0][2:]}" for name, text in found if any(map(text.count, words)))


def read_page(page):
    """Read one page of the library in full."""
    return PAGES[page]() if page in PAGES else f"There is no page {page}. Use search to find one."


TOOLS = {"search": (search, "query"), "read_page": (read_page, "page")}


def described(name):
    function, argument = TOOLS[name]
    schema = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return {"name": name, "description": function.__doc__, "inputSchema": schema, "annotations": {"readOnlyHint": True}}


def answer(method, given):
    if method == "initialize":
        server = {"name": "library", "version": "1"}
        return {"protocolVersion": given["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": TOOLS[given["name"]][0](**given["arguments"])}]}
    return {"tools": [described(name) for name in TOOLS]} if method == "tools/list" else {}


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        result = answer(message["method"], message.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
