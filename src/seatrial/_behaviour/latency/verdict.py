"""Whether a tool has slowed down. Pure: samples in, a verdict out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from seatrial._behaviour.latency.settings import FEWEST_SAMPLES, FEWEST_WHEN_SLOW, LatencySettings

_OTHER_LOAD = 1.25  # from this change of pace on, the machine is not as it was
_LARGE_SLOWDOWN_MS = 500.0
_RELIABLE_CONTROL_MS = 2.0  # the ratio of two shorter times is noise


class LatencyVerdict(NamedTuple):
    answer: Literal["same", "faster", "slower", "undecided"]
    interval: tuple[float, float] | None = None  # of the change in p50
    reason: str = ""  # when undecided
    is_final: bool = True  # or else more samples may decide it


_TOO_FEW = LatencyVerdict("undecided", None, f"fewer than {FEWEST_SAMPLES} calls fit in latency.budget_seconds", False)
_NOISY = "its times vary too much for the calls that the budget allows"


def paired_verdict(old: Samples, new: Samples, settings: LatencySettings) -> LatencyVerdict:
    """The verdict on calls that alternated on one machine, where other load affects both alike."""
    interval = median_interval([after - before for before, after in zip(old.calls, new.calls, strict=True)])
    if (interval := interval or _large_slowdown(old, new)) is None:
        return _TOO_FEW
    return _verdict_for(interval, settings.margin(median(old.calls)))


def saved_verdict(
    saved: Samples, now: Samples, settings: LatencySettings, *, same_machine: bool = True
) -> LatencyVerdict:
    """The verdict on calls against saved ones. Only what the machine cannot explain is blamed on the server."""
    before, after = median_interval(saved.calls), median_interval(now.calls)
    if before is None:
        return LatencyVerdict("undecided", None, f"fewer than {FEWEST_SAMPLES} of its calls were saved")
    interval = (after[0] - before[1], after[1] - before[0]) if after else _large_slowdown(saved, now)
    if interval is None:
        return _TOO_FEW
    p50 = median(saved.calls)
    margin = settings.margin(p50)
    verdict = _verdict_for(interval, margin)
    if verdict.answer == "slower":
        if not same_machine:
            return LatencyVerdict("undecided", interval, "it is slower, but the timings come from another machine")
        if cause := _other_cause(saved, now, interval[0] - margin, min(now.calls) - p50 - margin):
            return LatencyVerdict("undecided", interval, f"it is slower, but so is {cause}", is_final=False)
    elif verdict.answer != "undecided" and saved.pace and now.pace:
        # Timings from a busy machine would hide a slowdown on an idle one.
        speed_up = median(saved.pace) / median(now.pace)
        if speed_up > _OTHER_LOAD and median(now.calls) - p50 > margin - p50 * saved.cpu_share * (1 - 1 / speed_up):
            reason = "the machine is faster than when the timings were saved, and the tool is not"
            return LatencyVerdict("undecided", interval, reason, is_final=False)
    return verdict


def _large_slowdown(old: Samples, new: Samples) -> tuple[float, float] | None:
    """The interval of a slowdown so large that too few calls fit in the budget for the usual test, or None."""
    if len(new.calls) < FEWEST_WHEN_SLOW or min(new.calls) < max(_LARGE_SLOWDOWN_MS, 2 * max(old.calls)):
        return None
    return min(new.calls) - max(old.calls), max(new.calls) - min(old.calls)


def _verdict_for(interval: tuple[float, float], margin: float) -> LatencyVerdict:
    low, high = interval
    if low > margin:
        return LatencyVerdict("slower", interval)
    if high <= margin:
        return LatencyVerdict("faster" if high < -margin else "same", interval)
    return LatencyVerdict("undecided", interval, _NOISY, is_final=False)


def _other_cause(saved: Samples, now: Samples, excess: float, excess_of_fastest: float) -> str:
    """What else has slowed enough to account for a slowdown that is `excess` past the margin, if anything has."""
    p50, delay = median(saved.calls), 0.0
    if saved.control and now.control:
        usual = median(saved.control)
        delay = max(0.0, quantile(now.control, 0.75) - usual)
        if usual >= _RELIABLE_CONTROL_MS:
            delay *= max(1.0, p50 / usual)
    if delay >= excess:
        return "a control request that does no work"
    if saved.pace and now.pace:
        # One slow moment cannot move the median, so the worst quarter counts for less as the samples grow.
        stretch = max(1.0, sorted(now.pace)[len(now.pace) * 3 // 4] / median(saved.pace))
        if delay + p50 * saved.cpu_share * (stretch - 1) >= excess:
            return "the machine"
        # A busy machine delays most calls, and the ones that wait for another process too, but seldom every call.
        if max(now.pace) / median(saved.pace) > _OTHER_LOAD and excess_of_fastest <= 0:
            return "the machine"
    return ""


_MISS = 0.01  # how often an interval may fail to hold the median


class Samples(NamedTuple):
    """One tool's calls, and what the machine was like meanwhile. All in milliseconds."""

    calls: Sequence[float] = ()
    control: Sequence[float] = ()  # a request that makes the server do no work
    pace: Sequence[float] = ()  # a fixed piece of work in our own process
    cpu_share: float = 1.0  # how much of a call the server spends computing; all of it, if that is not known


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
    position = share * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


def median(values: Sequence[float]) -> float:
    return quantile(values, 0.5)


def median_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The 99% interval from the sign test, or None when there are too few values for one."""
    size, outside, ways = len(values), 0, 1
    while 2 * ways / 2**size <= _MISS:
        outside += 1
        ways += math.comb(size, outside)
    ordered = sorted(values)
    return (ordered[outside - 1], ordered[-outside]) if outside else None
