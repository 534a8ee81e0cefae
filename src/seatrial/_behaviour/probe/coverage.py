"""Which tools gave an answer, why each other one did not, and the rules that read the run as a whole."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.replies import call_text
from seatrial._calls.model import Result
from seatrial._calls.parameters import FIXED_ROLES, NAMING_ROLES, Role
from seatrial._calls.permissions import LIFTED_BY_NAMING, Refusal, is_read_only
from seatrial._calls.planner import Skipped
from seatrial._core.findings import Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.rules import Evidence, rule
from seatrial._core.text import count, listing, shorten, visible

_MOST_NOTES = 6
_NOT_ITS_TO_CALL = (*LIFTED_BY_NAMING, Refusal.SKIPPED)


@dataclass(frozen=True)
class Reach:
    """What a run reached."""

    names: Sequence[str]  # of the listed tools
    reached: list[str]
    observations: Mapping[str, Observation]
    skipped: Sequence[Skipped]
    words: Mapping[str, str]  # by tool, what its most telling failure said
    least_percent: float | None = None

    @cached_property
    def allowed(self) -> list[str]:
        """The tools that the run may call."""
        barred = {one.name for one in self.skipped if one.kind == "tool" and one.reason in _NOT_ITS_TO_CALL}
        return sorted(set(self.names) - barred)

    @cached_property
    def outages(self) -> dict[str, Result]:
        """By tool, a call that met missing credentials or a service that is down."""
        unreached = {name: seen for name, seen in sorted(self.observations.items()) if name not in self.reached}
        return {
            name: result
            for name, seen in unreached.items()
            for result in reversed(seen.failures)
            if result.said.is_outage or result.said.is_upstream_error
            if not any(one.role in FIXED_ROLES for one in seen.subject.made_up(result.case))
        }

    def to_dict(self) -> JsonObject:
        unreached = [
            {"name": name, "reason": self.reason(name)} for name in sorted(set(self.names) - set(self.reached))
        ]
        return {"total": len(self.names), "reached": self.reached, "unreached": unreached}

    def reason(self, name: str) -> str:
        if skipped := next((one.reason for one in self.skipped if (one.kind, one.name) == ("tool", name)), ""):
            return "it may write" if skipped in LIFTED_BY_NAMING else f"it {skipped}"
        seen = self.observations[name]
        if not seen.results:
            return f"it {Refusal.NO_CALLS_LEFT}"
        if name not in self.words:
            return "it crashed or gave no reply"
        if not seen.subject.takes_learned_values and is_read_only(seen.subject.item):
            return f'it said "{self.words[name]}", and by its name it may write, so it gets no learned value'
        return f'it said "{self.words[name]}"{self._remedy(seen)}'

    def _remedy(self, seen: Observation) -> str:
        name, result = seen.subject.name, telling_failure(seen)
        if result is None or result.is_throttled:
            return "; slow down with --rate or probe.rate"
        if name in self.outages:
            return "; give the server its credentials with --env" if result.said.lacks_credentials else ""
        names = (one for one in seen.subject.signature.having(*NAMING_ROLES) if one.is_always_required)
        doubtful = seen.subject.made_up(result.case) or list(names)
        likeliest = [one for one in doubtful if one.role in (*NAMING_ROLES, *FIXED_ROLES, Role.CODE)] or doubtful
        if likeliest:
            return f"; give a real {listing(dict.fromkeys(one.name for one in likeliest), most=3)} in probe.values"
        return f"; give its arguments in probe.tools.{name}" if seen.subject.signature.parameters else ""

    def notes(self, without: Collection[str]) -> Iterator[str]:
        """One line for each tool that was called in vain, but for those in `without` and those that share an outage."""
        names = [name for name in sorted(self.words) if name not in self.outages and name not in without]
        for name in names[:_MOST_NOTES]:
            yield visible(f"Not reached: {shorten(name, 80)} ({self.reason(name)}).")
        if others := names[_MOST_NOTES:]:
            yield visible(f"Not reached either: {listing(others, most=12)}. `coverage` in the JSON report says why.")


def telling_failure(seen: Observation) -> Result | None:
    """Of the calls that did not work, the one with the fewest guesses in it."""
    results = [result for result in seen.steady if not result.is_lost] or seen.results
    in_vain = [result for result in results if not result.is_lost and not seen.subject.is_reached_by(result)]

    def doubt(result: Result) -> tuple[int, int]:
        fits = [origin.fit for origin in result.case.origins.values() if origin.is_learned]
        return len(seen.subject.made_up(result.case)) + any(fit < 50 for fit in fits) * 2, -min(fits, default=0)

    return min(in_vain, key=doubt, default=None)


@rule(
    "response.unavailable",
    Severity.WARNING,
    on=Reach,
    why="The server lacks credentials, or a service behind it is down, so nothing was learned about these tools.",
    fix="Give the server what it needs with --env, or start the service. To leave tools out, list them in probe.skip.",
)
def unavailable(reach: Reach) -> Iterator[Evidence]:
    if reach.outages:
        name, result = next(iter(reach.outages.items()))
        cause = "for want of credentials" if result.said.lacks_credentials else "since a service is down"
        evidence = f"fails: {visible(call_text(result.case))}\n  {visible(reach.words[name])}"
        yield Evidence(visible(f"{listing(reach.outages)} cannot answer, {cause}"), evidence=evidence)


@rule(
    "response.low-coverage",
    Severity.BREAKING,
    on=Reach,
    why="Fewer of the tools that may be called gave an answer than --min-coverage demands.",
    fix="Give the server data, or give real arguments in probe.values or probe.tools.",
)
def low_coverage(reach: Reach) -> Iterator[Evidence]:
    least, reached, allowed = reach.least_percent, len(reach.reached), len(reach.allowed)
    if least and (not allowed or 100 * reached < least * allowed):
        share = f"{reached:,} of the {count(allowed, 'tool')} that may be called" if allowed else "no tool"
        missed = (f"{name}: {reach.reason(name)}" for name in reach.allowed if name not in reach.reached)
        evidence = "\n".join(map(visible, list(missed)[:20]))
        yield Evidence(f"reached {share}, which is less than {least:g}%", evidence=evidence)
