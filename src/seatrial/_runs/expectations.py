"""The `golden` and `contract` runs that start a server, as the project's settings judge them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from seatrial._behaviour.contract.file import load_contract
from seatrial._config.behaviour import ContractSettings
from seatrial._config.flags import CheckFlags
from seatrial._config.settings import CheckSettings
from seatrial._config.targets import Target
from seatrial._core.report import RunReport
from seatrial._runs import contract, golden
from seatrial._runs.diff import concluded
from seatrial._runs.exit_codes import Outcome, check_outcome
from seatrial._runs.masking import masked

run_golden_save = masked(golden.save_golden)
run_contract_generate = masked(contract.generate_contract)


def run_golden_compare(
    target: Target, flags: CheckFlags, folder: Path | None, tool: str | None, *, update: bool
) -> Outcome:
    settings = flags.settings(target.config)
    goldens = golden.chosen_goldens(golden.goldens_folder(target, folder), tool)
    return check_outcome(
        _judged(target, settings, lambda: golden.compare_goldens(target, goldens, update=update)), settings
    )


def run_contract_validate(
    target: Target, flags: CheckFlags, path: Path, *, mode: str | None, call: Sequence[str]
) -> Outcome:
    fail_on = flags.fail_on or contract.FAIL_ON[mode or target.config.section("contract", ContractSettings).mode]
    settings = flags._replace(fail_on=fail_on).settings(target.config)
    loaded, pinned = load_contract(path), flags.policy == "strict"
    report = _judged(target, settings, lambda: contract.validate_contract(target, loaded, named=call, pinned=pinned))
    return check_outcome(report, settings)


@masked
def _judged(target: Target, settings: CheckSettings, run: Callable[[], RunReport]) -> RunReport:
    return concluded(run(), target.config, settings, target.name)
