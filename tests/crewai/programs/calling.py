"""Each way of calling a model. What the program sees goes to seen.json."""

import asyncio
import json
import os
import urllib.request
from pathlib import Path

import openai
from crewai import LLM, BaseLLM
from crewai.hooks import register_before_llm_call_hook

ROOT, seen = os.environ["OPENAI_BASE_URL"].removesuffix("/v1"), {}
NOTE = {"type": "function", "function": {"name": "note", "description": "Note.", "parameters": {"type": "object"}}}


def asking(text):
    return {"model": "gpt-4o", "messages": [{"role": "user", "content": text}]}


def add_rule(context):
    if context.messages[-1]["content"] == "hooked":
        context.messages.append({"role": "user", "content": Path("rule.txt").read_text()})


def note():
    return openai.OpenAI().chat.completions.create(**asking("in a function")).choices[0].message.content


class Reader(BaseLLM):
    """Sends no request."""

    calls: int = 0

    def call(self, messages, *args, **options):
        self.calls += 1
        self._track_token_usage_internal({"prompt_tokens": 3, "completion_tokens": 4})
        return f"{messages}: {Path('lines.txt').read_text()}"


class Scripted(BaseLLM):
    """Keeps its place in a list, and tells a server that is no model."""

    replies: list = ["first", "second"]

    def call(self, messages, *args, **options):
        urllib.request.urlopen(f"{os.environ['AWS_ENDPOINT_URL']}/tell", b"{}")
        return self.replies.pop(0)


class Relay(BaseLLM):
    def call(self, messages, *args, **options):
        return openai.OpenAI().chat.completions.create(**asking(messages)).choices[0].message.content.upper()


async def side_by_side():
    stream = await openai.AsyncOpenAI().chat.completions.create(**asking("streamed"), stream=True)
    pieces = [chunk.choices[0].delta.content async for chunk in stream if chunk.choices]
    return [pieces, await LLM(model="gpt-4o").acall("awaited")]


register_before_llm_call_hook(add_rule)
llm = LLM(model="gpt-4o", extra_body={"mode": Path("mode.txt").read_text()})
seen["plain"] = llm.call("plain")
seen["totals"] = llm.get_token_usage_summary().total_tokens
llm = LLM(model="gpt-4o")
seen["hooked"] = llm.call("hooked")
seen["retried"] = llm.call("busy once")
seen["function"] = llm.call("CALL note", tools=[NOTE], available_functions={"note": note})
try:
    llm.call("refused")
except openai.BadRequestError as error:
    seen["refused"] = error.status_code
seen["async"] = asyncio.run(side_by_side())
seen["relayed"] = Relay(model="relay").call("relayed")
reader = Reader(model="reader")
seen["read"] = [reader.call("one"), reader.call("two"), reader.get_token_usage_summary().total_tokens]
scripted = Scripted(model="scripted")
seen["scripted"] = [scripted.call("one"), scripted.call(Path("lines.txt").read_text())]
history = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "bedrock"}]
seen["bedrock"] = [LLM(model="bedrock/amazon.nova-pro-v1:0").call(history), history[0]["content"]]
Path("seen.json").write_text(json.dumps(seen))
