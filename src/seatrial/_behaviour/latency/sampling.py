"""Taking samples until they decide the question, or the budget ends."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from seatrial._behaviour.latency.machine import pace_ms
from seatrial._behaviour.latency.settings import FEWEST_SAMPLES, FEWEST_WHEN_SLOW, LatencySettings
from seatrial._behaviour.latency.verdict import (
    LatencyVerdict,
    Samples,
    median,
    median_interval,
    paired_verdict,
    saved_verdict,
)

_BATCH = 4  # calls between two looks at the machine, and at the verdict
_FEWEST_SAVED = 20  # so that p95 means something
_WORTH_A_PACE_MS = 1.0  # no change of pace takes a shorter call past the floor
_MOST_BYTES = 16 * 1024 * 1024  # of answers in one measurement, since the run keeps them all
_CLOCK_TICK = 0.01  # the step in which a system counts processor time


class Stopwatch(NamedTuple):
    """The timers for one tool on one server. Each gives seconds, or None if it cannot."""

    call: Callable[[], float | None]
    control: Callable[[], float | None]
    cpu: Callable[[], float | None]  # what the server has used so far
    answer_bytes: int = 0


class Measurement(NamedTuple):
    now: Samples
    reference: Samples | None = None
    verdict: LatencyVerdict | None = None


def sample(watch: Stopwatch, settings: LatencySettings) -> Measurement:
    """The fewest timed calls that give figures to show."""
    return Measurement(Samples([ms for (ms,) in islice(_alternating_calls([watch], settings), FEWEST_SAMPLES)]))


def sample_to_save(watch: Stopwatch, settings: LatencySettings) -> Samples:
    """Samples for the timings file, taken until the median's interval leaves most of the margin to later runs."""
    _warm_up([watch], settings)
    samples, used_before = Samples(), watch.cpu()
    for samples in _batches(watch, settings._replace(warmup=0)):
        interval = median_interval(samples.calls) if len(samples.calls) >= _FEWEST_SAVED else None
        if interval and interval[1] - interval[0] <= settings.margin(median(samples.calls)) / 3:
            break
    used = watch.cpu()
    if used is None or used_before is None or used < used_before or not sum(samples.calls):
        return samples
    # On a busy machine, computing also takes the time spent waiting for a core.
    load_factor = max(1.0, median(samples.pace) / max(1.0, pace_ms(time.thread_time))) if samples.pace else 1.0
    computing = (used - used_before + _CLOCK_TICK) * 1000 * load_factor
    return samples._replace(cpu_share=min(1.0, computing / sum(samples.calls)))


def against_saved(watch: Stopwatch, saved: Samples, settings: LatencySettings, *, same_machine: bool) -> Measurement:
    measurement = Measurement(Samples(), saved, saved_verdict(saved, Samples(), settings))
    for now in _batches(watch, settings):
        verdict = saved_verdict(saved, now, settings, same_machine=same_machine)
        measurement = Measurement(now, saved, verdict)
        if verdict.is_final and len(now.calls) >= FEWEST_SAMPLES:
            break
    return measurement


def against_server(old: Stopwatch, new: Stopwatch, settings: LatencySettings) -> Measurement:
    before: list[float] = []
    after: list[float] = []
    for old_ms, new_ms in _alternating_calls([old, new], settings):
        before.append(old_ms)
        after.append(new_ms)
        if len(after) % _BATCH == 0 and paired_verdict(Samples(before), Samples(after), settings).is_final:
            break
    return Measurement(Samples(after), Samples(before), paired_verdict(Samples(before), Samples(after), settings))


def _batches(watch: Stopwatch, settings: LatencySettings) -> Iterator[Samples]:
    """All the samples so far, after each batch."""
    calls: list[float] = []
    control: list[float] = []
    pace: list[float] = []
    turns = _alternating_calls([watch], settings)
    while batch := list(islice(turns, _BATCH)):
        calls += (milliseconds for (milliseconds,) in batch)
        if (seconds := watch.control()) is not None:
            control.append(seconds * 1000)
        if median(calls) >= _WORTH_A_PACE_MS:
            pace.append(pace_ms())
        yield Samples(tuple(calls), tuple(control), tuple(pace))


def _alternating_calls(watches: list[Stopwatch], settings: LatencySettings) -> Iterator[list[float]]:
    """One call's milliseconds from each watch, round after round. The order alternates, as going first can help."""
    _warm_up(watches, settings)
    started, quickest = time.perf_counter(), math.inf
    affordable = max(FEWEST_SAMPLES, _MOST_BYTES // max(1, *(watch.answer_bytes for watch in watches)))
    for turn in range(min(settings.max_samples, affordable)):
        # The fewest samples are given up as soon as they cannot fit, but never for a rate limit's sake.
        needed = quickest * FEWEST_SAMPLES if turn < FEWEST_SAMPLES else time.perf_counter() - started
        if turn >= FEWEST_WHEN_SLOW and needed > settings.budget_seconds * len(watches):
            return
        times = []
        for watch in reversed(watches) if turn % 2 else watches:
            if (seconds := watch.call()) is None:
                return
            times.append(seconds * 1000)
        quickest = min(quickest, sum(times) / 1000)
        yield times[::-1] if turn % 2 else times


def _warm_up(watches: list[Stopwatch], settings: LatencySettings) -> None:
    for watch in watches:
        for _ in range(settings.warmup):
            seconds = watch.call()
            if seconds is None or seconds * FEWEST_SAMPLES > settings.budget_seconds:
                break
