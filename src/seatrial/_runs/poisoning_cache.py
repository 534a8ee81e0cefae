"""Sparing `check` the poisoning scan of a catalog that an earlier check found clean."""

import json
import os
from contextlib import suppress

from seatrial import _poisoning
from seatrial._config.targets import Target
from seatrial._core.errors import FileError
from seatrial._core.findings import Finding
from seatrial._poisoning.texts import items_with_texts
from seatrial._runs import state
from seatrial._snapshot.model import FullSnapshot
from seatrial._version import __version__

_CLEAN = "clean-scan.json"


def cached_poisoning_findings(target: Target, snapshot: FullSnapshot) -> list[Finding]:
    """The findings of the scan. Only a result without any is remembered."""
    # With the dates of the rules' files, the record lapses at an upgrade, even to a commit of the same version.
    rules = sorted(file.stat().st_mtime_ns for file in os.scandir(_poisoning.__path__[0]) if file.is_file())
    # It holds the texts themselves, since loading hashlib costs as much as scanning a small catalog.
    items = target.secrets.mask_contract([[kind, name, item] for kind, name, item in items_with_texts(snapshot)])
    record = json.dumps([__version__, rules, items])
    if state.holds(target, _CLEAN, record):
        return []
    from seatrial._poisoning.scanner import poisoning_findings

    if not (findings := poisoning_findings(snapshot)):
        with suppress(FileError):
            state.keep_file(target, _CLEAN, record)
    return findings
