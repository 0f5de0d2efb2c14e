"""A profile as sentences and rows, which the command and the screen both draw."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...runs.run import Span
from ...runs.span_text import result_text
from .. import words
from ..styled import Line
from ..tool_names import main_argument
from ..totals import Totals
from .conversations import OUTPUT, Charge, Sent, Source
from .measures import Part, Profile, Share

_MOST_ROWS = 10
_MOST_RESENT = 5
_EXPLAINED = 0.15  # a task with this share of the run is split into its parts
_LEAST_PART = 0.04  # of its task
_WIDE = 100  # columns, from which tokens are split into input, cached and output


@dataclass(frozen=True)
class Row:
    name: str
    remark: str = ""
    # Its count, tokens, input, cached and output tokens, time and cost.
    cells: tuple[str, str, str, str, str, str, str] = ("",) * 7
    share: float | None = None
    depth: int = 1  # 0 for a heading, 2 for a part of the task above
    span: Span | None = None
    in_prompt: bool = False  # what it is about is in the span's request, not in its result


def summary_lines(profile: Profile, since_launch: Totals | None = None) -> Iterator[Line]:
    total, whole = profile.total, profile.total.charge
    if headline := _headline(profile):
        yield [(headline, "bold")]
    reused = f" ({words.money(whole.saved)} of it reused, and not paid again)" if whole.saved else ""
    cached = f" ({_number(total.cached_tokens)} cached)" if total.cached_tokens else ""
    yield [
        ("Cost  ", "dim"),
        f"{words.money(cost_of(whole))}{reused} · {words.count(total.calls, 'model call')} · "
        f"{_number(total.input_tokens)} tokens in{cached}, {_number(total.output_tokens)} out",
    ]
    times = {"in models": profile.model_seconds, "in tools": profile.tool_seconds}
    listed = [f"{words.duration(seconds)} {where}" for where, seconds in times.items() if seconds]
    listed.append(f"{words.duration(profile.unaccounted_seconds)} in no call")
    yield [("Time  ", "dim"), " · ".join([words.duration(total.seconds), *listed])]
    spent = [] if since_launch is None else [f"{_spent(since_launch)} since launch"]
    if profile.tree_runs > 1:
        spent.append(f"{_spent(profile.tree_spent)} by this tree's {profile.tree_runs:,} runs and tries")
    if spent:
        yield [("Spent ", "dim"), " · ".join(spent)]


def table(profile: Profile) -> list[Row]:
    sections = [
        _tasks(profile),
        _section("By agent", profile.by_agent, profile),
        _tools(profile),
        _resent(profile),
        _duplicates(profile),
        _gaps(profile),
    ]
    return [row for rows in map(list, sections) if rows[1:] for row in rows]


def columns(row: Row, width: int) -> tuple[str, str]:
    """The row's figures and its bar, which are as long in every row."""
    count, tokens, sent, cached, written, time, cost = row.cells
    middle = f"{sent:>8}{cached:>8}{written:>8}" if width >= _WIDE else f"{tokens:>8}"
    room = 14 if width >= _WIDE else 5
    halves = round((row.share or 0) * room * 2)
    share = "" if row.share is None else f"{row.share:.0%}"
    bar = ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(room)[:room]
    return f"{count:>6}{middle}{time:>{max(len(time) + 1, 8)}}{cost:>9}{share:>5} ", bar


def cost_of(charge: Charge) -> float | None:
    return None if charge.unpriced else max(round(charge.cost, 10), 0.0)


def text_name(text: Sent) -> tuple[str, Span]:
    """What to call a text that was sent again, and the span that it came from, or else a call that sent it."""
    earlier = (span for span in reversed(text.call.run.children[text.call.parent_id]) if span.id < text.call.id)
    calls = (span for span in earlier if span.kind == "tool" and span.name == text.source.tool)
    if tool := next((span for span in calls if text.opening.strip() in result_text(span)), None):
        return f"{tool.name} {main_argument(tool)}".strip(), tool
    return text.source.label, text.call


def _headline(profile: Profile) -> str:
    if not (profile.by_task and (task := profile.by_task[0]).charge.tokens):
        return ""
    source, part = _parts(profile, task)[0]
    share, within = profile.share_of(task.charge), profile.share_of(part.charge) / (profile.share_of(task.charge) or 1)
    what = "the model's output" if source == OUTPUT else source.label
    whole = "cost" if profile.is_priced else "tokens"
    sentence = f"{task.name} was {share:.0%} of the {whole}. Of that, {within:.0%} was {what}"
    if not (sends := _sends(source, part)):
        return f"{sentence}."
    return f"{sentence}: {sends}, at about {_number(part.charge.tokens / part.charge.sends)} tokens a time."


