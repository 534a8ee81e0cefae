"""Saying what a probe did not do, so that its silence is not taken for a pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from seatrial._behaviour.probe.records import shape_in
from seatrial._calls.heuristics import asks_to_slow_down
from seatrial._calls.permissions import is_named, why_not_callable
from seatrial._calls.planner import Subject
from seatrial._calls.settings import ProbeSettings
from seatrial._core.json_values import Json, JsonObject, one_line
from seatrial._core.text import count, listing, shorten, suggestion, visible
from seatrial._snapshot.model import FullSnapshot


def summary_of(account: JsonObject, before: FullSnapshot | None) -> str:
    kinds = Counter(entry["kind"] for entry in account["called"])
    if not kinds:
        return "nothing may be called" if account["not_called"] else "there is nothing to call"
    parts = [f"called {listing(count(number, kind) for kind, number in kinds.items())}"]
    if account["not_called"]:
        parts.append(f"{len(account['not_called']):,} not called")
    if before and before.shapes:
        compared = [entry for entry in _tools(account) if "shape" in entry and _has_shape(before, entry["name"])]
        parts.append(f"{count(len(compared), 'shape')} compared")
    return "; ".join(parts)


def notes_on_answers(account: JsonObject, before: FullSnapshot | None, *, is_live: bool) -> Iterator[str]:
    # That a tool has stopped answering is a finding.
    if failing := [e for e in _tools(account) if _outcomes(e) == {"error"} and not _used_to_answer(e, before)]:
        yield _only_errors(failing)
    if empty := [entry for entry in _tools(account) if "shape" not in entry and "answer" in _outcomes(entry)]:
        yield (
            f"No shape was seen from {_names(empty)}: each answer was empty, or said that nothing was found. "
            "Probe a server that has data, or give real arguments in probe.values or probe.tools."
        )
    if before and (new := [e for e in _tools(account) if "shape" in e and not _has_shape(before, e["name"])]):
        remedy = "" if is_live else " `seatrial baseline save --probe` records them."
        yield f"There are no earlier answers of {_names(new)} to compare with.{remedy}"


def _only_errors(failing: list[JsonObject]) -> str:
    said = visible(shorten(failing[0]["errors"][0]["message"], 120))
    example = f', such as "{said}"' if said else ""
    note = f"No answer was seen from {_names(failing)}: each valid call got an error{example}."
    if asks_to_slow_down(said):
        return f"{note} Slow down with --rate or probe.rate."
    takes_arguments = any(one["arguments"] for entry in failing for one in entry["examples"])
    return f"{note} Give real arguments in probe.values or probe.tools." if takes_arguments else note


def notes_on_uncalled(account: JsonObject, snapshot: FullSnapshot) -> Iterator[str]:
    by_reason: dict[str, list[JsonObject]] = {}
    for entry in account["not_called"]:
        by_reason.setdefault(entry["reason"], []).append(entry)
    for reason, entries in by_reason.items():
        yield f"Not called: {_names(entries)} ({'each' if entries[1:] else 'it'} {reason})."
    unsafe = (e for e in account["not_called"] if e["kind"] == "tool" and e["reason"].startswith("is"))
    if any(entry["reason"] == why_not_callable(snapshot.tools[entry["name"]]) for entry in unsafe):
        yield "To call a tool that is not marked read-only, name it with --call or in probe.call."


def notes_on_settings(settings: ProbeSettings, snapshot: FullSnapshot, subjects: Iterable[Subject]) -> Iterator[str]:
    """Those that had no effect, as after a typing mistake."""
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
    sent = [member for subject in subjects for trial in subject.valid for member in _members(trial.arguments)]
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


def _outcomes(entry: JsonObject) -> set[str]:
    return {example["outcome"] for example in entry["examples"]}


def _used_to_answer(entry: JsonObject, before: FullSnapshot | None) -> bool:
    calls = before.shapes.get(entry["name"], {}).get("calls", {}) if before else {}
    return any(calls.get(example["label"]) == "answer" for example in entry["examples"])


def _tools(account: JsonObject) -> list[JsonObject]:
    return [entry for entry in account["called"] if entry["kind"] == "tool"]


def _has_shape(snapshot: FullSnapshot, name: str) -> bool:
    return bool(shape_in(snapshot.shapes.get(name, {})))


def _names(entries: Iterable[JsonObject]) -> str:
    return listing((visible(shorten(entry["name"], 80)) for entry in entries), most=12)
