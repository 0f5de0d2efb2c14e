"""A Flow's methods as spans: what each returned, what it did to the state, and where a router's choice leads."""

from __future__ import annotations

import enum
import itertools
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, cast

from ...capture import spans
from ...capture.context import setting
from ...capture.overrides import overrides
from ...capture.patching import Original, except_for
from ...wire.flow_facts import Steering, triggers
from ...wire.protocol import Json
from .flow_outline import fields_named_by, outline
from .flow_state import GENERATED_ID, StateWatch, set_fields, shown
from .internal_flows import is_internal_flow
from .scope import as_data, here, within
from .warm import slow_imports

_numbers = itertools.count(1)


class _Kickoff:
    def __init__(self, flow: Any, inputs: Any = None) -> None:
        self.flow, self.watch = flow, StateWatch()
        self._number, self._inputs = next(_numbers), inputs
        self.methods: dict[str, Any] = {}

    def facts_at_start(self, name: str) -> Json:
        facts: Json = {"kickoff": self._number, "found": {}}
        with suppress(Exception):  # a Flow that can't be described must still run
            if not self.methods:
                facts |= {"outline": outline(self.flow), "inputs": shown(self._inputs or {})}
                self.methods = {method["name"]: method for method in facts["outline"]["methods"]}
            facts |= self.state_facts(name, "found")
        return facts

    def state_facts(self, name: str, key: str) -> Json:
        with suppress(Exception):  # another thread may be changing it
            changes = self.watch.changes(self.flow._state)
            return {key: changes, "uses": fields_named_by(self.flow, name, self.watch.fields)}
        return {}

    def route_facts(self, name: str, route: str | None) -> Json:
        if route is None or self.methods.get(name, {}).get("routes") is None:
            return {}
        awaited = {listener: set(triggers(method["condition"])) for listener, method in self.methods.items()}
        return {
            "route": route,
            "listeners": [listener for listener, named in awaited.items() if route in named],
            "known_routes": sorted({trigger for named in awaited.values() for trigger in named}),
        }


_kickoff: ContextVar[_Kickoff | None] = ContextVar("crewtui flow", default=None)


class _Call:
    """One call of a method. An edit that is made once it has returned finishes it again."""

    def __init__(self, running: _Kickoff, name: str, has_event_id: bool) -> None:
        self._running, self._flow, self._name = running, running.flow, name
        self._has_event_id = has_event_id
        self._changed: Json = {}
        self._own: Any = None
        self._result: Any = None
        self._event_id: tuple[Any, ...] = ()
        facts, where = running.facts_at_start(name), running.methods.get(name, {}).get("where")
        self.span = spans.AsyncOpenSpan("flow", name, {}, where=where, facts=facts, libraries=slow_imports())

    def set_state(self, values: Json) -> None:
        self._running.watch.forget(values)
        set_fields(self._flow._state, values)

    def has_returned(self, returned: Any) -> None:
        self._own, self._event_id = (returned[0], returned[1:]) if self._has_event_id else (returned, ())
        self.span.facts |= _result_facts(self._flow, None if self._own is None else str(self._own))

    def finish(self) -> str | None:
        steering = cast(Steering, self.span.request)
        self.set_state(steering.get("state_after", {}))
        self._result = steering.get("route", self._own)
        text = None if self._result is None else str(self._result)
        self.span.facts |= self._running.route_facts(self._name, _route_of(self._result))
        self.span.facts |= {"own_route": _route_of(self._own)} if "route" in steering else {}
        return text

    def note_state(self) -> None:
        self._running.watch.forget(self._changed)
        self.span.facts |= self._running.state_facts(self._name, "changed")
        self._changed = self.span.facts.get("changed", {})

    def returned(self) -> Any:
        """What CrewAI gets. Older versions take a route from the last output, which may be another's after a pause."""
        outputs = self._flow._method_outputs
        for at in reversed(range(len(outputs))):
            if (output := outputs[at]) is self._own:
                outputs[at:] = [*outputs[at + 1 :], self._result]
                break
            if type(output) is dict and output.get("method") == self._name and output.get("output") is self._own:
                output["output"] = self._result
                break
        return (self._result, *self._event_id) if self._event_id else self._result


@except_for(is_internal_flow)
async def kickoff(original: Original, flow: Any, inputs: Any = None, *args: Any, **kwargs: Any) -> Any:
    if overrides.inputs:
        known = overrides.inputs if isinstance(flow.state, dict) else type(flow.state).model_fields
        inputs = {**(inputs or {}), **{key: value for key, value in overrides.inputs.items() if key in known}}
    with setting(_kickoff, _Kickoff(flow, inputs)):
        return await original(flow, inputs, *args, **kwargs)


@except_for(is_internal_flow)
async def run_method(original: Original, flow: Any, name: str, method: Any, *args: Any, **kwargs: Any) -> Any:
    if (running := _kickoff.get()) is None or running.flow is not flow:  # it was resumed, with no kickoff
        _kickoff.set(running := _Kickoff(flow))

    async def work(steering: Json) -> str | None:
        try:
            call.set_state(steering.get("state", {}))
            call.has_returned(await original(flow, name, method, *args, **kwargs))
            return call.finish()
        finally:
            call.note_state()

    async def finish_again(_result: Any) -> str | None:
        text = call.finish()
        call.note_state()
        return text

    # An id that the program chose, such as "7", may turn up in any text, so format 1 left out only generated ones.
    ids = [flow.flow_id] if GENERATED_ID.fullmatch(flow.flow_id) else []
    with within(flow_ids=(*here().flow_ids, *ids)):
        call = _Call(running, str(name), has_event_id="tuple" in str(original.__annotations__.get("return")))
        await call.span.run_async(work, finish_again)
    return call.returned()


def _route_of(result: Any) -> str | None:
    return None if result is None else str(result.value if isinstance(result, enum.Enum) else result)


def _result_facts(flow: Any, text: str | None) -> Json:
    """What the Flow returns if it ends here, where the method's result as text doesn't say it all."""
    output = flow.method_outputs[-1] if flow.method_outputs else None
    if output is None:
        return {}
    has_raw = isinstance(getattr(output, "raw", None), str)  # the output of a crew, a task or an agent
    is_structured = isinstance(output, dict) or hasattr(output, "model_dump")
    structured = as_data(getattr(output, "json_dict", None) if has_raw else output if is_structured else None)
    result = {
        "raw": output.raw if has_raw else str(output),
        "json_dict": structured if isinstance(structured, dict) else None,
    }
    return {} if result == {"raw": text, "json_dict": None} else {"flow_result": result}
