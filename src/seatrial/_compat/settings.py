"""The settings of Bellwether that have a counterpart, but for its server."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Literal

from seatrial._behaviour.golden.modes import Mode
from seatrial._compat.bellwether import BellwetherConfig
from seatrial._compat.server import SecretVariables
from seatrial._config.behaviour import ContractMode
from seatrial._core.json_values import Json, JsonObject
from seatrial._core.secrets import secrets_in_words
from seatrial._explore.personas import BELLWETHER_NAMES
from seatrial._explore.providers import ProviderName

_Level = Literal["none", "info", "warning", "breaking"]
_Output = Literal["both", "json", "docs", "markdown", "agents.md"]

_RULES = {
    "schema": "input",
    "description": "tool.description",
    "prompt": "prompt",
    "resource": "resource",
    "server": "server",
    "capability": "server.capability-*",
    "performance": "latency",
}


def other_sections(old: BellwetherConfig, secrets: SecretVariables) -> dict[str, JsonObject]:
    """The new sections other than `server`, with only the settings that the old file changes."""
    rate, is_limited = (
        old.take("check.rateLimit.requestsPerSecond", float, 10),
        old.take("check.rateLimit.enabled", bool),
    )
    values = old.take("check.testFixtures.parameterValues", Mapping[str, Json], {})
    sections: dict[str, JsonObject] = {
        "check": _check(old),
        "rules": _rules(old),
        "probe": {"rate": rate if is_limited else None, "values": secrets.substitute(values, "${{{}}}") or None},
        "latency": {
            "threshold_percent": _if_not_default(old.take("check.performanceThreshold", float), 10),
            "warmup": _if_not_default(old.take("check.warmupRuns", int), 0),
        },
        "docs": _docs(old),
        "golden": {
            "mode": _if_not_default(old.take("golden.mode", Mode), "exact"),
            "mask_timestamps": _if_not_default(old.take("golden.normalizeTimestamps", bool), True),
            "mask_uuids": _if_not_default(old.take("golden.normalizeUuids", bool), True),
        },
        "contract": {"mode": _if_not_default(old.take("contract.mode", ContractMode), "strict")},
        "watch": _watch(old, secrets),
        "explore": _explore(old),
        "registry": {"limit": _if_not_default(old.take("registry.limit", int), 10)},
    }
    old.advice.append("Unlike Bellwether's, a check calls and times tools only with --probe, or `check.probe: true`.")
    return {name: {key: value for key, value in part.items() if value is not None} for name, part in sections.items()}


def _if_not_default(value: Json, default: Json) -> Json:
    return None if value == default else value


def _check(old: BellwetherConfig) -> JsonObject:
    fail_on = old.take("baseline.severity.failOnSeverity", _Level, "none")
    if fail_on in ("warning", "breaking"):
        old.advice.append(f"check.fail_on is {fail_on}, so a lesser change exits 0; Bellwether failed on any.")
    return {
        "fail_on": _if_not_default(fail_on, "none"),
        "fail_on_drift": old.take("baseline.failOnDrift", bool) or None,
        "fail_on_low_confidence": old.take("check.sampling.failOnLowConfidence", bool) or None,
        "min_severity": _if_not_default(old.take("baseline.severity.minimumSeverity", _Level), "none"),
    }


def _rules(old: BellwetherConfig) -> JsonObject:
    key = "baseline.severity.aspectOverrides"
    grades = old.take(key, Mapping[str, _Level], {})
    for aspect in sorted(grades.keys() - _RULES.keys()):
        old.drop(f"{key}.{aspect}", "no rule is quite the same; pick some from `seatrial rules`")
    return {_RULES[aspect]: grade.replace("none", "off") for aspect, grade in grades.items() if aspect in _RULES}


def _document(old: BellwetherConfig, key: str, default: str) -> str:
    return old.relative(
        os.path.join(old.take("output.docsDir", str, "."), old.take(f"output.files.{key}", str, default))
    )


def _docs(old: BellwetherConfig) -> JsonObject:
    path = _document(old, "contractDoc", "CONTRACT.md")
    if old.take("output.format", _Output) == "json":
        return {}
    if (old.destination / path).exists():
        old.advice.append(f"Delete Bellwether's text from {path}: seatrial writes only between its own markers.")
    return {"path": path}


def _watch(old: BellwetherConfig, secrets: SecretVariables) -> JsonObject:
    path, hook = old.relative(old.take("watch.path", str, ".")), old.take("watch.onDrift", str)
    literal = [secret for secret in secrets_in_words((hook or "").split()) if secret and "${" not in secret]
    if hook and (literal or secrets.known.mask_contract(hook) != hook):
        hook = None
        old.drop("watch.onDrift", "it seems to hold a secret; write watch.on_drift with a ${VARIABLE}")
    return {"paths": _if_not_default([path], ["."]), "on_drift": hook}


def _explore(old: BellwetherConfig) -> JsonObject:
    personas = old.take("explore.personas", tuple[str, ...], ())
    for name in (name for name in personas if name not in BELLWETHER_NAMES):
        old.drop(f"the persona {name}", "give it a name and a prompt under explore.personas")
    return {
        "provider": old.take("llm.provider", ProviderName),
        "model": old.take("llm.model", str),
        "personas": [BELLWETHER_NAMES[name] for name in personas if name in BELLWETHER_NAMES] or None,
        "path": _if_not_default(_document(old, "agentsDoc", "AGENTS.md"), "AGENTS.md"),
    }
