"""The `rules` command: every rule in the registry."""

import functools
import importlib
from collections.abc import Callable

from seatrial._core.errors import UsageError
from seatrial._core.rules import FAMILIES, Rule, registered_rules
from seatrial._core.text import suggestion

# Importing the code that applies a rule registers it. These load on demand, as a run needs only some of them.
_JUDGING_MODULES = (
    "_drift.diff",
    "_drift.prompts",
    "_drift.resources",
    "_drift.server",
    "_drift.tools",
    "_drift.poisoning",
    "_drift.schemas.findings",
    "_health.vet",
    "_health.http.passive",
    "_health.http.refusal",
    "_health.http.trials",
    "_runs.contract",
    "_runs.fuzz",
    "_runs.golden",
    "_runs.probing",
    "_runs.scenarios",
    "_runs.server_lists",
)


@functools.cache
def all_rules() -> dict[str, Rule]:
    """Every rule by id, in the order of the families. This loads most of the package."""
    for name in _JUDGING_MODULES:
        importlib.import_module(f"seatrial.{name}")
    order = " ".join(FAMILIES.values()).split()
    return dict(sorted(registered_rules().items(), key=lambda entry: (order.index(entry[0].split(".")[0]), entry[0])))


def names_a_rule(covers: Callable[[str], bool]) -> bool:
    """Whether `covers` holds for the id of any rule. It loads no more of the package than it takes to find one."""
    for name in _JUDGING_MODULES:
        if any(map(covers, list(registered_rules()))):
            return True
        importlib.import_module(f"seatrial.{name}")
    return any(map(covers, all_rules()))


def rules_named(name: str) -> list[Rule]:
    """The rule with this id or that a finding's id begins with, or a whole family."""
    wanted = name.partition(":")[0].removesuffix(".*")
    rules = [rule for id, rule in all_rules().items() if wanted in (id, id.partition(".")[0])]
    if not rules:
        raise UsageError(f"there is no rule {wanted!r}", hint=suggestion(wanted, all_rules(), "rules"))
    return rules
