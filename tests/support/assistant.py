"""`crewtui mcp` in a process of its own, driven by the official client of either major version."""

import json
import os
import sys
from contextlib import asynccontextmanager

import mcp
from mcp import StdioServerParameters, types
from mcp.client.stdio import stdio_client


def as_json(model):
    return model.model_dump(by_alias=True, exclude_none=True, mode="json")


class Assistant:
    """`read` counts the bytes of all that the server has told it."""

    def __init__(self, client, instructions):
        self.client, self.progress = client, []
        self.read = len(instructions.encode())

    async def tools(self):
        listed = [as_json(tool) for tool in (await self.client.list_tools()).tools]
        self.read += len(json.dumps(listed))
        return {tool["name"]: tool for tool in listed}

    async def __call__(self, tool, refused=False, **arguments):
        async def note(count, total, message):
            self.progress.append(message)

        result = as_json(await self.client.call_tool(tool, arguments, progress_callback=note))
        self.read += len(json.dumps(result))
        [content] = result["content"]
        assert result.get("isError", False) == refused, content["text"]
        return content["text"]

    async def cancel(self, running):
        """Give up the latest call. Version 1 of the client leaves it to its user to tell the server."""
        running.cancel()
        if not hasattr(mcp, "Client"):
            told = {"method": "notifications/cancelled", "params": {"requestId": self.client._request_id - 1}}
            await self.client.send_notification(types.ClientNotification.model_validate(told))


class Person:
    """Gives these answers in turn. None declines."""

    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def __call__(self, context, question):
        self.asked.append(question.message)
        answer = self.answers.pop(0)
        return types.ElicitResult(action="decline" if answer is None else "accept", content={"answer": answer or ""})


@asynccontextmanager
async def assistant(*options, person=None):
    server = StdioServerParameters(command=sys.executable, args=["-m", "crewtui", "mcp", *options], env={**os.environ})
    transport = stdio_client(server, sys.__stderr__)
    if hasattr(mcp, "Client"):  # version 2, which speaks the protocol of 2026
        async with mcp.Client(transport, elicitation_callback=person) as client:
            yield Assistant(client, client.instructions)
    else:
        async with transport as streams, mcp.ClientSession(*streams, elicitation_callback=person) as client:
            yield Assistant(client, (await client.initialize()).instructions)
