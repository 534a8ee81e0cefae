"""All that one tool, prompt, resource or template answered."""

from __future__ import annotations

from functools import cached_property

from seatrial._calls.model import Case, Purpose, Result
from seatrial._calls.paging import Walk
from seatrial._calls.parameters import Parameter
from seatrial._calls.planner import Subject
from seatrial._calls.rows import main_list
from seatrial._calls.runner import LateCrash
from seatrial._core.json_values import ABSENT, one_line

SLOW_SECONDS = 3.0  # a subject that never answers sooner is not varied


class Observation:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.results: list[Result] = []  # of the calls that were sent
        self.by_call: dict[str, list[Result]] = {}  # the same, by `Case.key`
        self.walks: list[Walk] = []
        self.late_crashes: list[LateCrash] = []
        self.not_sent = ""  # why the last call that was held back was
        self._rests: dict[tuple[str, Parameter], str] = {}

    def add(self, result: Result) -> None:
        for cached in ("steady", "failures", "working"):
            vars(self).pop(cached, None)
        self.results.append(result)
        self.by_call.setdefault(result.case.key, []).append(result)

    def fixed_part(self) -> Observation:
        """The same without the calls that depend on the server's data."""
        part = Observation(self.subject)
        for result in self.results:
            if result.case.purpose in (Purpose.VALID, Purpose.INVALID):
                part.add(result)
        return part

    @property
    def valid(self) -> list[Result]:
        """The results of the fixed calls, which are the same whatever data the server has."""
        return [result for result in self.results if result.case.purpose is Purpose.VALID]

    @property
    def invalid(self) -> list[Result]:
        return [result for result in self.results if result.case.purpose is Purpose.INVALID]

    @property
    def answers(self) -> list[Result]:
        """The fixed calls that succeeded."""
        return [result for result in self.valid if result.succeeded]

    @property
    def firsts(self) -> list[Result]:
        """The first result of each of the fixed calls."""
        firsts: dict[str, Result] = {}
        for result in self.valid:
            firsts.setdefault(result.case.label, result)
        return sorted(firsts.values(), key=lambda result: self.subject.place_of(result.case))

    @cached_property
    def steady(self) -> list[Result]:
        """The first result of each call that the schema allows, if its repeats all ended alike."""
        allowed = (results for results in self.by_call.values() if results[0].case.purpose is not Purpose.INVALID)
        return [first for first, *others in allowed if all(one.ending is first.ending for one in others)]

    @cached_property
    def failures(self) -> list[Result]:
        """The steady calls that were turned down, the shortest first."""
        return sorted((result for result in self.steady if result.failed), key=lambda result: len(result.case.key))

    @cached_property
    def working(self) -> list[Result]:
        return [result for result in self.steady if self.subject.is_reached_by(result)]

    @property
    def is_reached(self) -> bool:
        return any(one.case.purpose is not Purpose.INVALID and self.subject.is_reached_by(one) for one in self.results)

    @property
    def is_slow(self) -> bool:
        seconds = (result.call.seconds for result in self.results if result.succeeded)
        return min(seconds, default=0) >= SLOW_SECONDS

    @property
    def control(self) -> Result | None:
        """The working call to vary: one with data, with the fewest arguments, and then with the most rows."""
        plain = [result for result in self.working if result.case.purpose is not Purpose.BOUNDARY]
        return min(
            plain, key=lambda one: (not one.has_data, self._size(one.case), -len(main_list(one.rows))), default=None
        )

    def twin(self, case: Case, parameter: Parameter) -> Result | None:
        """A working call that differs from this one in the parameter alone, if possible by leaving it out."""
        rest = self.without(case, parameter)
        twins = [one for one in self.working if one.case.key != case.key and self.without(one.case, parameter) == rest]
        return min(twins, key=lambda one: parameter.value_in(one.case.arguments) is not ABSENT, default=None)

    def is_repeated(self, case: Case) -> bool:
        return len(self.by_call.get(case.key, ())) > 1

    def without(self, case: Case, parameter: Parameter) -> str:
        if (key := (case.key, parameter)) not in self._rests:
            rest = self.subject.signature.changed(case.arguments, parameter, ABSENT)
            self._rests[key] = one_line(rest, sort_keys=True)
        return self._rests[key]

    def _size(self, case: Case) -> int:
        return sum(one.value_in(case.arguments) is not ABSENT for one in self.subject.signature.parameters)
