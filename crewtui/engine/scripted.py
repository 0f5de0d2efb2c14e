"""A model that answers by rules, for samples and tests."""

from __future__ import annotations

import hashlib
import json
import re
import time
from pathlib import Path

from ..capture import spans
from ..definition.script import load_script
from ..wire.payloads import CHARACTERS_PER_TOKEN
from ..wire.protocol import Json


class ScriptError(Exception):
    pass


class ScriptedModel:
    def __init__(self, path: Path) -> None:
        self._name = path.name
        self._rules = load_script(path)
        rules = json.dumps([rule.model_dump() for rule in self._rules])
        self.digest = hashlib.blake2b(rules.encode(), digest_size=8).hexdigest()

    def reply(self, request: Json, role: str, span: spans.OpenSpan) -> Json:
        asked = "\n".join(map(_text_of, request["messages"]))
        rule = next((rule for rule in self._rules if rule.fits(role, asked, bool(request["tools"]))), None)
        if rule is None or rule.error:
            raise ScriptError(rule.error if rule else f"no rule in {self._name} fits this request from {role}")
        message: Json = {"role": "assistant", "content": rule.text}
        for index, call in enumerate(rule.tool_calls):
            function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            call_id = f"call_{len(request['messages'])}_{index}"
            message.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
        if spans.watched():
            words = re.findall(r"\s*\S+", rule.text or "") or [""]
            for word in words:
                time.sleep(rule.seconds / len(words))
                span.stream(word)
        usage = {
            "prompt_tokens": len(asked) // CHARACTERS_PER_TOKEN,
            "completion_tokens": len(_text_of(message)) // CHARACTERS_PER_TOKEN,
        }
        finish_reason = "tool_calls" if rule.tool_calls else "stop"
        return {"message": message, "finish_reason": finish_reason, "usage": usage, "cost": 0.0, "window": None}


def _text_of(message: Json) -> str:
    calls = [f"{call['function']['name']} {call['function']['arguments']}" for call in message.get("tool_calls") or []]
    return "\n".join([str(message.get("content") or ""), *calls])
