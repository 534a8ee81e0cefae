"""The order of a probe's calls, to one server or in turns with an older one."""

from __future__ import annotations

from dataclasses import replace

from seatrial._behaviour.probe import changes
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.prober import Probe
from seatrial._behaviour.probe.search import Search
from seatrial._behaviour.probe.versions import Versions, shared_calls
from seatrial._calls.model import Purpose
from seatrial._snapshot.model import FullSnapshot


def make_fixed_calls(probe: Probe) -> None:
    """Call every subject with made-up values only."""
    for seen in probe.open:
        probe.make_fixed_calls(seen)


def make_calls(probe: Probe, before: FullSnapshot | None = None, old: Probe | None = None) -> None:
    """Reach each subject, make its fixed calls, vary what works, and repeat what looks wrong or differs from `before`.

    Breadth comes first, for a run that has few calls to spend, and tools that may write come last. With `old`, the
    two servers take turns, so that both see the same outside world.
    """
    if old:
        old.leave_out(old.observations.keys() - probe.observations.keys())
    searches = {one: Search(one.open, one.values, one.send) for one in (old, probe) if one}
    for one, search in searches.items():
        one.begin(one.open)
        search.reach()
    for seen in probe.open:
        if seen.subject.repeatable:
            _make_fixed_calls(probe, seen, before, old)
    for search in searches.values():
        search.vary()
    for seen in probe.open if old else ():
        _compare_with_old(probe, seen, old)
    for one in searches:
        for seen in one.open:
            one.confirm_faults(seen)
    for seen in probe.open:
        if not seen.subject.repeatable:
            _make_fixed_calls(probe, seen, before, old)


def twin_of(seen: Observation, old: Probe | None) -> Observation | None:
    return old.observations.get((seen.subject.kind, seen.subject.name)) if old else None


def _make_fixed_calls(probe: Probe, seen: Observation, before: FullSnapshot | None, old: Probe | None) -> None:
    subject, twin = seen.subject, twin_of(seen, old)
    if old and twin:
        old.make_fixed_calls(twin)
        before = replace(old.snapshot, shapes={subject.name: old.fixed_record(twin)} if twin.results else {})
    probe.make_fixed_calls(seen)
    if subject.kind == "tool" and before and changes.tool_changes(before, subject.item, probe.fixed_record(seen)):
        probe.confirm_change(seen)
        if old and twin:
            old.confirm_change(twin)


def _compare_with_old(probe: Probe, seen: Observation, old: Probe | None) -> None:
    """Send the new server what worked on the old one, and both of them again where they differ."""
    if old and (twin := twin_of(seen, old)) and seen.subject.takes_learned_values:
        for case in shared_calls(twin, seen):
            probe.send(seen, replace(case, purpose=Purpose.BOUNDARY), again=False)
        for _, evidence in list(Versions(twin, probe.replies(seen), probe.values.pool.texts).differences()):
            for side, observation in ((probe, seen), (old, twin)):
                side.send(observation, evidence.calls[-1])
