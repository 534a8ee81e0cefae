"""The exit codes of `check`, and of the commands that judge as it does."""

from __future__ import annotations

from typing import NamedTuple

from seatrial._config.settings import CheckSettings, FailOn
from seatrial._core.findings import Severity
from seatrial._core.report import RunReport

LOW_CONFIDENCE_RULE = "latency.low-confidence"

EXIT_ERROR = 4
EXIT_LOW_CONFIDENCE = 5
WORST_FIRST = (EXIT_ERROR, 3, 2, 1, EXIT_LOW_CONFIDENCE)


class Outcome(NamedTuple):
    """A finished run: its report, and its exit code."""

    report: RunReport
    code: int
    fail_on: FailOn = "breaking"  # the least severity that failed it, for formats that mark failures


def check_outcome(report: RunReport, settings: CheckSettings) -> Outcome:
    worst = report.worst
    if worst is not None and settings.fail_on != "never" and worst.rank >= Severity(settings.fail_on).rank:
        return Outcome(report, worst.rank, settings.fail_on)
    is_unsure = any(found.rule == LOW_CONFIDENCE_RULE for found in (*report.findings, *report.hidden))
    return Outcome(
        report, EXIT_LOW_CONFIDENCE if is_unsure and settings.fail_on_low_confidence else 0, settings.fail_on
    )
