"""Prompts and replies that ran into a model's limits."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...runs.run import Span
from ...runs.span_text import message_text, messages_kept
from ...wire.protocol import Json
from .check import Check, Sign

NEAR_LIMIT = 0.8

_SHORTEN = "Give the task a shorter `context` list, or trim what its tools return."
_OVERFLOW = re.compile(r"context.?(window|length|size)|prompt is too long", re.IGNORECASE)
_LOCAL_SERVER = re.compile(r"ollama|lm_?studio|llama_?(cpp|file)")
_SMALLEST_WINDOW = 500
# Each match is at least one token, whatever the tokenizer: two characters of Chinese, Japanese or Korean, or a word.
_TOKEN = r"[\u2e80-\ud7ff]{1,2}|\w{1,16}"  # slow to compile, and seldom needed
_MARGIN = 1.1


class ModelLimits(Check):
    kinds = ("model",)

    def __init__(self) -> None:
        self._told: set[tuple[str, int | None]] = set()  # a prompt only grows, so once for each task is enough
        self._counted: dict[str | None, tuple[list[Json], int]] = {}  # by agent, a prompt and its tokens

    def exited(self, span: Span) -> Iterator[Sign]:
        if span.error:
            if _OVERFLOW.search(f"{span.error['type']} {span.error['message']}"):
                yield Sign("context-near-limit", span, f"the prompt was too long for {span.name}.", _SHORTEN)
            return
        for check in (_near_limit, self._prompt_cut):
            if (check.__name__, span.parent_id) not in self._told and (sign := check(span)):
                self._told.add((check.__name__, span.parent_id))
                yield sign
        if span.result.get("finish_reason") in ("length", "max_tokens"):
            message = f"the reply of {span.agent or span.name} was cut off at its token limit."
            yield Sign("truncated-reply", span, message, "Raise max_tokens, or ask for a shorter answer.")

    def _prompt_cut(self, call: Span) -> Sign | None:
        """Some servers silently drop the start of a long prompt. It shows only in their count of tokens."""
        read = call.prompt_tokens or 0
        if read < _SMALLEST_WINDOW or not (_is_size_of_a_window(read) or _LOCAL_SERVER.search(call.name)):
            return None
        if (sent := self._fewest_tokens(call)) < _MARGIN * read:
            return None
        message = (
            f"the server of {call.name} read {read:,} tokens of a prompt that has over {sent:,}, and dropped the rest."
        )
        advice = (
            "Raise the server's context length (num_ctx or OLLAMA_CONTEXT_LENGTH on Ollama), or shorten the prompt."
        )
        return Sign("prompt-cut", call, message, advice)

    def _fewest_tokens(self, call: Span) -> int:
        """In a loop, only the new messages are counted."""
        messages, (earlier, tokens) = call.request["messages"], self._counted.get(call.agent, ([], 0))
        kept = messages_kept(earlier, messages)
        tokens = (tokens if kept else 0) + sum(len(re.findall(_TOKEN, message_text(new))) for new in messages[kept:])
        self._counted[call.agent] = messages, tokens
        return tokens


def _near_limit(call: Span) -> Sign | None:
    window = call.result.get("window")
    if not window or (call.prompt_tokens or 0) < NEAR_LIMIT * window:
        return None
    message = f"the prompt takes {call.prompt_tokens:,} of the {window:,} tokens that {call.name} can read."
    return Sign("context-near-limit", call, message, _SHORTEN)


def _is_size_of_a_window(tokens: int) -> bool:
    """Within a few tokens of a multiple of 512."""
    return min(tokens % 512, -tokens % 512) <= 6
