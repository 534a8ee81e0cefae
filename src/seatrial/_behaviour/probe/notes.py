"""Saying what a probe did not do, so that its silence is not taken for a pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from seatrial._behaviour.probe.settings import ProbeSettings
from seatrial._behaviour.probe.signs import asks_to_slow_down
from seatrial._json import JsonObject
from seatrial._safety.calls import is_named, why_not_callable
from seatrial._snapshot.model import Snapshot
from seatrial._text import count, listing, shorten, suggestion, visible


def summary_of(account: JsonObject, before: Snapshot | None) -> str:
    kinds = Counter(entry["kind"] for entry in account["called"])
    if not kinds:
        return "nothing may be called" if account["not_called"] else "there is nothing to call"
    parts = [f"called {listing(count(number, kind) for kind, number in kinds.items())}"]
    if account["not_called"]:
        parts.append(f"{len(account['not_called']):,} not called")
    if before and before._shapes:
        compared = [entry for entry in _tools(account) if "shape" in entry and _has_shape(before, entry["name"])]
        parts.append(f"{count(len(compared), 'shape')} compared")
    return "; ".join(parts)


def notes_on(
    account: JsonObject, snapshot: Snapshot, settings: ProbeSettings, before: Snapshot | None, *, is_live: bool
) -> tuple[str, ...]:
    notes = [*_not_called(account, snapshot), *_unknown_names(snapshot, settings)]
    if failing := [entry for entry in _tools(account) if {one["outcome"] for one in entry["examples"]} == {"error"}]:
        said = visible(shorten(failing[0]["errors"][0]["message"], 120))
        example = f', such as "{said}"' if said else ""
        remedy = (
            "Slow down with --rate or probe.rate."
            if asks_to_slow_down(said)
            else "Give real arguments in probe.values or probe.tools."
        )
        notes.append(f"No answer was seen from {_names(failing)}: each valid call got an error{example}. {remedy}")
    if empty := [e for e in _tools(account) if "shape" not in e and "answer" in {o["outcome"] for o in e["examples"]}]:
        notes.append(
            f"No shape was seen from {_names(empty)}: each answer was empty, or said that nothing was found. "
            "Probe a server that has data, or give real arguments in probe.values or probe.tools."
        )
    if before and (new := [e for e in _tools(account) if "shape" in e and not _has_shape(before, e["name"])]):
        remedy = "" if is_live else " `seatrial baseline save --probe` records them."
        notes.append(f"There are no earlier answers of {_names(new)} to compare with.{remedy}")
    return tuple(notes)


def _not_called(account: JsonObject, snapshot: Snapshot) -> Iterator[str]:
    by_reason: dict[str, list[JsonObject]] = {}
    for entry in account["not_called"]:
        by_reason.setdefault(entry["reason"], []).append(entry)
    for reason, entries in by_reason.items():
        yield f"Not called: {_names(entries)} ({'each' if entries[1:] else 'it'} {reason})."
    unsafe = (e for e in account["not_called"] if e["kind"] == "tool" and e["reason"].startswith("is"))
    if any(entry["reason"] == why_not_callable(snapshot.tools[entry["name"]]) for entry in unsafe):
        yield "To call a tool that is not marked read-only, name it with --call or in probe.call."


def _unknown_names(snapshot: Snapshot, settings: ProbeSettings) -> Iterator[str]:
    for glob in settings.call:
        if not any(is_named(tool, [glob]) for tool in snapshot.tools.values()):
            yield f"No tool to call is named {glob!r}. {suggestion(glob, snapshot.tools, 'tools')}"
    for name in settings.tools:
        if name not in snapshot.tools:
            yield f"probe.tools names {name!r}, which is no tool. {suggestion(name, snapshot.tools, 'tools')}"


def _tools(account: JsonObject) -> list[JsonObject]:
    return [entry for entry in account["called"] if entry["kind"] == "tool"]


def _has_shape(snapshot: Snapshot, name: str) -> bool:
    return not {"blocks", "structured", "text"}.isdisjoint(snapshot._shapes.get(name, ()))


def _names(entries: Iterable[JsonObject]) -> str:
    return listing((visible(shorten(entry["name"], 80)) for entry in entries), most=12)
