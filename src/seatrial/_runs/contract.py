"""A consumer's contract file: where it is, writing a first one, and validating a server against it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from seatrial._behaviour.contract.examples import example_finding, examples_for
from seatrial._behaviour.contract.generate import Draft, draft_contract
from seatrial._behaviour.contract.interface import interface_findings, resource_for, unlisted_findings
from seatrial._behaviour.contract.model import Contract
from seatrial._behaviour.requests import Replayer
from seatrial._calls.runner import Runner
from seatrial._config.behaviour import ContractSettings
from seatrial._config.settings import FailOn
from seatrial._config.targets import Target
from seatrial._core.errors import FileError
from seatrial._core.files import write_atomic
from seatrial._core.findings import verdict_for, worst_first, worst_of
from seatrial._core.report import Check, RunReport
from seatrial._core.text import count, listing
from seatrial._protocol.connector import Connector
from seatrial._runs.baseline import capture_target
from seatrial._snapshot.capture import capture_session
from seatrial._snapshot.model import FullSnapshot, identity_of

FAIL_ON: dict[str, FailOn] = {"strict": "info", "lenient": "breaking", "report": "never"}


def contract_path(target: Target, given: Path | None = None) -> Path:
    return given or target.path_of("contract", "path", target.config.section("contract", ContractSettings).path)


def generate_contract(target: Target, path: Path | None, globs: Sequence[str], *, force: bool) -> Draft:
    """Without a path, nothing is written."""
    if path and path.exists() and not force:
        raise FileError(f"{path} already exists", hint="Edit it, or replace it with --force.")
    draft = draft_contract(capture_target(target), globs)
    if path:
        write_atomic(path, draft.text)
    return draft


def validate_contract(
    target: Target, contract: Contract, *, named: Sequence[str] = (), pinned: bool = False
) -> RunReport:
    """`named` are tools that may be called; under `pinned`, the server may offer no more than the contract lists."""
    with Connector(target.server, target.transcript) as connector:
        session = connector.connect(declare=contract.capabilities)
        snapshot = capture_session(session, resources=bool(contract.resources))
        replayer, examples = Replayer(Runner(connector, session), snapshot), examples_for(contract, snapshot)
        judged = [
            example_finding(key, example, contract.source, replayer, snapshot, named) for key, example in examples
        ]
    unlisted = unlisted_findings(contract, snapshot) if pinned else ()
    findings = worst_first([*interface_findings(contract, snapshot), *filter(None, judged), *unlisted])
    scope = contract.contents + (f", with {count(len(examples), 'call')}" if examples else "")
    summary = f"{count(len(findings), 'violation')} in {scope}" if findings else f"{contract.source} holds: {scope}"
    return RunReport(
        findings=findings,
        checks=(Check(id="contract", status=verdict_for(worst_of(findings)), summary=summary),),
        server=identity_of(snapshot),
        notes=tuple(_notes(contract, snapshot)),
        details={"contract": contract.source},
        command="contract",
    )


def _notes(contract: Contract, snapshot: FullSnapshot) -> list[str]:
    absent = [
        *(name for name, use in contract.tools.items() if not use.required and name not in snapshot.tools),
        *(name for name, use in contract.prompts.items() if not use.required and name not in snapshot.prompts),
        *(uri for uri, use in contract.resources.items() if not use.required and resource_for(uri, snapshot) is None),
    ]
    notes = [f"The server lacks {listing(absent)}, which the contract does not require."] if absent else []
    if not contract.capabilities and any(
        use.required and name not in snapshot.tools for name, use in contract.tools.items()
    ):
        notes.append("No client capabilities were declared. If the consumer has some, list them under `capabilities`.")
    if contract.server_name not in ("", snapshot.server_name):
        notes.append(
            f"The contract is for {contract.server_name}, and this server is {snapshot.server_name or 'unnamed'}."
        )
    return notes
