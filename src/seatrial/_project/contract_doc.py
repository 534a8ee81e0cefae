"""Keeping CONTRACT.md current."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from seatrial._errors import FileError, UsageError
from seatrial._findings import Report
from seatrial._json import JsonObject
from seatrial._project.baseline import capture_target, capture_twice, load_baseline
from seatrial._project.marked import text_between_markers, write_between_markers
from seatrial._project.settings import DocsSettings
from seatrial._project.targets import Target
from seatrial._report.contract_page import contract_page, kept_sections, observed_sections
from seatrial._snapshot.marks import steadied
from seatrial._snapshot.model import Snapshot
from seatrial._snapshot.storage import load_snapshot
from seatrial._snapshot.unstable import settled

_PART = "contract"


class Page(NamedTuple):
    path: Path
    text: str
    is_stale: bool

    def write(self) -> None:
        if self.is_stale:
            write_between_markers(self.path, _PART, self.text)


def docs_path(target: Target) -> Path:
    return target.own(target.config.resolve(target.config.section("docs", DocsSettings).path))


def draft_page(path: Path, snapshot: Snapshot, baseline: Snapshot | None, probe: JsonObject | None) -> Page:
    """Without `probe`, the probed sections that the file has are kept. The baseline says which values vary."""

    old = text_between_markers(path, _PART)
    observed = kept_sections(old or "", snapshot) if probe is None else observed_sections(probe)
    text = contract_page(settled(steadied(snapshot, baseline or snapshot)), observed)
    return Page(path, text, text != old)


def page_for_target(
    target: Target, path: Path | None, *, saved: str | None, probe: bool, call: tuple[str, ...], rate: float | None
) -> Page:
    """From a saved snapshot, or from the server in the revision that `check` would speak."""
    path = path or docs_path(target)
    if saved is not None:
        if probe:
            raise UsageError("a snapshot cannot be probed", hint="Name the server instead, or leave out --probe.")
        return draft_page(path, load_snapshot(saved), None, None)
    baseline = load_baseline(target) if target.baseline_path.exists() else None
    snapshot = capture_target(target, prefer=baseline.protocol) if baseline else capture_twice(target)
    observed = None
    if probe:
        from seatrial._project.probing import probe_for_docs

        observed = target.secrets.mask_json(probe_for_docs(target, call=call, rate=rate)[1].details["probe"])
    return draft_page(path, snapshot, baseline, observed)


def refresh_docs(target: Target, snapshot: Snapshot, report: Report) -> Report:
    """The part of a check's report that says what became of the page. It never fails the check."""
    if not target.config.section("docs", DocsSettings).on_check:
        return Report()
    observed = target.secrets.mask_json(report.details["probe"]) if "probe" in report.details else None
    try:
        page = draft_page(docs_path(target), snapshot, report._before, observed)
        page.write()
    except FileError as error:
        return Report(notes=(f"The docs were not updated: {error.message}. {error.hint}",))
    return Report(notes=(f"Updated {page.path}.",) if page.is_stale else ())
