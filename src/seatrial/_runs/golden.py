"""The folder of goldens: recording one, replaying them all, and removing some."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from seatrial._behaviour.golden.file import file_name, golden_text, load_golden
from seatrial._behaviour.golden.model import Golden
from seatrial._behaviour.golden.replay import mismatch_finding, not_run_finding, result_for
from seatrial._behaviour.golden.view import ComparableResult
from seatrial._behaviour.paths import path_text
from seatrial._behaviour.requests import NoAnswerError, Replayer, secret_in_argument
from seatrial._calls.permissions import is_read_only
from seatrial._calls.runner import Pace, Runner
from seatrial._config.behaviour import GoldenSettings, ProbeSettings
from seatrial._config.targets import Target
from seatrial._core.errors import FileError, ServerError, UsageError
from seatrial._core.files import write_atomic
from seatrial._core.findings import Finding
from seatrial._core.json_values import JsonObject, one_line, parse_json, strings_in
from seatrial._core.report import Check, Report, RunReport
from seatrial._core.secrets import Secrets
from seatrial._core.text import count, listing, shorten, suggestion
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session
from seatrial._snapshot.capture import capture_session
from seatrial._snapshot.model import FullSnapshot, identity_of
from seatrial._snapshot.released_masks import respelled_json
from seatrial._transport.server import secrets_of


class Saved(NamedTuple):
    path: Path
    golden: Golden
    replaced: bool
    warnings: list[str]


def goldens_folder(target: Target, given: Path | None = None) -> Path:
    return given or target.path_of("golden", "dir", target.config.section("golden", GoldenSettings).dir)


def load_goldens(*folders: Path) -> dict[Path, Golden]:
    for folder in folders:
        if folder.exists() and not folder.is_dir():
            raise FileError(f"{folder} is not a folder", hint="Name the folder that holds the goldens.")
    paths = (path for folder in folders for path in sorted(folder.glob("*.json")) if not path.name.startswith("."))
    return {path: load_golden(path) for path in paths}


def has_goldens(folder: Path, tool: str | None = None) -> bool:
    try:
        return any(tool in (None, golden.tool) for golden in load_goldens(folder).values())
    except FileError:
        return True  # which the run that reads them reports


def chosen_goldens(folders: Sequence[Path], tool: str | None, args: JsonObject | None = None) -> dict[Path, Golden]:
    """At least one, or an error."""
    goldens = load_goldens(*folders)
    if not goldens:
        message = f"there are no goldens in {listing(map(str, folders), last='or')}"
        raise FileError(message, hint="Save one with `seatrial golden save --tool NAME`.")
    of_tool = {path: golden for path, golden in goldens.items() if tool in (None, golden.tool)}
    if tool is not None and not of_tool:
        tools = dict.fromkeys(golden.tool for golden in goldens.values())
        raise UsageError(f"there is no golden for {tool!r}", hint=suggestion(tool, tools, "tools with goldens"))
    if args is None:
        return of_tool
    chosen = {path: one for path, one in of_tool.items() if one.call_id == one._replace(args=args).call_id}
    if not chosen:
        message = f"there is no golden for {tool!r} with {shorten(one_line(args))}"
        raise UsageError(message, hint="`seatrial golden list` shows the arguments of each.")
    return chosen


@contextlib.contextmanager
def _connected(target: Target, capabilities: Sequence[str] | None = None) -> Iterator[tuple[Replayer, FullSnapshot]]:
    with Connector(target.server, target.transcript) as connector:
        session = connector.connect(declare=capabilities)
        snapshot = capture_session(session, resources=False)
        yield Replayer(Runner(connector, session), snapshot), snapshot


def save_golden(target: Target, folder: Path, tool: str, args: JsonObject, choices: Mapping[str, Any]) -> Saved:
    """`choices` are fields of the golden. One that is replaced keeps those that are not given."""
    settings = target.config.section("golden", GoldenSettings)
    golden = Golden(tool, args, {}, settings.mode, (), settings.mask_timestamps, settings.mask_uuids)
    earlier = {path: one for path, one in load_goldens(folder).items() if one.call_id == golden.call_id}
    path, golden = next(iter(earlier.items()), (folder / file_name(golden), golden))
    golden = golden._replace(scope="result", **choices)
    if path.exists() and not earlier:
        raise FileError(f"{path} holds the golden of another call", hint="Rename that file.")
    _refuse_secrets(args, secrets_of(target.server))
    with _connected(target) as (replayer, snapshot):
        golden = golden._replace(capabilities=snapshot.client_capabilities or ())
        try:
            golden = golden._replace(result=golden.normalized(result_for(golden, replayer, target.secrets)))
        except NoAnswerError as error:
            detail = "".join(f"\n  {line}" for line in error.evidence.splitlines())
            raise ServerError(error.message + detail, hint=error.hint or "Check the arguments.") from None
    _write(path, golden)
    warnings = [
        f"--allow {text} finds nothing in this answer" for text in ComparableResult(golden.result, golden.allow).unused
    ]
    if golden.result["isError"]:
        warnings.append("the tool answered with an error, so the golden expects that error")
    return Saved(path, golden, bool(earlier), warnings)


def _refuse_secrets(args: JsonObject, secrets: Secrets) -> None:
    for at, text in strings_in(args):
        if secrets.mask_contract(text) != text or secret_in_argument(str(at[-1]), text):
            hint = 'Write "${env:NAME}" in its place, in single quotes for the shell: it is filled in for each call.'
            raise UsageError(
                f"the argument {path_text(at)} holds a secret, and a golden keeps its arguments", hint=hint
            )


def _write(path: Path, golden: Golden) -> None:
    text = golden_text(golden)
    try:
        parse_json(text)
    except ValueError as error:  # as for a number too large for a float
        raise ServerError(f"the answer of {golden.tool} cannot be kept: {error}", hint="Choose another call.") from None
    write_atomic(path, text)


def compare_goldens(target: Target, goldens: Mapping[Path, Golden], *, update: bool = False) -> RunReport:
    """With `update`, an answer that differs replaces its golden and is no finding."""
    with _connected(target, max((one.capabilities for one in goldens.values()), key=len)) as (replayer, _):
        return _compared(target, replayer, goldens, update=update)


def goldens_for_check(
    target: Target, connector: Connector, session: Session, snapshot: FullSnapshot, rate: float | None
) -> Report:
    """Compare the goldens on a check's own start of the server."""
    folder = goldens_folder(target)
    if target.other_names and not has_goldens(folder) and not target.config.is_set_for(target.name, "check", "goldens"):
        return Report(checks=(Check(id="golden", status="skipped", summary=f"there are no goldens in {folder}"),))
    goldens = chosen_goldens([folder], None)
    runner = Runner(connector, session, pace=Pace(rate or target.config.section("probe", ProbeSettings).rate))
    report = _compared(target, Replayer(runner, snapshot), goldens, update=False)
    if not all(is_read_only(snapshot.tools.get(golden.tool, {})) for golden in goldens.values()):
        runner.session.connection.close()  # so that later calls get a start that no golden has written to
    runner.hand_back()
    return report


