"""The exit codes of `check`, and of the commands that judge as it does."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from seatrial._config.settings import CheckSettings
from seatrial._core.findings import Severity

if TYPE_CHECKING:
    from seatrial._core.report import RunReport

LOW_CONFIDENCE_RULE = "latency.low-confidence"

EXIT_ERROR = 4
EXIT_LOW_CONFIDENCE = 5
WORST_FIRST = (EXIT_ERROR, 3, 2, 1, EXIT_LOW_CONFIDENCE)


class Outcome(NamedTuple):
    report: RunReport
    code: int


def exit_code(report: RunReport, settings: CheckSettings) -> int:
    worst = report.worst
    if worst is not None and settings.fail_on != "never" and worst.rank >= Severity(settings.fail_on).rank:
        return worst.rank
    is_unsure = any(found.rule == LOW_CONFIDENCE_RULE for found in (*report.findings, *report.hidden))
    return EXIT_LOW_CONFIDENCE if is_unsure and settings.fail_on_low_confidence else 0
