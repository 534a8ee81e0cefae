"""Timing the calls that a probe has found to work."""

from __future__ import annotations

import hashlib
import json
from functools import partial
from typing import NamedTuple

from seatrial._behaviour.latency import sampling
from seatrial._behaviour.latency.judgement import Timed, latency_report, measure_all
from seatrial._behaviour.latency.machine import cpu_seconds, machine_name
from seatrial._behaviour.latency.settings import LatencySettings
from seatrial._behaviour.latency.timings import Timing, Timings
from seatrial._behaviour.probe.prober import Probe
from seatrial._calls.permissions import is_named
from seatrial._core.report import Report
from seatrial._snapshot.released_masks import released_spellings

_OTHER_DATA = "needs a learned value, and there is no earlier timing with the same one"


class _Watches(NamedTuple):
    by_tool: dict[str, dict[str, sampling.Stopwatch]]  # and then by the digest of the arguments, plainest first
    not_timed: dict[str, str]


def timings_to_save(probe: Probe, settings: LatencySettings, earlier: Timings | None) -> Timings:
    """A tool that is not called this time keeps its earlier timing, if that is from the same kind of machine."""
    tools = {}
    if earlier and _is_same_place(probe, earlier):
        uncalled = probe.snapshot.tools.keys() - probe.tools.keys()
        tools = {name: timing for name, timing in earlier.tools.items() if name in uncalled}
    for name, watches in _watches(probe, settings).by_tool.items():
        digest, watch = next(iter(watches.items()))
        if (samples := sampling.sample_to_save(watch, settings)).calls:
            tools[name] = Timing(digest, samples)
    return Timings(machine_name(), _transport(probe), tools)


def latency_against_saved(probe: Probe, saved: Timings | None, settings: LatencySettings, *, demanded: bool) -> Report:
    by_tool, not_timed = _watches(probe, settings)
    is_same = saved is None or _is_same_place(probe, saved)
    tools = []
    for name, watches in by_tool.items():
        timing = saved.tools.get(name) if saved else None
        if timing and (watch := watches.get(timing.arguments) or _as_released(probe, name, timing, watches)):
            measure = partial(sampling.against_saved, watch, timing.samples, settings, same_machine=is_same)
            tools.append(Timed(name, measure))
        elif not probe.tools[name].answers:
            not_timed[name] = _OTHER_DATA
        else:
            reason = "the saved timings are of other arguments" if timing else "no timings are saved"
            tools.append(_unjudged(name, watches, settings, f"{reason} (`seatrial baseline save --probe`)"))
    measured = measure_all(tools, probe.runner.restart)
    against = "timings" if saved else None
    return latency_report(
        tools, measured, not_timed, settings, against=against, demanded=demanded, same_machine=is_same
    )


def latency_against_server(probe: Probe, old: Probe, settings: LatencySettings, *, demanded: bool) -> Report:
    by_tool, not_timed = _watches(probe, settings)
    old_by_tool = _watches(old, settings).by_tool
    tools = []
    for name, watches in by_tool.items():
        theirs = old_by_tool.get(name, {})
        if digest := next((digest for digest in watches if digest in theirs), None):
            tools.append(Timed(name, partial(sampling.against_server, theirs[digest], watches[digest], settings)))
        elif not probe.tools[name].answers:
            not_timed[name] = _OTHER_DATA
        else:
            tools.append(_unjudged(name, watches, settings, "the old server does not answer the same call"))

    def start_afresh() -> None:
        old.runner.restart()
        probe.runner.restart()

    measured = measure_all(tools, start_afresh)
    return latency_report(tools, measured, not_timed, settings, against="server", demanded=demanded)


def _as_released(
    probe: Probe, name: str, timing: Timing, watches: dict[str, sampling.Stopwatch]
) -> sampling.Stopwatch | None:
    """The call that version 0.1 timed, if it masked the arguments in another way before it took their digest."""
    server = probe.runner.session.connection.transport.server
    for answer in probe.tools[name].answers:
        arguments = probe.log.arguments(answer.case.arguments)
        if timing.arguments in map(_digest, released_spellings(arguments, server)):
            return watches[_digest(arguments)]
    return None


def _unjudged(name: str, watches: dict[str, sampling.Stopwatch], settings: LatencySettings, reason: str) -> Timed:
    return Timed(name, partial(sampling.sample, next(iter(watches.values())), settings), reason)


def _watches(probe: Probe, settings: LatencySettings) -> _Watches:
    found = _Watches({}, {})

    def cpu() -> float | None:
        return cpu_seconds(probe.runner.session.connection.transport)

    for name, seen in probe.tools.items():
        if seen.late_crashes or any(result.is_lost for result in seen.valid):
            found.not_timed[name] = "crashed or hung"
        elif not (answers := seen.answers or [one for one in (seen.control,) if one]):
            found.not_timed[name] = "gave only errors"
        elif not (seen.subject.repeatable or is_named(seen.subject.item, settings.repeat)):
            found.not_timed[name] = "may write, and is not in latency.repeat"
        else:
            found.by_tool[name] = {
                _digest(probe.log.arguments(answer.case.arguments)): sampling.Stopwatch(
                    partial(probe.seconds_for, seen, answer.case),
                    probe.runner.control_seconds,
                    cpu,
                    len(answer.call.replies[0].frame.raw),
                )
                for answer in answers
            }
    return found


def _digest(arguments: object) -> str:
    return hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()[:12]


def _transport(probe: Probe) -> str:
    return probe.runner.session.connection.transport.name


def _is_same_place(probe: Probe, timings: Timings) -> bool:
    return (timings.machine, timings.transport) == (machine_name(), _transport(probe))