def _parts(profile: Profile, task: Share) -> list[tuple[Source, Part]]:
    return sorted(task.parts.items(), key=lambda each: -profile.share_of(each[1].charge))


def _sends(source: Source, part: Part) -> str:
    if source == OUTPUT or part.charge.sends <= part.texts or not (source.tool or part.texts == 1):
        return ""
    return f"{f'{part.texts:,} texts ' if part.texts > 1 else ''}sent {part.charge.sends:,} times"


def _tasks(profile: Profile) -> Iterator[Row]:
    rows = _section("By task", profile.by_task, profile)
    yield next(rows)
    for index, row in enumerate(rows):
        yield row
        if index < _MOST_ROWS and row.share and (row.share >= _EXPLAINED or not index):
            for source, part in _parts(profile, profile.by_task[index])[:4]:
                if (share := profile.share_of(part.charge)) >= _LEAST_PART * row.share:
                    cells = _cells(part.charge, is_output=source == OUTPUT)
                    yield Row(source.label, _sends(source, part), cells, share, 2, part.span, source != OUTPUT)


def _section(title: str, shares: list[Share], profile: Profile) -> Iterator[Row]:
    yield Row(title, cells=("calls", "tokens", "input", "cached", "output", "time", "cost"), depth=0)
    for share in shares[:_MOST_ROWS]:
        tokens = (share.charge.tokens, share.input_tokens, share.cached_tokens, share.output_tokens)
        total, sent, cached, written = (_number(count) if count else "" for count in tokens)
        cells = f"{share.calls:,}", total, sent, cached, written, words.duration(share.seconds), _money(share.charge)
        yield Row(share.name, "", cells, profile.share_of(share.charge), span=share.span)
    yield from _the_rest(shares, profile)


def _tools(profile: Profile) -> Iterator[Row]:
    yield Row("By tool", "its results, each time sent", ("calls", "tokens", "input", "", "", "time", "cost"), depth=0)
    for tool in profile.by_tool[:_MOST_ROWS]:
        cells = _cells(tool.charge, f"{tool.calls:,}", words.duration(tool.seconds))
        yield Row(tool.name, "", cells, profile.share_of(tool.charge), span=tool.span)
    yield from _the_rest(profile.by_tool, profile)


def _the_rest(shares: list[Share], profile: Profile) -> Iterator[Row]:
    if rest := shares[_MOST_ROWS:]:
        charge = Charge()
        for share in rest:
            charge.add(share.charge)
        _, tokens, *_, cost = _cells(charge)
        cells = f"{sum(share.calls for share in rest):,}", tokens, "", "", "", "", cost
        yield Row(f"{len(rest):,} more", "", cells, profile.share_of(charge))


def _resent(profile: Profile) -> Iterator[Row]:
    remark = f"{profile.share_of(profile.resent_total):.0%} of the {'cost' if profile.is_priced else 'tokens'}"
    yield Row("Sent again", remark, ("again", "tokens", "input", "", "", "", "cost"), depth=0)
    for text, again in profile.resent[:_MOST_RESENT]:
        name, span = text_name(text)
        yield Row(name, "", _cells(again, f"{again.sends:,}×"), profile.share_of(again), 1, span, span is text.call)


def _duplicates(profile: Profile) -> Iterator[Row]:
    yield Row("Duplicate tool calls", cells=("again", "", "", "", "", "time", ""), depth=0)
    for first, *later in profile.duplicates[:_MOST_RESENT]:
        time = words.duration(sum(span.seconds or 0.0 for span in later))
        cells = f"{len(later):,}×", "", "", "", "", time, ""
        yield Row(f"{first.name} {main_argument(first)}".strip(), cells=cells, span=later[0], in_prompt=True)


def _gaps(profile: Profile) -> Iterator[Row]:
    yield Row("Time in no call", "the longest stretches", ("", "", "", "", "", "time", ""), depth=0)
    for seconds, inside in profile.gaps:
        if seconds >= max(0.1, profile.total.seconds / 50):
            name = f"in {inside.name if inside.kind == 'flow' else inside.label}" if inside else "in the program itself"
            yield Row(name, cells=("", "", "", "", "", words.duration(seconds), ""), span=inside)


def _cells(
    charge: Charge, count: str = "", time: str = "", is_output: bool = False
) -> tuple[str, str, str, str, str, str, str]:
    tokens = _number(charge.tokens)
    return count, tokens, "" if is_output else tokens, "", tokens if is_output else "", time, _money(charge)


def _money(charge: Charge) -> str:
    return "unknown" if charge.unpriced else words.money(cost_of(charge))


def _number(tokens: float) -> str:
    return words.tokens(round(tokens)).removesuffix(" tok")


def _spent(totals: Totals) -> str:
    return words.tokens(totals.tokens) if totals.cost is None else words.money(totals.cost)
