"""All that one tool, prompt, resource or template answered."""

from __future__ import annotations

from seatrial._calls.model import Purpose, Result
from seatrial._calls.planner import Subject
from seatrial._calls.runner import LateCrash


class Observation:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.results: list[Result] = []  # of the calls that were sent
        self.late_crashes: list[LateCrash] = []
        self.not_sent = ""  # why the last call that was held back was

    @property
    def valid(self) -> list[Result]:
        return [result for result in self.results if result.case.purpose is Purpose.VALID]

    @property
    def invalid(self) -> list[Result]:
        return [result for result in self.results if result.case.purpose is Purpose.INVALID]

    @property
    def answers(self) -> list[Result]:
        """The valid calls that succeeded."""
        return [result for result in self.valid if result.succeeded]

    @property
    def firsts(self) -> list[Result]:
        """The first result of each of the valid calls."""
        firsts: dict[str, Result] = {}
        for result in self.valid:
            firsts.setdefault(result.case.label, result)
        return list(firsts.values())
