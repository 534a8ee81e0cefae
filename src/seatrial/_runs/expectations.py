"""The `golden` and `contract` runs that start a server, as the project's settings judge them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from seatrial._behaviour.contract.file import load_contract
from seatrial._config.behaviour import ContractSettings
from seatrial._config.flags import CheckFlags, Parallelism
from seatrial._config.settings import CheckSettings
from seatrial._config.targets import Target
from seatrial._core.report import Check, Command, RunReport
from seatrial._runs import contract, golden
from seatrial._runs.diff import concluded
from seatrial._runs.exit_codes import Outcome, check_outcome
from seatrial._runs.many_servers import run_targets
from seatrial._runs.masking import masked

run_golden_save = masked(golden.save_golden)
run_contract_generate = masked(contract.generate_contract)


def run_golden_compare(
    folders: Mapping[Target, Path], flags: CheckFlags, tool: str | None, *, update: bool, parallelism: Parallelism
) -> Outcome:
    def run(target: Target) -> Outcome:
        settings = flags.settings(target.config)
        goldens = golden.chosen_goldens([folders[target]], tool)
        report = _judged(target, settings, lambda: golden.compare_goldens(target, goldens, update=update))
        return check_outcome(report, settings)

    having = [target for target, folder in folders.items() if golden.has_goldens(folder, tool)]
    return _run_those(having, list(folders), run, parallelism, "golden", "no goldens" + f" of {tool}" * bool(tool))


def run_contract_validate(
    paths: Mapping[Target, Path], flags: CheckFlags, *, mode: str | None, call: Sequence[str], parallelism: Parallelism
) -> Outcome:
    def run(target: Target) -> Outcome:
        fail_on = flags.fail_on or contract.FAIL_ON[mode or target.config.section("contract", ContractSettings).mode]
        settings = flags._replace(fail_on=fail_on).settings(target.config)
        loaded, pinned = load_contract(paths[target]), flags.policy == "strict"
        report = _judged(
            target, settings, lambda: contract.validate_contract(target, loaded, named=call, pinned=pinned)
        )
        return check_outcome(report, settings)

    # A file that is named for the server, or demanded by the policy, must be there.
    having = [
        target
        for target, path in paths.items()
        if path.exists() or flags.policy == "strict" or target.config.is_set_for(target.name, "contract", "path")
    ]
    return _run_those(having, list(paths), run, parallelism, "contract", "no contract")


def _run_those(
    having: Sequence[Target],
    targets: Sequence[Target],
    run: Callable[[Target], Outcome],
    parallelism: Parallelism,
    command: Command,
    lack: str,
) -> Outcome:
    """Run the servers that have something to be judged by, and skip the rest. If none has, that is each one's error."""
    skipped = Outcome(
        RunReport(checks=(Check(id=command, status="skipped", summary=f"it has {lack}"),), command=command), 0
    )
    return run_targets(targets, lambda one: run(one) if one in having or not having else skipped, parallelism, None)


@masked
def _judged(target: Target, settings: CheckSettings, run: Callable[[], RunReport]) -> RunReport:
    return concluded(run(), target.config, settings, target.name)
