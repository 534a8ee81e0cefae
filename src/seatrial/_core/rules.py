"""The rule registry. A rule is registered where it is defined, beside the code that finds its faults.

`@rule` is for a rule that is one function of one subject. `register` is for one that a longer walk or trial raises.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from seatrial._core.findings import Finding, Severity, explained_by
from seatrial._core.json_values import ABSENT, Json

# The families of each question, in the order of the rule reference.
FAMILIES = {
    "health": "stdout handshake catalog errors wire results startup shutdown http client poisoning",
    "drift": "server tool input output prompt resource",
    "behaviour": "response state effects latency golden contract scenario",
}

Subject = TypeVar("Subject")


class Evidence(NamedTuple):
    """What a rule's function saw. Its fields, but for `calls`, are the arguments of `Rule.finding`."""

    message: str
    kind: str = "server"
    name: str = ""
    path: str = ""
    key: str = ""
    before: Json = ABSENT
    after: Json = ABSENT
    witness: Json = ABSENT
    evidence: str = ""
    fix: str = ""
    severity: Severity | None = None
    advisory: bool = False
    causes: tuple[str, ...] = ()
    calls: tuple[Any, ...] = ()  # the cases that show it, for a run to repeat; the last is the one that goes wrong


class Rule(NamedTuple):
    """What a kind of finding means."""

    id: str
    severity: Severity
    why: str
    fix: str
    spec: str = ""  # a page of the specification, as in "2025-11-25/basic/transports#stdio"

    def finding(
        self,
        message: str,
        *,
        kind: str = "server",
        name: str = "",
        path: str = "",
        key: str = "",
        before: Json = ABSENT,
        after: Json = ABSENT,
        witness: Json = ABSENT,
        evidence: str = "",
        fix: str = "",
        severity: Severity | None = None,
        advisory: bool = False,
        causes: tuple[str, ...] = (),
    ) -> Finding:
        """A finding of this rule. Reports print `name` before `message`.

        `key` tells apart two findings in one place. `causes` are the starts of the ids of findings that would
        explain this one.
        """
        values = {"before": before, "after": after, "witness": witness}
        found = Finding(
            id=":".join(part for part in (self.id, name, path, key) if part),
            rule=self.id,
            severity=severity or self.severity,
            message=message,
            fix=fix or self.fix,
            kind=kind,
            name=name,
            path=path,
            evidence=evidence,
            advisory=advisory,
            _nulls=tuple(field for field, value in values.items() if value is None),
            **{field: value for field, value in values.items() if value is not ABSENT},
        )
        return explained_by(found, *causes) if causes else found

    def reporting(self, evidence: Evidence) -> Finding:
        return self.finding(**{name: value for name, value in evidence._asdict().items() if name != "calls"})


class _Logic(NamedTuple):
    module: str
    rule: Rule
    find: Callable[[Any], Iterable[Evidence]]


_rules: dict[str, Rule] = {}
_logic: dict[type, list[_Logic]] = {}


def register(id: str, severity: Severity, *, why: str, fix: str, spec: str = "") -> Rule:
    """Add a rule to the registry. Its id is kept for good."""
    if id in _rules or not kind_of(id.partition(".")[0]):
        raise ValueError(f"the rule id {id!r} is taken, or belongs to no family")
    _rules[id] = Rule(id, severity, why, fix, spec)
    return _rules[id]


def rule(
    id: str, severity: Severity, *, on: type[Subject], why: str, fix: str, spec: str = ""
) -> Callable[[Callable[[Subject], Iterable[Evidence]]], Rule]:
    """Register the decorated function as a rule that `judge` applies to each subject of the type `on`."""

    def decorate(find: Callable[[Subject], Iterable[Evidence]]) -> Rule:
        registered = register(id, severity, why=why, fix=fix, spec=spec)
        siblings = _logic.setdefault(on, [])
        siblings.append(_Logic(find.__module__, registered, find))
        siblings.sort(key=lambda logic: logic.module)  # so that the order of imports does not order the findings
        return registered

    return decorate


def evidence_about(subject: object) -> Iterator[tuple[Rule, Evidence]]:
    """What each rule that reads subjects of exactly this type sees in this one."""
    for _, registered, find in _logic.get(type(subject), ()):
        for evidence in find(subject):
            yield registered, evidence


def judge(subject: object) -> Iterator[Finding]:
    """The findings of every rule that reads subjects of exactly this type."""
    return (registered.reporting(evidence) for registered, evidence in evidence_about(subject))


def registered_rules() -> Mapping[str, Rule]:
    """The rules of the modules that have been imported so far, by id."""
    return _rules


def kind_of(family: str) -> str:
    """Health, drift or behaviour; empty for what is no family."""
    return next((kind for kind, families in FAMILIES.items() if family in families.split()), "")
