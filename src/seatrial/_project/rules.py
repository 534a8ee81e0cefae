"""Every rule, gathered from the modules that declare them."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from seatrial._errors import UsageError
from seatrial._text import suggestion

if TYPE_CHECKING:
    from seatrial._findings import Rule

FAMILIES = {
    "health": "stdout handshake catalog errors wire results startup shutdown http client poisoning",
    "drift": "server tool input output prompt resource",
    "behaviour": "response latency golden contract scenario",
}
_PACKAGES = ("_snapshot", "_drift", "_health", "_behaviour")


def kind_of(family: str) -> str:
    """Health, drift or behaviour; empty for what is no family."""
    return next((kind for kind, families in FAMILIES.items() if family in families.split()), "")


@functools.cache
def all_rules() -> dict[str, Rule]:
    """By id, in the order of the families. This loads most of the package."""
    import importlib
    import pkgutil

    from seatrial._findings import Rule

    found: dict[str, Rule] = {}
    for name in _PACKAGES:
        package = importlib.import_module(f"seatrial.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for value in vars(importlib.import_module(module.name)).values():
                group = value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ()
                found.update((rule.id, rule) for rule in (value, *group) if isinstance(rule, Rule))
    order = " ".join(FAMILIES.values()).split()
    return dict(sorted(found.items(), key=lambda entry: (order.index(entry[0].partition(".")[0]), entry[0])))


def rules_named(name: str) -> list[Rule]:
    """The rule with this id or that a finding's id begins with, or a whole family."""
    wanted = name.partition(":")[0].removesuffix(".*")
    rules = [rule for id, rule in all_rules().items() if wanted in (id, id.partition(".")[0])]
    if not rules:
        raise UsageError(f"there is no rule {wanted!r}", hint=suggestion(wanted, all_rules(), "rules"))
    return rules
