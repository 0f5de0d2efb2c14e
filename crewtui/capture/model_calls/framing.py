"""The ways in which a response's body carries its events: plain JSON, server-sent events, JSON lines, or AWS frames."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import struct
import zlib
from typing import Any, NamedTuple

AWS_FRAMES = "application/vnd.amazon.eventstream"
AWS_EXCEPTION = "exception:"  # starts the name of a frame that reports a failure
_BLANK_LINE = re.compile(r"\r?\n\r?\n")
_FIELD = re.compile(r"^(event|data): ?([^\r\n]*)", re.MULTILINE)
_AWS_STRING = 7  # the type of every header that Bedrock sends

Event = tuple[str, Any]  # its name, which may be empty, and its data: parsed JSON, or else text


class Body(NamedTuple):
    framing: str  # json, array, sse, lines, aws, text or base64
    events: list[Event]


def decode(content_type: str, data: bytes) -> Body:
    if content_type.startswith(AWS_FRAMES):
        with contextlib.suppress(ValueError, LookupError, struct.error):
            return Body("aws", _aws_events(data)[0])
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return Body("base64", [("", base64.b64encode(data).decode())])
    with contextlib.suppress(ValueError):
        value = json.loads(text)
        return Body("array", [("", each) for each in value]) if isinstance(value, list) else Body("json", [("", value)])
    if events := _sse_events(text):
        return Body("sse", events)
    with contextlib.suppress(ValueError):
        return Body("lines", [("", json.loads(line)) for line in text.split("\n") if line.strip()])
    return Body("text", [("", text)])


def encode(body: Body) -> bytes:
    values = [data for _, data in body.events]
    if body.framing == "aws":
        return b"".join(_aws_frame(*event) for event in body.events)
    if body.framing == "base64":
        return base64.b64decode(values[0])
    if body.framing == "sse":
        text = "".join(_sse_block(*event) for event in body.events)
    elif body.framing == "array":
        text = json.dumps(values)
    else:
        text = values[0] if body.framing == "text" else "".join(f"{json.dumps(value)}\n" for value in values)
    return text.encode(errors="replace")


def complete_events(content_type: str, data: bytes) -> tuple[list[Any], bytes]:
    """For a stream that is still arriving: the data of the events that are whole, and the bytes that are left."""
    if content_type.startswith(AWS_FRAMES):
        with contextlib.suppress(ValueError, LookupError, struct.error):
            events, rest = _aws_events(data)
            return [value for _, value in events], rest
    *lines, rest = data.split(b"\n")
    return [_parsed(line.removeprefix(b"data:").decode(errors="replace")) for line in lines], rest


def _parsed(text: str) -> Any:
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if isinstance(value, dict) else text


def _sse_events(text: str) -> list[Event]:
    events = []
    for block in _BLANK_LINE.split(text):
        fields = _FIELD.findall(block)
        if lines := [value for field, value in fields if field == "data"]:
            events.append((dict(fields).get("event", ""), _parsed("\n".join(lines))))
    return events


def _sse_block(name: str, data: Any) -> str:
    lines = data.split("\n") if isinstance(data, str) else [json.dumps(data)]
    return "".join([f"event: {name}\n" if name else "", *(f"data: {line}\n" for line in lines), "\n"])


def _aws_events(data: bytes) -> tuple[list[Event], bytes]:
    """A frame is: its length, its headers' length, a checksum, the headers, the payload and another checksum."""
    events, start = [], 0
    while len(data) - start >= 16:
        length, headers_length = struct.unpack_from(">II", data, start)
        if length < 16 or start + length > len(data):
            break
        payload_start = start + 12 + headers_length
        headers = _aws_headers(data[start + 12 : payload_start])
        name = headers.get(":event-type") or AWS_EXCEPTION + headers[":exception-type"]
        value = json.loads(data[payload_start : start + length - 4])
        events.append((name, json.loads(base64.b64decode(value["bytes"])) if name == "chunk" else value))
        start += length
    return events, data[start:]


def _aws_headers(data: bytes) -> dict[str, str]:
    headers = {}
    while data:
        name_end = 1 + data[0]
        _, length = struct.unpack_from(">BH", data, name_end)
        headers[data[1:name_end].decode()] = data[name_end + 3 : name_end + 3 + length].decode()
        data = data[name_end + 3 + length :]
    return headers


def _aws_frame(name: str, value: Any) -> bytes:
    if name == "chunk":
        value = {"bytes": base64.b64encode(json.dumps(value).encode()).decode()}
    kind = "exception" if name.startswith(AWS_EXCEPTION) else "event"
    fields = {
        f":{kind}-type": name.removeprefix(AWS_EXCEPTION),
        ":content-type": "application/json",
        ":message-type": kind,
    }
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", _AWS_STRING, len(text)) + text.encode()
        for key, text in fields.items()
    )
    payload = json.dumps(value).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
