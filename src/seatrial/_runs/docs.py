"""Keeping CONTRACT.md current."""

import json
from pathlib import Path
from typing import NamedTuple

from seatrial._config.file import in_ci
from seatrial._config.flags import CallFlags
from seatrial._config.settings import DocsSettings
from seatrial._config.targets import Target
from seatrial._core.errors import FileError, UsageError
from seatrial._core.json_values import JsonObject
from seatrial._core.report import Report, RunReport
from seatrial._report.markdown_sections import text_between_markers, write_between_markers
from seatrial._runs import state
from seatrial._runs.baseline import capture_target, capture_twice, load_baseline
from seatrial._runs.masking import masked
from seatrial._snapshot.formats.baseline import stored_form
from seatrial._snapshot.model import FullSnapshot
from seatrial._snapshot.storage import load_snapshot
from seatrial._version import __version__

_PART = "contract"
_SOURCES = "docs.json"  # in .seatrial: all that the page was last made from, and the page


class DocsPage(NamedTuple):
    """The generated part of CONTRACT.md, beside what the file holds now."""

    path: Path
    text: str
    on_disk: str | None  # the part between the markers, if the file has one
    notes: tuple[str, ...] = ()  # on what a probe reached

    @property
    def is_stale(self) -> bool:
        return self.text != self.on_disk

    def changed_lines(self) -> list[str]:
        import difflib

        diff = difflib.unified_diff((self.on_disk or "").split("\n"), self.text.split("\n"), n=0, lineterm="")
        return [f"{line[0]} {line[1:]}" for line in list(diff)[2:] if line[1:] and not line.startswith("@@")]

    def write(self) -> None:
        if self.is_stale:
            write_between_markers(self.path, _PART, self.text)


def docs_path(target: Target) -> Path:
    return target.path_of("docs", "path", target.config.section("docs", DocsSettings).path)


def _draft_page(
    path: Path, snapshot: FullSnapshot, baseline: FullSnapshot | None, probe: JsonObject | None
) -> DocsPage:
    """Draft the page. Without `probe`, the file's probed sections are kept. The baseline says which values vary."""
    from seatrial._report.contract_page import contract_page, is_same_page, kept_sections
    from seatrial._snapshot.unstable import normalized, with_placeholders

    old = text_between_markers(path, _PART)
    observed = kept_sections(old or "", snapshot) if probe is None else _observed(probe, snapshot, baseline)
    text = contract_page(normalized(with_placeholders(snapshot, baseline or snapshot)), observed)
    return DocsPage(path, old if old and is_same_page(text, old, snapshot) else text, old)


def _observed(probe: JsonObject, snapshot: FullSnapshot, baseline: FullSnapshot | None) -> dict[str, str]:
    """The probed sections, with the baseline's shapes so that a list that is empty today keeps its fields."""
    from seatrial._behaviour.probe.changes import standing_shapes
    from seatrial._report.contract_page import observed_sections

    return observed_sections(probe, standing_shapes(baseline, snapshot) if baseline else {})


@masked
def run_docs(target: Target, path: Path | None, *, saved: str | None, probe: bool, calls: CallFlags) -> DocsPage:
    """Draft the page from a saved snapshot, or from the server in the revision that `check` would speak."""
    path = path or docs_path(target)
    if saved is not None:
        if probe:
            raise UsageError("a snapshot cannot be probed", hint="Name the server instead, or leave out --probe.")
        return _draft_page(path, load_snapshot(saved), None, None)
    baseline = load_baseline(target) if target.baseline_path.exists() else None
    snapshot = capture_target(target, like=baseline) if baseline else _capture_for_page(target, path)
    if not probe:
        return _draft_page(path, snapshot, baseline, None)
    from seatrial._runs.probing import probe_for_docs

    snapshot, report = probe_for_docs(target, snapshot, calls)
    page = _draft_page(path, snapshot, baseline, target.secrets.mask_json(report.details["probe"]))
    return page._replace(notes=tuple(report.notes))


def _capture_for_page(target: Target, path: Path) -> FullSnapshot:
    """Capture a server that has no baseline. Version 0.1 declared no capabilities, and its page stands while true."""
    from seatrial._report.contract_page import is_from_first_release

    if target.server.capabilities is None and is_from_first_release(text_between_markers(path, _PART)):
        plain = capture_twice(target, like=FullSnapshot())
        if not _draft_page(path, plain, None, None).is_stale:
            return plain
    return capture_twice(target)


def refresh_docs(target: Target, snapshot: FullSnapshot, report: RunReport) -> Report:
    """Bring the page up to date, and say so in a note. A page that cannot be written is only a note too."""
    if not target.config.has("docs") or not target.config.section("docs", DocsSettings).on_check or in_ci():
        return Report()
    observed = target.secrets.mask_json(report.details["probe"]) if "probe" in report.details else None
    path = docs_path(target)
    stored = [stored_form(side) for side in (snapshot, report.before) if side]

    def sources() -> str:
        return json.dumps([__version__, stored, observed, text_between_markers(path, _PART)])

    try:
        # Drawing the page up would be a tenth of a quick check, and most checks change nothing.
        if state.holds(target, _SOURCES, sources()):
            return Report()
        page = _draft_page(path, snapshot, report.before, observed)
        page.write()
        state.keep_file(target, _SOURCES, sources())
    except FileError as error:
        return Report(notes=(f"The docs may not be current: {error.message}. {error.hint}",))
    return Report(notes=(f"Updated {path}.",) if page.is_stale else ())


def refresh_written_docs(target: Target, baseline: FullSnapshot) -> tuple[str, ...]:
    """Make an existing page follow a new baseline, since the failing check before it left the page alone."""
    if not docs_path(target).exists():
        return ()
    return refresh_docs(target, baseline, RunReport(before=baseline)).notes
