"""Telling a slowdown from noise. The verdicts are tested on made-up times; the benchmark measures real ones."""

import json
import random
import shlex
from itertools import cycle

import pytest

from behaviour.probe import Scripted, behaviour, tool
from seatrial._behaviour.latency import judgement, sampling
from seatrial._behaviour.latency.settings import LatencySettings
from seatrial._behaviour.latency.timings import Timing, Timings, load_timings, save_timings
from seatrial._behaviour.latency.verdict import Samples, median_interval, paired_verdict, saved_verdict
from seatrial._core.errors import FileError

DEFAULTS = LatencySettings()
VERSION_1 = """\
{
  "format": "seatrial-timings/1",
  "machine": "Linux x86_64, 2 cores",
  "transport": "stdio",
  "tools": {
    "look": {
      "arguments": "09c6046397ca",
      "cpu_share": 0.25,
      "samples_ms": [20.125, 21.0],
      "control_ms": [0.2],
      "pace_ms": []
    }
  }
}
"""


def around(ms, *, control=0.2, pace=8.0, cpu_share=0.05, spread=0.02):
    return Samples([ms * (1 + spread * step / 10) for step in range(-10, 11)], [control] * 5, [pace] * 5, cpu_share)


def watch(*milliseconds):
    times = cycle(milliseconds)
    return sampling.Stopwatch(lambda: next(times) / 1000, lambda: 0.0002, lambda: None)


@pytest.mark.parametrize(
    ("saved", "now", "expected"),
    [
        (around(20), around(30), "slower"),
        (around(20), around(21), "same"),
        (around(20), around(10), "faster"),
        (around(0.2), around(2), "same"),  # under the floor
        (around(200), around(210), "same"),  # under the threshold
        (around(20), around(24, spread=0.5), "undecided"),
        (around(20), around(30, control=9), "undecided"),  # every request is slower
        (around(20, control=5), around(40, control=10), "undecided"),
        (around(20, cpu_share=1), around(40, pace=16), "undecided"),  # it computes, on a busier machine
        (around(20, cpu_share=1), around(80, pace=16), "slower"),
        (around(20, cpu_share=1), around(30)._replace(pace=[8] * 7 + [16]), "slower"),  # busy for a moment
        (around(20, cpu_share=1), around(30)._replace(pace=[8] * 5 + [16] * 3), "undecided"),
        (around(20), around(30, pace=16), "slower"),  # it waits, so the load is no excuse
        (around(40, pace=16, cpu_share=1), around(30), "undecided"),  # saved under load
        (around(40, pace=16, cpu_share=1), around(20), "faster"),
        (around(20), Samples([300.0] * 7), "undecided"),
        (around(20), Samples([3_000.0] * 3), "slower"),
        (around(2_000), Samples([3_000.0] * 3), "undecided"),
        (Samples([20.0] * 7), around(300), "undecided"),
    ],
)
def test_only_what_the_machine_cannot_explain_is_a_slowdown(saved, now, expected):
    assert saved_verdict(saved, now, DEFAULTS).answer == expected


def test_timings_from_another_machine_never_show_a_slowdown():
    verdict = saved_verdict(around(20), around(200), DEFAULTS, same_machine=False)

    assert (verdict.answer, verdict.reason) == ("undecided", "it is slower, but the timings come from another machine")


def test_the_threshold_and_the_floor_can_be_set():
    settings = (LatencySettings(threshold_percent=60), LatencySettings(floor_ms=12), LatencySettings(floor_ms=1))

    assert [saved_verdict(around(20), around(30), one).answer for one in settings] == ["same", "same", "slower"]


def test_calls_in_turns_cancel_a_load_that_comes_and_goes():
    load = [0, 40, 5, 80, 0, 20, 60, 10]
    old, same, slower = (Samples([ms + extra for extra in load]) for ms in (20, 20.5, 30))

    assert [paired_verdict(old, new, DEFAULTS).answer for new in (same, slower)] == ["same", "slower"]


@pytest.mark.parametrize("size", [8, 20, 60])
def test_the_interval_holds_the_median_99_times_in_100(size):
    chance = random.Random(size)
    intervals = [median_interval([chance.lognormvariate(0, 1) for _ in range(size)]) for _ in range(1_000)]

    assert 985 <= sum(low <= 1 <= high for low, high in intervals) < 1_000


