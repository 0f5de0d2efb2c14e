"""The request and the result of each kind of span.

A request holds what shapes the result, and replay matches on it. Messages and tools are in OpenAI's chat format.
Python 3.10 has no `NotRequired`, so optional keys are in a base class with `total=False`.
"""

from typing import Any, Literal, TypedDict

CHARACTERS_PER_TOKEN = 4  # for estimates

Where = list[Any] | None  # [file, line]


class FlowRequest(TypedDict):
    """A Flow's method takes nothing that replay could match on."""


class AgentOutline(TypedDict):
    role: str
    goal: str
    backstory: str
    model: str
    tools: list[str]
    manager: bool
    delegates: bool
    where: Where


class _TaskOutlineOptions(TypedDict, total=False):
    structured: bool


class TaskOutline(_TaskOutlineOptions):
    name: str
    description: str
    expected_output: str
    agent: str | None
    is_async: bool
    conditional: bool
    context: list[str] | None  # None means all earlier tasks
    where: Where


class CrewRequest(TypedDict):
    process: str
    inputs: dict[str, Any]
    agents: list[AgentOutline]
    tasks: list[TaskOutline]


class CrewResult(TypedDict):
    raw: str
    json_dict: dict[str, Any] | None


class Passage(TypedDict):
    """Some text, and the task that it came from."""

    task: str
    text: str


class _TaskRequestOptions(TypedDict, total=False):
    assigned: str | None  # the task's own agent, where a manager runs it


class TaskRequest(_TaskRequestOptions):
    description: str
    expected_output: str
    agent: str
    context: list[Passage]


class _TaskResultOptions(TypedDict, total=False):
    json_dict: dict[str, Any] | None
    agent: str
    skipped: bool


class TaskResult(_TaskResultOptions):
    raw: str


class DelegationRequest(TypedDict):
    coworker: str
    task: str
    context: str
    question: bool


class FunctionCall(TypedDict):
    name: str
    arguments: str


class ChatToolCall(TypedDict):
    function: FunctionCall


class _MessageOptions(TypedDict, total=False):
    content: Any
    tool_calls: list[ChatToolCall] | None


class ChatMessage(_MessageOptions):
    role: str


class ModelRequest(TypedDict):
    model: str
    messages: list[ChatMessage]
    tools: list[dict[str, Any]]
    params: dict[str, Any]  # everything else that is sent, apart from credentials


class _UsageOptions(TypedDict, total=False):
    cached_tokens: int  # this and the next are part of `prompt_tokens`
    cache_write_tokens: int


class Usage(_UsageOptions):
    prompt_tokens: int
    completion_tokens: int


class _ModelResultOptions(TypedDict, total=False):
    finish_reason: str | None
    usage: Usage | None
    cost: float | None
    window: int | None  # the model's context window, in tokens
    native: Any  # what the runtime needs to give the reply back exactly; a reply that a person typed has none


class ModelResult(_ModelResultOptions):
    message: ChatMessage


class ToolRequest(TypedDict):
    arguments: Any


class HumanRequest(TypedDict):
    prompt: str
    shown: str  # what the person needs to see in order to answer


class MemoryRequest(TypedDict, total=False):
    """A look-up has `query`. A save has `task` and `text`."""

    query: str
    task: str
    text: str
    options: Any
    sources: str
    embedder: str | None
    saved: str


class FileRequest(TypedDict):
    """A task's `output_file`."""

    path: str
    content: str


class CallbackRequest(TypedDict):
    output: Any


class ConditionRequest(TypedDict):
    task: str
    output: str


class GuardrailRequest(TypedDict):
    output: str


class GuardrailResult(TypedDict):
    passed: bool
    value: str  # the output to keep, or else the feedback


class OutsideRequest(TypedDict):
    """Something that the program asks of the world outside its process."""

    via: Literal["http", "smtp", "process", "sql", "socket", "mcp"]
    action: str  # one line: the method and address, the recipients, the command, or the database
    body: str  # as text; a large or binary one is described, with its hash


class _OutsideResultOptions(TypedDict, total=False):
    native: Any  # what it takes, beside `text`, to give the response back exactly


class OutsideResult(_OutsideResultOptions):
    status: str  # such as "200" or "exit 0"
    text: str


class DiskRequest(TypedDict):
    """A change to a file."""

    how: Literal["append", "write", "delete", "move"]
    path: str  # relative to the project, where it lies inside it
    content: str  # the text appended, or where the file is moved to; empty otherwise


class DiskResult(TypedDict, total=False):
    offset: int  # where an append began, in bytes
    size: int  # how much of an append that is left out the file holds. The rest makes another span
    lines: int  # the file holds only some of its rows. This many lines make one more span, and the rest another


class StateRequest(TypedDict):
    """A load or a save of state that a framework keeps between runs."""

    how: Literal["load", "save"]
    data: Any  # what is looked up, or what is saved


Request = (
    FlowRequest
    | CrewRequest
    | TaskRequest
    | DelegationRequest
    | ModelRequest
    | ToolRequest
    | HumanRequest
    | MemoryRequest
    | FileRequest
    | CallbackRequest
    | ConditionRequest
    | GuardrailRequest
    | OutsideRequest
    | DiskRequest
    | StateRequest
)
