"""The `golden` and `contract` runs that start a server, as the project's settings judge them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from seatrial._behaviour.contract.file import load_contract
from seatrial._config.settings import CheckSettings
from seatrial._config.targets import Target
from seatrial._core.report import RunReport
from seatrial._runs import contract, golden
from seatrial._runs.diff import concluded
from seatrial._runs.masking import masked

run_golden_save = masked(golden.save_golden)
run_contract_generate = masked(contract.generate_contract)


@masked
def run_golden_compare(
    target: Target, settings: CheckSettings, folder: Path | None, tool: str | None, *, update: bool
) -> RunReport:
    goldens = golden.chosen_goldens(golden.goldens_folder(target, folder), tool)
    return concluded(golden.compare_goldens(target, goldens, update=update), target.config, settings, target.name)


@masked
def run_contract_validate(
    target: Target, settings: CheckSettings, path: Path, call: Sequence[str], *, pinned: bool
) -> RunReport:
    report = contract.validate_contract(target, load_contract(path), named=call, pinned=pinned)
    return concluded(report, target.config, settings, target.name)