def test_sampling_stops_once_it_has_decided_or_its_budget_ends():
    def calls(new, **settings):
        return len(sampling.against_server(watch(20), new, LatencySettings(**settings)).now.calls)

    assert [calls(watch(30)), calls(watch(10, 40)), calls(watch(10, 40), max_samples=12)] == [8, 60, 12]
    assert [calls(watch(9_000)), calls(watch(10, 40)._replace(answer_bytes=10**7))] == [3, 8]


@pytest.mark.parametrize(("second", "expected"), [(30, ["latency.slower"]), (20, [])])
def test_a_slowdown_is_reported_only_if_a_fresh_start_shows_it_again(second, expected):
    speeds = [30]
    tools = [judgement.Timed("look", lambda: sampling.against_server(watch(20), watch(speeds[-1]), DEFAULTS))]
    measured = judgement.measure_all(tools, start_afresh=lambda: speeds.append(second))
    report = judgement.latency_report(tools, measured, {}, DEFAULTS, against="server", demanded=False)

    assert [found.rule for found in report.findings] == expected
    assert report.details["latency"]["tools"][0] | {"samples_ms": 0, "baseline_samples_ms": 0} == {
        "name": "look",
        "verdict": "slower" if expected else "same",
        "confidence": "high",
        "count": 8,
        "p50_ms": second,
        "p95_ms": second,
        "samples_ms": 0,
        "baseline_p50_ms": 20,
        "baseline_p95_ms": 20,
        "baseline_samples_ms": 0,
        "interval_ms": [second - 20, second - 20],
    }


def test_version_1_of_the_timings_is_written_and_read(tmp_path):
    path = tmp_path / "timings.json"
    timing = Timing("09c6046397ca", Samples([20.125, 21.0], [0.2], [], 0.25))
    timings = Timings("Linux x86_64, 2 cores", "stdio", {"look": timing})
    save_timings(timings, path)

    assert (path.read_text(), load_timings(path)) == (VERSION_1, timings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1.replace("timings/1", "timings/2"), "is in a newer format"),
        (VERSION_1.replace("21.0", '"21"'), r"tools\.look\.samples_ms is missing or of the wrong type"),
        (VERSION_1.replace("[0.2]", "[0]"), r"tools\.look\.control_ms"),
        (VERSION_1[:100], "is cut off"),
        ("[]", "holds no timings"),
    ],
)
def test_damaged_timings_are_an_error(tmp_path, text, message):
    (tmp_path / "timings.json").write_text(text)

    with pytest.raises(FileError, match=message):
        load_timings(tmp_path / "timings.json")


# A slowdown so far past any load that the test does not hang on timing.
BARE = {"type": "object"}
FAST, SLOW = (tool("look", f"time.sleep({seconds}) or text('fine')", schema=BARE) for seconds in (0, 0.09))
PATIENT = "latency: {floor_ms: 30, warmup: 0, budget_seconds: 100}"


def test_a_slowdown_against_the_old_server_is_a_warning(check, config, server, tmp_path):
    config(PATIENT)
    old = Scripted(tmp_path, "old")
    old.serving(FAST)
    outcome = check("--against-server", shlex.join(old.command), *server.serving(SLOW))

    assert (outcome.code, behaviour(outcome)) == (2, [("latency.slower:look", "warning", "counts")])
    assert outcome.json["latency"]["against"] == "server"


def test_a_slowdown_since_the_saved_timings_is_a_warning(check, save, config, server):
    config(PATIENT)
    save(*server.serving(FAST))
    outcome = check(*server.serving(SLOW))

    assert (outcome.code, behaviour(outcome)) == (2, [("latency.slower:look", "warning", "counts")])


def test_low_confidence_is_exit_5_on_request_and_hides_nothing(check, save, config, server, tmp_path):
    config("")
    command, path = server.serving(FAST), tmp_path / "seatrial-timings.json"
    save(*command)
    timings = json.loads(path.read_text())
    del timings["tools"]["look"]["samples_ms"][3:]
    path.write_text(json.dumps(timings))

    assert (check(*command).code, check("--fail-on-low-confidence", *command).code) == (0, 5)
    assert check("--fail-on-low-confidence", *server.serving(FAST | {"answer": "text({})"})).code == 3
    path.unlink()
    assert check("--fail-on-low-confidence", *server.serving(FAST)).code == 5


def test_a_server_that_dies_of_a_ping_is_still_timed(check, save, config, server):
    config(PATIENT)
    command = server.serving(FAST, ping="crash()")
    save(*command)
    outcome = check(*command)

    assert (outcome.code, behaviour(outcome), outcome.json["latency"]["not_timed"]) == (0, [], [])