def _compared(target: Target, replayer: Replayer, goldens: Mapping[Path, Golden], *, update: bool) -> RunReport:
    findings: list[Finding] = []
    statuses: dict[Path, str] = {}
    snapshot = replayer.snapshot
    # Each was recorded on a fresh start, so none may see what another call did to the process.
    reads = {path: is_read_only(snapshot.tools.get(golden.tool, {})) for path, golden in goldens.items()}
    afresh = False
    for path in sorted(goldens, key=lambda path: (not reads[path], -len(goldens[path].capabilities))):
        found, statuses[path] = _replay(target, replayer, path, goldens[path], afresh=afresh, update=update)
        findings += [found] if found else []
        afresh = afresh or (not reads[path] and goldens[path].tool in replayer.snapshot.tools)
    updated = [path for path, status in statuses.items() if status == "updated"]
    matched = len(goldens) - len(findings) - len(updated)
    summary = f"{matched:,} of {count(len(goldens), 'golden')} matched" + (
        f"; {len(updated):,} updated" * bool(updated)
    )
    rows = [{"file": str(path), "tool": one.tool, "status": statuses[path]} for path, one in goldens.items()]
    return RunReport(
        findings=tuple(findings),
        checks=(Check(id="golden", status="fail" if findings else "pass", summary=summary),),
        server=identity_of(snapshot),
        notes=tuple(f"Updated {path}." for path in updated),
        details={"goldens": rows},
        command="golden",
    )


def _replay(
    target: Target, replayer: Replayer, path: Path, golden: Golden, *, afresh: bool, update: bool
) -> tuple[Finding | None, str]:
    try:
        result = result_for(golden, replayer, target.secrets, afresh=afresh)
    except NoAnswerError as error:
        return not_run_finding(golden, error, str(path)), "fail"
    respelled = golden._replace(result=respelled_json(golden.result, golden.normalized(result), target.server))
    found = mismatch_finding(respelled, result, str(path))
    if found is None or not update:
        return found, "fail" if found else "pass"
    whole = golden._replace(scope="result")
    _write(path, whole._replace(result=whole.normalized(result)))
    return None, "updated"


def delete_goldens(paths: Mapping[Path, Golden]) -> None:
    for path in paths:
        try:
            path.unlink()
        except OSError as error:
            raise FileError(f"cannot delete {path}: {error.strerror}", hint="Check its permissions.") from None
