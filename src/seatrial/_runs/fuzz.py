"""The fuzz run: a seeded search on a server that it may break, and the scenarios that repeat what it found."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seatrial._behaviour.fuzz.report import report_of
from seatrial._behaviour.fuzz.runner import ResettingRunner
from seatrial._behaviour.fuzz.search import Fuzzer
from seatrial._behaviour.probe.prober import Probe
from seatrial._behaviour.scenarios.file import load_scenarios, scenarios_from, scenarios_text
from seatrial._calls.folders import scratch_folder
from seatrial._calls.model import Result
from seatrial._calls.runner import Pace
from seatrial._calls.server_files import ServerFiles
from seatrial._calls.settings import ThrowawaySettings
from seatrial._config.flags import CheckOptions, FuzzFlags, Parallelism, VetFlags
from seatrial._config.settings import CheckSettings
from seatrial._config.targets import Target
from seatrial._core.errors import FileError, ServerError, UnreachableError
from seatrial._core.escapes import yaml_text
from seatrial._core.files import read_bytes
from seatrial._core.findings import Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.report import RunReport
from seatrial._core.text import count, listing, shorten, visible
from seatrial._protocol.connector import Connector
from seatrial._runs.exit_codes import Outcome
from seatrial._runs.explored_scenarios import append_yaml
from seatrial._runs.grading import graded
from seatrial._runs.many_servers import Progress, run_targets
from seatrial._runs.masking import masked
from seatrial._runs.traffic import recorded_sample
from seatrial._runs.vet import WORST_FIRST, code_for_error, vet_outcome
from seatrial._snapshot.capture import capture_server

EXIT_INTERRUPTED = 128 + signal.SIGINT

_FEWEST_CALLS, _CALLS_A_TOOL = 2_500, 120
_WRITES = (
    "Faults that `seatrial fuzz` found. Replaying these workflows WRITES to the server and its files: "
    "run them with --sandbox, or on data that may be destroyed."
)


def run_fuzz(
    targets: Sequence[Target],
    flags: FuzzFlags,
    *,
    save_to: Path | None = None,
    parallelism: Parallelism | None = None,
    progress: Progress | None = None,
) -> Outcome:
    """Fuzz each server. For a lone one, raises UnreachableError if it cannot be had, and Ctrl-C gives a report."""
    known = _saved_ids(save_to) if save_to else set()  # before any call, so that a wrong file costs no run
    workflows: dict[Target, list[JsonObject]] = {target: [] for target in targets}

    def run(target: Target) -> Outcome:
        report = _fuzz(target, flags, workflows[target], progress if len(targets) == 1 else None)
        outcome = vet_outcome(report, VetFlags(strict=flags.strict).settings(target.config).strict)
        return outcome._replace(code=EXIT_INTERRUPTED) if report.details.get("interrupted") else outcome

    outcome = run_targets(targets, run, parallelism, progress, code_for=code_for_error, worst_first=WORST_FIRST)
    if save_to is None:
        return outcome
    notes = (*outcome.report.notes, *_save(save_to, workflows, known, outcome.report))
    return outcome._replace(report=replace(outcome.report, notes=notes))


def fuzz_in_process(target: Target, flags: FuzzFlags, *, sandbox: bool) -> Outcome:
    """As `run_fuzz`, for a program that must get its own Ctrl-C."""
    server = replace(target.server, sandbox=True) if sandbox else target.server
    outcome = run_fuzz([Target(target.config, lambda: server, target.name)], flags)
    if outcome.code == EXIT_INTERRUPTED:
        raise KeyboardInterrupt
    return outcome


@masked
def _fuzz(target: Target, flags: FuzzFlags, workflows: list[JsonObject], progress: Progress | None) -> RunReport:
    server, settings, overlay = target.server, flags.calls.settings(target.config), None
    if server.sandbox or flags.disposable:
        settings = ThrowawaySettings(*settings)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        if server.sandbox:
            from seatrial._transport.sandbox import sharing_overlay

            server, overlay = stack.enter_context(sharing_overlay(server))
            for given in ServerFiles(server).data_folders[:1]:
                with contextlib.suppress(OSError):  # it also lets markers be planted beside the folder
                    overlay.plant_folder(f"{given}-seatrial")
        connector = stack.enter_context(Connector(server, target.transcript))
        try:
            session, _, snapshot = capture_server(connector, resources=target.settings.resources)
        except ServerError as error:
            raise UnreachableError(error.message, hint=error.hint) from None
        most = settings.max_calls or max(_FEWEST_CALLS, _CALLS_A_TOOL * len(snapshot.tools))
        pace = Pace(settings.rate, most)

        def show(result: Result) -> None:
            if progress:
                found = f", {count(len(proofs), 'finding')}" if (proofs := fuzzer.suspects.proofs) else ""
                progress(f"{pace.calls:,} of {count(most, 'call')}{found}: {visible(shorten(result.case.name, 40))}")

        runner = ResettingRunner(
            connector, session, settings.leave, pace, overlay, show, keeps_transcript=flags.keeps_transcript
        )
        probe = Probe(runner, snapshot, settings, folder)
        probe.traffic = recorded_sample(target, CheckOptions(CheckSettings(traffic=flags.traffic)), snapshot)
        fuzzer, is_interrupted = Fuzzer(probe, runner, flags.seed), False
        try:
            fuzzer.run()
        except KeyboardInterrupt as stop:
            if getattr(stop, "number", signal.SIGINT) != signal.SIGINT:
                raise
            is_interrupted = True
        report = report_of(fuzzer, probe, flags.seed, is_interrupted=is_interrupted)
    if runner.gone and report.worst is not Severity.BREAKING:
        raise UnreachableError(runner.gone.message, hint="Run the server's command by hand to see why.")
    report = graded(report, target.config, target.name)
    proofs = (fuzzer.suspects.proofs.get(found.id) for found in report.findings)
    workflows += (target.secrets.mask_json(proof.workflow) for proof in proofs if proof and proof.workflow)
    return report


def _saved_ids(path: Path) -> set[tuple[str, str]]:
    """The workflows that a file has, each with its server. Raises FileError if it is no scenario file."""
    if not (nearest := next(one for one in path.absolute().parents if one.exists())).is_dir():
        raise FileError(f"cannot write {path}: {nearest.name} is not a folder", hint="Name a file in another folder.")
    is_empty = not path.exists() or not read_bytes(path).strip()
    return set() if is_empty else {(one.server, one.id) for one in load_scenarios(path)}


def _save(
    path: Path, workflows: dict[Target, list[JsonObject]], known: set[tuple[str, str]], report: RunReport
) -> list[str]:
    """Add the workflows that the file lacks, and say what was done."""
    added = 0
    for target, own in workflows.items():
        if new := [one for one in own if (target.name, one["id"]) not in known]:
            text = scenarios_text((), new, description=_WRITES) + (
                yaml_text({"server": target.name}) if target.name else ""
            )
            append_yaml(path, text, separator="---\n", check=scenarios_from)
            added += len(new)
    saved = {one["id"] for own in workflows.values() for one in own}
    notes = [f"Added {count(added, 'workflow')} to {path}. `check` replays it once `scenarios` names it."]
    if not added:
        notes = [f"Nothing was added to {path}: {'it has them all' if saved else 'there is no failure to repeat'}."]
    if unsaved := [one.id for one in report.findings if one.id not in saved and one.severity is not Severity.INFO]:
        notes.append(f"No workflow repeats {listing(unsaved)}.")
    return notes
