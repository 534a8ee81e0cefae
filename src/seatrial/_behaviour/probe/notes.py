"""Saying what a probe did not do, so that its silence is not taken for a pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from seatrial._behaviour.probe.observation import SLOW_SECONDS, Observation
from seatrial._behaviour.probe.records import shape_in
from seatrial._calls.permissions import LIFTED_BY_NAMING, is_named
from seatrial._calls.planner import Skipped, Subject
from seatrial._calls.runner import Pace
from seatrial._calls.settings import ProbeSettings
from seatrial._core.json_values import Json, one_line
from seatrial._core.text import count, listing, shorten, suggestion, visible
from seatrial._snapshot.model import FullSnapshot

_MAY_WRITE = "may write"
_NAME_IT = "To call a tool that may write, name it with --call."


def summary_of(
    called: Sequence[Observation], skipped: Sequence[Skipped], before: FullSnapshot | None, after: FullSnapshot
) -> str:
    kinds = Counter(seen.subject.kind for seen in called)
    if not kinds:
        return "nothing may be called" if skipped else "there is nothing to call"
    parts = [f"called {listing(count(number, kind) for kind, number in kinds.items())}"]
    if not any(seen.is_reached for seen in called):
        parts.append("no call succeeded")
    if skipped:
        parts.append(f"{len(skipped):,} not called")
    if before and before.shapes:
        compared = [name for name in after.shapes if _has_shape(after, name) and _has_shape(before, name)]
        parts.append(f"{count(len(compared), 'shape')} compared")
    return "; ".join(parts)


def notes_on_answers(
    tools: dict[str, Observation], before: FullSnapshot | None, after: FullSnapshot, *, is_live: bool
) -> Iterator[str]:
    """The tools whose answers could not be seen or compared. `is_live` means that `before` is an old server's."""
    if empty := [name for name, seen in tools.items() if seen.is_reached and not any(r.has_data for r in seen.results)]:
        yield (
            f"No data was seen from {_names(empty)}: each answer was empty, or said that nothing was found. "
            "Probe a server that has data, or give real arguments in probe.values or probe.tools."
        )
    if before and (new := [name for name in tools if _has_shape(after, name) and not _has_shape(before, name)]):
        remedy = "" if is_live else " `seatrial baseline save --probe` records them."
        yield f"There are no earlier answers of {_names(new)} to compare with.{remedy}"


def notes_on_search(observations: Sequence[Observation], pace: Pace) -> Iterator[str]:
    """What got fewer calls than it might have."""
    if pace.is_spent:
        yield f"The calls stopped at the limit of {pace.most_calls:,} (--max-calls), so some were not made."
    learners = [seen for seen in observations if seen.subject.takes_learned_values and seen.working]
    yield from notes_on_slow([seen.subject.name for seen in learners if seen.is_slow])


def notes_on_slow(names: Collection[str]) -> Iterator[str]:
    if names:
        yield f"No arguments were varied for {_names(names)}: each call takes {SLOW_SECONDS:g} s or more."


def notes_on_uncalled(skipped: Sequence[Skipped], remedy: str = _NAME_IT) -> Iterator[str]:
    """One line, which names a few for each reason. The JSON report has them all."""
    by_reason: dict[str, list[str]] = {}
    for entry in skipped:
        by_reason.setdefault(_MAY_WRITE if entry.reason in LIFTED_BY_NAMING else entry.reason, []).append(entry.name)
    parts = [f"{_names(names, 6)} ({'each' if names[1:] else 'it'} {reason})" for reason, names in by_reason.items()]
    if parts:
        yield f"Not called: {'; '.join(parts)}.{f' {remedy}' if _MAY_WRITE in by_reason else ''}"


def notes_on_settings(settings: ProbeSettings, snapshot: FullSnapshot, subjects: Iterable[Subject]) -> Iterator[str]:
    """The settings that had no effect, as after a typing mistake."""
    for glob in settings.call:
        if not any(is_named(tool, [glob]) for tool in snapshot.tools.values()):
            yield f"No tool to call is named {glob!r}. {suggestion(glob, snapshot.tools, 'tools')}"
    for name in settings.tools:
        if name not in snapshot.tools:
            yield f"probe.tools names {name!r}, which is no tool. {suggestion(name, snapshot.tools, 'tools')}"
    names = [*snapshot.tools, *snapshot.prompts, *snapshot.resources, *snapshot.resource_templates]
    for glob in settings.skip:
        if not any(is_named({"name": name}, [glob]) for name in names):
            yield f"probe.skip names {glob!r}, which matches nothing. {suggestion(glob, names, 'names')}"
    sent = [member for subject in subjects for case in subject.valid for member in _members(case.arguments)]
    if unused := [glob for glob, value in settings.values.items() if not _was_sent(glob, value, sent)]:
        yield (
            f"No call used {listing(unused, last='or')} from probe.values. "
            "A value needs a parameter of its name, and must fit that parameter's schema."
        )


def _members(value: Json) -> Iterator[tuple[str, Json]]:
    """Each key with its value, at any depth."""
    if isinstance(value, dict):
        yield from value.items()
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _members(child)


def _was_sent(glob: str, value: Json, sent: list[tuple[str, Json]]) -> bool:
    spellings = (value, [value], one_line(value))  # it may be a list's item, and a prompt takes only text
    return any(one in spellings for name, one in sent if name == glob or fnmatchcase(name, glob))


def _has_shape(snapshot: FullSnapshot, name: str) -> bool:
    return bool(shape_in(snapshot.shapes.get(name, {})))


def _names(names: Iterable[str], most: int = 40) -> str:
    return listing((visible(shorten(name, 80)) for name in sorted(names)), most=most)
