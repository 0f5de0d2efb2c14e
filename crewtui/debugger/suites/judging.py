"""Asking a model whether a result fits some sentences. The judge is a small crew, so its calls are replayed too."""

from __future__ import annotations

import ipaddress
import json
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ...definition.script_names import is_scripted
from ...launch.environments import env_file, environment
from ...runs.errors import DebuggerError
from ...runs.plan import Plan, Target
from ...runs.result import final_result, run_inputs
from ...runs.run import Run, Span
from ...wire.providers import endpoint_of, provider_at, provider_of
from ...wire.secrets.marks import BARE_MARK, with_bare_marks
from ..expectations import Checked
from .cases import Judged

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_VERDICT = re.compile(r"[\W_]*(?:(?:verdict|passed|pass)[\W_]*:[\W_]*)?(pass|yes|true|fail|no|false)(?:ed)?\b", re.I)


def judge_plan(run: Run, sentences: list[Judged], model: str | None, suite_model: str | None) -> Plan:
    """With no `model`, the suite's first one judges, so that all are held to one standard; or else the run's own."""
    calls = [span for span in run.spans if span.kind == "model"]
    if not (chosen := model or suite_model or next((span.name for span in calls), None)):
        raise DebuggerError("the run called no model, so name one to judge it, with --judge.")
    address = _address_in_code(calls[0]) if calls and not model else None
    if address and not _is_local(address):
        # By its name alone, the model's provider would be sent the result. At this address, it would be sent our key.
        raise DebuggerError("the crew gives its model's address in code, so name a model to judge it, with --judge.")
    material = json.dumps({"inputs": run_inputs(run), "result": final_result(run)["raw"]}, ensure_ascii=False)
    inputs = {
        "material": with_bare_marks(material).replace(BARE_MARK, "[hidden]"),  # a mark would be turned back
        "sentences": [each.sentence for each in sentences],
        "llm": {"model": _with_provider(chosen), "api_base": address} if address else {"model": chosen},
    }
    settings = None if is_scripted(chosen) else env_file(run.plan.target)
    folder = settings.parent if settings else Path(run.plan.target.folder)
    return Plan(Target("function", "crewtui.engine.judge:main", str(folder), "builtin"), inputs)


def verdicts(judge: Run, sentences: list[Judged]) -> list[Checked]:
    replies = (task.span.result["raw"] for task in judge.tasks if task.span)
    return [_read(each, _THOUGHTS.sub("", reply).strip()) for each, reply in zip(sentences, replies, strict=True)]


def _read(judged: Judged, reply: str) -> Checked:
    """Only the start of the reply counts, since the rest may quote the text that was judged."""
    if (found := _VERDICT.match(reply.removeprefix("```json"))) is None:
        return Checked(judged.text, False, f"the judge said neither PASS nor FAIL: {reply}", broken=True)
    reason = reply.partition(found[0])[2].lstrip("*.,:;-–— \r\n")
    return Checked(judged.text, found[1].lower() in ("pass", "yes", "true"), reason)


def _address_in_code(call: Span) -> str | None:
    """Where the call went, if the model's name and the project's variables would not lead there."""
    if address := call.request["params"].get("api_base"):
        return str(address)
    # CrewAI's calls have only their host. Local servers all use the path of the API that they copy.
    usual = endpoint_of(call.name, {}, environment(call.run.plan.target), native=True)
    host = call.info.get("host")
    if not (host and usual.address) or host == urlsplit(usual.address).netloc or provider_at(host) == usual.provider:
        return None
    return f"http://{host}{urlsplit(usual.address).path}"


def _with_provider(model: str) -> str:
    """litellm doesn't know the names of a local server's models."""
    return model if "/" in model else f"{provider_of(model)}/{model}"


def _is_local(address: str) -> bool:
    with suppress(ValueError):
        host = urlsplit(address).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False
