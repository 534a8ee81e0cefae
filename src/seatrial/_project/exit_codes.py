"""The exit codes of `check`, and of the commands that judge as it does."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from seatrial._project.settings import CheckSettings
from seatrial._severity import Severity

if TYPE_CHECKING:
    from seatrial._findings import Report

LOW_CONFIDENCE_RULE = "latency.low-confidence"

EXIT_ERROR = 4
EXIT_LOW_CONFIDENCE = 5
WORST_FIRST = (EXIT_ERROR, 3, 2, 1, EXIT_LOW_CONFIDENCE)


class Outcome(NamedTuple):
    report: Report
    code: int


def exit_code(report: Report, settings: CheckSettings) -> int:
    worst = report.worst
    if worst is not None and settings.fail_on != "never" and worst.rank >= Severity(settings.fail_on).rank:
        return worst.rank
    is_unsure = any(found.rule == LOW_CONFIDENCE_RULE for found in (*report.findings, *report._hidden))
    return EXIT_LOW_CONFIDENCE if is_unsure and settings.fail_on_low_confidence else 0
