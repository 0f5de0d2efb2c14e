"""The messages on the channel: one JSON object per line, told apart by `type`.

To the child:

    warm     {models: [name], libraries: [name]}  import the runtime's libraries now, and no user code
    start    {target: {kind, path}, argv, inputs, model, watched, unattended, memory: {path, as_of}}
    verdict  {id, action, request?, result?, error?}

To the debugger:

    enter    {id, parent, kind, name, request, info}      waits for a verdict: go, use or raise
    exit     {id, result, error} or {id, same: true}      waits for a verdict: accept, or go, use or raise again
    chunk    {id, text}                                   streamed text
    note     {id, text}                                   a retry, a wait: something a person would want to know
    secret   {value}                                      never store or show this
    terminal {id}                                         waits for `use` with the path of a tty, or null
    resume   {}                                           gives the terminal back
    done     {error}                                      the program has ended

In an `unattended` run every exit is accepted unasked. The next span still waits, and so waits for that exit's commit.

A span's `request` is what shapes its result, and is hashed for replay; `info` is everything else.

    kind        request                                             result
    flow        {}                                                  text or null
    crew        {process, inputs, agents: [A], tasks: [T]}          {raw, json_dict}
    task        {description, expected_output, agent, assigned,     {raw, json_dict, agent, skipped}
                 context: [{task, text}]}
    delegation  {coworker, task, context, question}                 text
    model       {model, messages, tools, params}                    {message, finish_reason, usage, cost, window}
    tool        {arguments}                                         text
    human       {prompt, shown}                                     text
    memory      {query} or {task, text}                             [{task, text}] or null
    file        {path, content}                                     null
    callback    {output}                                            null
    condition   {task, output}                                      true or false
    guardrail   {output}                                            {passed, value}

    A = {role, goal, backstory, model, tools: [name], manager, delegates, where}
    T = {name, description, expected_output, agent, is_async, conditional, structured, context: [name], where}

Roles are on one line, with single spaces.
A task's `context` is null for all earlier tasks. `where` is [file, line] or null.
Messages, tools and `message` are in OpenAI's chat format. The keys of `info`:

    agent        the role at work; inherited from the parent span when absent
    where        the definition of a tool, a callback or a check
    sources      crew: the project's files that the run has read
    libraries    crew: slow imports that the run has made, for the next `warm`
    offered      delegation: the roles that could have been chosen
    effect       tool: pure, reads, writes or null
    fingerprint  tool, callback: a hash of its code
    cached       tool: `go` will answer from the crew's cache
    retry        tool: the framework is repeating a call that failed; the model asked only once
    unrecordable tool: the program needs a value that its recorded text only describes
    path         file: where it is on this machine
    forced       model: tools were withdrawn to force an answer
    volatile     strings in the request, such as today's date, that the hash should leave out
"""

from __future__ import annotations

import json
import re
import traceback
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CONTAINERS = frozenset({"flow", "crew", "task", "delegation"})
EFFECTS = frozenset({"model", "tool", "human", "memory", "file", "callback"})
CHECKS = frozenset({"condition", "guardrail"})
KINDS = CONTAINERS | EFFECTS | CHECKS

MAX_MESSAGE_BYTES = 64 * 1024 * 1024


class Refusal(Exception):
    """The crew can't run as it is written. The message is the whole story, so no traceback is shown."""

    def __init__(self, message: str, missing_inputs: list[str] | None = None) -> None:
        super().__init__(message)
        self.missing_inputs = missing_inputs or []


def encode(message: Json) -> bytes:
    # ASCII escapes carry lone surrogates, which UTF-8 can't.
    return json.dumps(message, default=str, separators=(",", ":")).encode() + b"\n"


def is_project_file(filename: str) -> bool:
    """Whether this is the user's own code: under the working directory, and not an installed package."""
    path = Path(filename).absolute()
    return (
        not filename.startswith("<")
        and path.is_relative_to(Path.cwd())
        and not {"site-packages", "dist-packages"}.intersection(path.parts)
        and not path.is_relative_to(Path(__file__).parents[1])
    )


def project_path(filename: str) -> str:
    """A file's name relative to the project where possible, so that recordings travel."""
    path = Path(filename).absolute()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def plain_name(name: str) -> str:
    """A tool's name without what its spellings differ in: a model is told it in the characters that providers allow."""
    return re.sub(r"[\W_]", "", name.lower())


def describe_error(error: BaseException) -> Json:
    """An exception as data, with the user's own frames only."""
    recorded: Json | None = getattr(error, "crewtui_error", None)
    if recorded:
        return recorded
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_project_file(frame.filename)]
    described: Json = {
        "type": type(error).__name__,
        "module": type(error).__module__,
        "message": str(error),
        "frames": [[project_path(frame.filename), frame.lineno, frame.name, frame.line] for frame in frames],
    }
    if isinstance(error, Refusal):
        described |= {"refused": True, "missing_inputs": error.missing_inputs, "frames": []}
    return described


def causes_of(error: BaseException) -> list[BaseException]:
    """The error, and then each one that lies behind it."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain


def rebuild_error(described: Json) -> Exception:
    """An exception with a recorded one's name, module and text, which is what retry logic looks at."""
    lookalike = type(described["type"], (Exception,), {"__module__": described["module"], "crewtui_error": described})
    error: Exception = lookalike(described["message"])
    return error
