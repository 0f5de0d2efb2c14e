"""The tools that run the program, pause it and edit it. A method's docstring is what the assistant is told about it."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, TypeAdapter, ValidationError

from ..analysis.run_lines import find_span
from ..debugger import edit_forms
from ..debugger.breakpoints import Breakpoint
from ..debugger.field_edits import AGENT_FIELDS, TASK_FIELDS
from ..debugger.session import Changes, Pace, Session
from ..runs.edits import pending_result
from ..runs.errors import DebuggerError
from ..runs.plan import Engine, Policy
from ..runs.run import Span
from ..runs.span_text import result_text
from . import answers
from .arguments import Dollars, Text, Tokens, Writes
from .driver import Driver

Part = Literal[
    "result",
    "request",
    "coworker",
    "model",
    "state",
    "route",
    "role",
    "goal",
    "backstory",
    "description",
    "expected_output",
]


class RunningTools:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    async def run(
        self,
        target: str = "",
        inputs: dict[str, Any] | None = None,
        model: str = "",
        skip: list[Text] | None = None,
        set: dict[str, Text] | None = None,
        engine: Engine | None = None,
        python: str = "",
        args: list[Text] | None = None,
        max_cost: Dollars = None,
        max_tokens: Tokens = None,
    ) -> str:
        """Run the program afresh and record it.

        Every call is paid for and every write is made, so prefer replay once there is a run. `target`: a crew file,
        folder, script or module:function.
        """
        async with self._driver.turn():
            found = self._driver.workspace.find_target(target or None, engine, python or None, args or ())
            session = self._driver.session_for(found, Policy(max_cost=max_cost, max_tokens=max_tokens))
            session.start(Changes(inputs or {}, model or None, skip or (), set or {}), Pace())
            return await self._driver.settle()

    async def replay(
        self,
        run: Text = "last",
        start_from: Annotated[Text, Field(validation_alias=AliasChoices("from", "start_from"))] = "",
        set: dict[str, Text] | None = None,
        skip: list[Text] | None = None,
        drop_edit: list[Text] | None = None,
        inputs: dict[str, Any] | None = None,
        model: str = "",
        target: str = "",
        offline: bool = False,
        clock: Literal["recorded", "now"] = "recorded",
        tools: Writes = None,
        max_cost: Dollars = None,
        max_tokens: Tokens = None,
    ) -> str:
        """Run today's source again, paying only for what changed; also resumes a run.

        `from`: try afresh from that task. `set`: outputs to supply, by task.
        """
        async with self._driver.turn():
            moved = self._driver.workspace.find_target(target) if target else None
            base = self._driver.find_run(run)
            policy = Policy(offline, tools, max_cost, max_tokens, real_clock=clock == "now")
            self._driver.session_for(base.plan.target, policy).start_replay(
                base,
                Changes(inputs or {}, model or None, skip or (), set or {}),
                Pace(),
                target=moved,
                start_from=start_from or None,
                drop_edits=drop_edit or (),
            )
            return await self._driver.settle()

    async def breakpoint(self, add: str = "", remove: str = "") -> str:
        """Add, remove or list the places where a run pauses.

        Each is KIND[:NAME] [after] [if EXPR], as in `task:write`, `error` or `tool:search* after if "502" in result`.
        """
        breakpoints = self._driver.breakpoints
        if remove:
            wanted = str(Breakpoint.parse(remove))
            if (found := next((each for each in breakpoints if str(each) == wanted), None)) is None:
                raise DebuggerError(f"there is no breakpoint {wanted}.")
            breakpoints.remove(found)
        if add:
            breakpoints.add(add)
        return f"Breakpoints: {'; '.join(map(str, breakpoints)) or 'none'}"

    async def step(
        self, how: Literal["next", "into", "out", "continue", "stop"] = "next", answer: Text | None = None
    ) -> str:
        """Move a paused run: over the span, into it, out of it, or on to a breakpoint or the end.

        Or `answer` its question.
        """
        async with self._driver.turn():
            session = self._driver.paused_session()
            if answer is not None:
                answers.check_answer(session.question, answer, self._driver.allowance)
                session.answer(answer)
            else:
                moves = {"next": session.next, "into": session.step_into, "out": session.step_out}
                (moves | {"continue": session.resume, "stop": self._driver.stop})[how]()
            return await self._driver.settle()

    async def edit(self, span: int, part: Part, text: Text, old: Text = "", run: Text = "last") -> str:
        """Set a part of a span to `text`, or with `old` replace just that piece of it.

        An edit in the past starts a replay that pauses there; go on with step. A Flow's state takes a JSON object of
        fields. The parts from role onwards are rewritten in the source file, and the run is replayed.
        """
        async with self._driver.turn():
            edited = find_span(self._driver.find_run(run), span)
            if part in (*AGENT_FIELDS, *TASK_FIELDS):
                place = _edit_source(self._driver.session_on(edited, None), edited, part, text, old)
                return f"Wrote it at {place}.\n{await self._driver.settle()}"
            session = self._driver.session_on(edited, "request" if part in ("coworker", "model") else part)
            if part == "coworker":
                session.redirect(text, edited)
            elif part == "model":
                session.send_to_model(text, edited)
            elif part == "state":
                session.edit_state(_fields(text), edited)
            elif part == "route":
                session.choose_route(text or None, edited)
            else:
                _edit_text(session, edited, part, text, old)
            return await self._driver.settle()


def _edit_source(session: Session, span: Span, key: str, text: str, old: str) -> str:
    """Returns the file and line."""
    if (field := next((each for each in session.field_edits.fields(span.run, span) if each.key == key), None)) is None:
        raise DebuggerError(f"{span.label} has no {key}.")
    if (text := _replaced(field.text, old, text)).strip() == field.text.strip():
        raise DebuggerError(f"{field} already has that text.")
    session.edit_field(field, text)
    return field.place


def _edit_text(session: Session, span: Span, part: str, text: str, old: str) -> None:
    if part == "request":
        form = edit_forms.request_form(span)
    elif span.kind == "task" and span.task:
        form = edit_forms.output_form(span.task, "" if span.failed else result_text(span))
    else:
        form = edit_forms.result_form(span, pending.value if (pending := pending_result(span)) else span.result)
    if form is None:
        raise DebuggerError(f"a {span.kind}'s {part} can't be edited.")
    value = form.read(_replaced(form.text, old, text))
    if part == "request":
        session.edit_request(span, **value)
    else:
        session.edit_result(value, span)


def _fields(text: str) -> dict[str, Any]:
    try:
        return TypeAdapter(dict[str, Any]).validate_json(text)
    except ValidationError:
        raise DebuggerError('`text` must be a JSON object, such as {"count": 2}.') from None


def _replaced(current: str, old: str, new: str) -> str:
    if old and (times := current.count(old)) != 1:
        raise DebuggerError(f"`old` must be in that text once, and is there {times} times.")
    return current.replace(old, new) if old else new
