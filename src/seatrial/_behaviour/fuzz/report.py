"""The report of a fuzz run."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial._behaviour.fuzz.search import Fuzzer
from seatrial._behaviour.probe.notes import notes_on_settings, notes_on_slow, notes_on_uncalled
from seatrial._behaviour.probe.prober import Probe
from seatrial._behaviour.probe.report import once_for_the_server
from seatrial._calls.permissions import LIFTED_BY_NAMING
from seatrial._core.findings import Finding, Severity, verdict_for, worst_first, worst_of
from seatrial._core.report import Check, RunReport
from seatrial._core.rules import judge
from seatrial._core.text import count, listing
from seatrial._snapshot.model import identity_of

_TO_CALL_ALL = (
    "To call every tool, add --sandbox, or --disposable if the server's data may be destroyed. "
    "Without either, no chain of writes and no canary is tried."
)


def report_of(fuzzer: Fuzzer, probe: Probe, seed: int, *, is_interrupted: bool) -> RunReport:
    reach, dispatcher = fuzzer.reach(), probe.runner.dispatcher
    proved = once_for_the_server(proof.finding for proof in fuzzer.suspects.proofs.values())
    findings = worst_first([*proved, *(() if is_interrupted else judge(reach))])
    calls, may_write = dispatcher.pace.calls, dispatcher.leave.every_tool
    seen = {
        "response": f"{count(calls, 'call')} with seed {seed}" if fuzzer.reached else "",
        "results": "each answer is well formed" if fuzzer.reached else "",
        "state": f"followed the writes of {count(len(fuzzer.chained), 'tool')}" if fuzzer.chained else "",
        "effects": ("no hint was broken, and no canary had an effect" if may_write else "no read changed an answer")
        if fuzzer.reached
        else "",
    }
    unseen = {"state": "no write could be followed" if may_write else "needs --sandbox or --disposable"}
    checks = (_check(id, summary, unseen.get(id, "no call succeeded"), findings) for id, summary in seen.items())
    notes = [
        *(note for note in notes_on_uncalled(probe.skipped, remedy=_TO_CALL_ALL)),
        *reach.notes(without={found.name for found in findings}),
        *notes_on_settings(probe.settings, probe.snapshot, [one.subject for one in probe.observations.values()]),
        *notes_on_slow(fuzzer.slow),
        *_notes_on_run(fuzzer, seed, bool(findings), is_interrupted),
    ]
    if not may_write and not any(one.reason in LIFTED_BY_NAMING for one in probe.skipped):
        notes.append(_TO_CALL_ALL)
    return RunReport(
        findings=findings,
        checks=tuple(checks),
        server=identity_of(probe.snapshot),
        notes=tuple(notes),
        details={
            "coverage": reach.to_dict(),
            "seed": seed,
            "calls": calls,
            **({"interrupted": True} if is_interrupted else {}),
        },
        command="vet",
        after=probe.snapshot,
    )


def _check(family: str, summary: str, reason: str, findings: tuple[Finding, ...]) -> Check:
    if own := [found for found in findings if found.family == family and found.severity is not Severity.INFO]:
        return Check(id=family, status=verdict_for(worst_of(own)), summary=count(len(own), "problem"))
    return Check(id=family, status="pass" if summary else "skipped", summary=summary or reason)


def _notes_on_run(fuzzer: Fuzzer, seed: int, has_findings: bool, is_interrupted: bool) -> Iterator[str]:
    if is_interrupted:
        yield "The run was interrupted, so this is what it had found by then."
    elif fuzzer.unfinished:
        yield f"The calls ran out during {listing(fuzzer.unfinished)}. Raise --max-calls to finish."
    if unproved := fuzzer.suspects.unproved:
        yield f"No call was left to confirm {count(unproved, 'suspected fault')}. Raise --max-calls."
    if has_findings:
        yield f"The same calls are made again with --seed {seed}{', the default' * (not seed)}."
