"""The rules that compare an old server's answers with a new one's, call by call."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from seatrial._behaviour.probe.changes import CUT_SHORT, NOW_FAILS
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.replies import Replies
from seatrial._calls.answers import content_of
from seatrial._calls.model import Case, Origin, Purpose, Result, Source
from seatrial._calls.paging import Page
from seatrial._calls.rows import main_list
from seatrial._core.json_values import Json, one_line, pointer, strings_in
from seatrial._core.rules import Evidence, Rule
from seatrial._core.text import count, shorten, visible

_SHORTEST_CUT = 20
_CUT_MARK = r"(?i)\s*(?:[\[(<][^\n\])>]{0,80}[\])>]|\.{3}|\u2026|\W*truncated\b[^\n]*)+\s*$"


def shared_calls(old: Observation, new: Observation) -> Iterator[Case]:
    """The calls that worked on the old server, and that the new schema allows too."""
    for result in old.working:
        is_its_own = any(origin.source is Source.PAGING for origin in result.case.origins.values())
        if not is_its_own and new.subject.signature.accepts(result.case.arguments):
            yield replace(result.case, origins={at: _unlisted(one) for at, one in result.case.origins.items()})


def _unlisted(origin: Origin) -> Origin:
    """The value without the list that held it, since the new server may have other rows."""
    source = Source.ANSWER if origin.source is Source.COMPLETION else origin.source
    return Origin(origin.value, source, origin.fit)


@dataclass(frozen=True)
class Versions:
    """One subject on both servers. `known` are the values that the new server has shown."""

    old: Observation
    replies: Replies
    known: Collection[str]

    def differences(self) -> Iterator[tuple[Rule, Evidence]]:
        new = {result.case.key: result for result in self.replies.seen.steady}
        pairs = [(was, new[was.case.key]) for was in self.old.working if was.case.key in new]
        pairs.sort(key=lambda pair: len(pair[0].case.key))
        # The fixed calls are compared through their records, as they are with a baseline.
        failing = (pair for pair in pairs if pair[1].case.purpose is not Purpose.VALID and self._now_fails(*pair))
        if pair := next(failing, None):
            message = f"fails a call that the old server answers, saying {self.replies.quoted(pair[1])}"
            yield NOW_FAILS, self.replies.proven(message, pair[1])
        for was, now in pairs:
            olds, news = (side.by_call[was.case.key] for side in (self.old, self.replies.seen))
            if now.succeeded and (cuts := {_cut(one, other) for one in olds for other in news}) and all(cuts):
                yield CUT_SHORT, self.replies.proven(f"{min(cuts)} for the same call", now)
                return

    def _now_fails(self, was: Result, now: Result) -> bool:
        if not now.failed or not was.has_data or now.said.is_outage:
            return False
        # Each server may have data of its own, and a stricter check of a value that we made up harms nobody.
        learned = [str(origin.value) for origin in was.case.origins.values() if origin.is_learned]
        is_other_data = now.said.is_unknown and not all(value in self.known for value in learned)
        is_guess = any(one.label == was.case.parameter for one in self.old.subject.made_up(was.case))
        return not is_other_data and not (is_guess and now.said.is_refusal)


def _cut(was: Result, now: Result) -> str:
    """How the new answer is only the start of the old one, or "" if it is not."""
    old_rows, rows = ([one_line(row.fields) for row in main_list(one.rows)] for one in (was, now))
    totals = {Page(one).total for one in (was, now)} - {None}
    if 0 < len(rows) < len(old_rows) and rows == old_rows[: len(rows)] and (len(totals) < 2):
        return f"gives only the first {len(rows):,} of the old server's {count(len(old_rows), 'row')}"
    old_texts: dict[tuple[Json, ...], str] = dict(strings_in(content_of(was.reply)))
    for at, text in strings_in(content_of(now.reply)):
        start, whole = re.sub(_CUT_MARK, "", text[-300:]), old_texts.get(at, "")
        start = text[:-300] + start
        if (
            len(start) >= _SHORTEST_CUT
            and len(whole.rstrip()) > len(start) + 3
            and whole != text
            and whole.startswith(start)
        ):
            place = f" of {visible(shorten(pointer(at), 60))}" if at else ""
            return f"gives only the first {len(start):,} of the old server's {len(whole):,} characters{place}"
    return ""
