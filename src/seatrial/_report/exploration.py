"""An exploration's summary, for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from seatrial._core.json_values import one_line
from seatrial._core.text import count, shorten
from seatrial._explore.record import Exploration
from seatrial._report.page import Page

_WIDEST_NAME = 32
_MOST_CONFUSIONS = 10


def format_exploration(record: Exploration, written: Sequence[str], page: Page) -> str:
    snapshot = record.snapshot
    server = f"{snapshot.server_name} {snapshot.server_version}".strip() or "The server"
    page.add((server, "bold"), f", explored by {record.model} ({record.provider})")
    page.gap()
    width = min(max(map(len, snapshot.tools)), _WIDEST_NAME)
    for name in snapshot.tools:
        is_tried = bool(record.calls_to(name))
        page.add(f"{name:{width}}  ", (_tally(record, name), "" if is_tried else "dim"), indent=2, hang=width + 4)
    page.gap()
    _add_selection(record, page)
    page.gap()
    for note in record.notes:
        page.add(("note: ", "yellow"), note, hang=2)
    if record.status != "complete":
        page.add(("partial: ", "yellow"), f"{record.reason}.", hang=2)
    page.add(_usage(record), hang=2)
    for line in written:
        page.add(line, hang=2)
    return page.text()


def _tally(record: Exploration, name: str) -> str:
    if name in record.withheld:
        return f"not called: it {record.withheld[name]}"
    outcomes = Counter(attempt.outcome for attempt in record.attempts if attempt.tool == name)
    errors = outcomes["tool-error"] + outcomes["protocol-error"]
    parts = {
        f"{outcomes['ok']} worked": outcomes["ok"],
        count(errors, "error"): errors,
        f"{outcomes['no-answer']} unanswered": outcomes["no-answer"],
        f"{outcomes['blocked']} blocked": outcomes["blocked"],
    }
    return ", ".join(text for text, number in parts.items() if number) or "not called"


def _add_selection(record: Exploration, page: Page) -> None:
    right, asked = record.score()
    if asked:
        page.add(("Tool choice: ", "bold"), f"right for {right:,} of {count(asked, 'request')} ({right / asked:.0%})")
    for meant, chosen, requests in record.confusions()[:_MOST_CONFUSIONS]:
        picked = "no tool" if chosen is None else chosen + " (made up)" * (chosen not in record.snapshot.tools)
        pair = f"{picked} instead of {meant}, {len(requests)} of {record.score(meant)[1]}: "
        page.add(pair, (shorten(one_line(requests[0]), 100), "dim"), indent=2, hang=4)


def _usage(record: Exploration) -> str:
    sent = sum(turn.input_tokens for turn in record.turns)
    about = "about " if any(turn.estimated for turn in record.turns) else ""
    tokens = f"{about}{count(record.tokens, 'token')} ({sent:,} in, {record.tokens - sent:,} out)"
    text = f"Made {count(len(record.calls), 'call')}, and used {tokens} in {count(len(record.turns), 'request')}."
    if wasted := sum(turn.problem is not None for turn in record.turns):
        text += f" {count(wasted, 'reply', 'replies')} could not be used."
    # A call to a tool that may be called is blocked for its arguments.
    callable_tools = record.snapshot.tools.keys() - record.withheld.keys()
    if any(attempt.outcome == "blocked" and attempt.tool in callable_tools for attempt in record.attempts):
        text += " --allow-host and --allow-path widen what arguments may name."
    return text
