"""Reading bellwether.yaml, and tracking which of its settings were carried over."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seatrial._core.files import relative_path
from seatrial._core.json_values import Json, same_json
from seatrial._core.yaml_nodes import Node, read_yaml

_PROBE = "probing is repeatable, and has no such setting"
_FORMAT = "give --format on the command line"
_WORKFLOWS = "workflows are written by hand or by `seatrial explore`, and stop at the first step that fails"
_ATTACKS = ["sql_injection", "xss", "path_traversal", "command_injection", "ssrf", "error_disclosure"]

# The settings that have no counterpart, by the reason, with their defaults. One at its default is not worth a word.
_DROPPED: dict[str, dict[str, Json]] = {
    _FORMAT: {
        **dict.fromkeys(("baseline.outputFormat", "check.diffFormat", "contract.format"), "text"),
        **dict.fromkeys(("golden.compareFormat", "golden.listFormat"), "text"),
        **dict.fromkeys(("discovery.json", "registry.json"), False),
    },
    _PROBE: {
        "check.incremental": False,
        "check.incrementalCacheHours": 168,
        "check.parallel": True,
        "check.parallelWorkers": 4,
        "check.smartTestValues": True,
        "check.assertions.enabled": True,
        "check.assertions.infer": True,
        "check.assertions.strict": False,
        "check.metrics.countValidationAsSuccess": True,
        "check.metrics.separateValidationMetrics": True,
        "check.rateLimit.burstLimit": 20,
        "check.rateLimit.backoffStrategy": "exponential",
        "check.rateLimit.maxRetries": 3,
    },
    "latency is sampled until it is clear; see the `latency` section": {
        "check.sampling.minSamples": 10,
        "check.sampling.targetConfidence": "low",
    },
    "write the chain of calls as a workflow": {
        "check.statefulTesting.enabled": True,
        "check.statefulTesting.maxChainLength": 5,
        "check.statefulTesting.shareOutputsBetweenTools": True,
    },
    "list the tools to leave alone in probe.skip": {
        "check.externalServices.mode": "skip",
        "check.externalServices.services": {},
    },
    "name each parameter in probe.values": {"check.testFixtures.patterns": []},
    "seatrial sends no attack strings; --probe reports stack traces and secrets in answers": {
        "check.security.enabled": False,
        "check.security.categories": _ATTACKS,
    },
    "use --min-severity, or re-grade rules under `rules`": {"baseline.severity.suppressWarnings": False},
    "a check makes no other calls unless it is given --probe": {"scenarios.only": False},
    _WORKFLOWS: {
        **dict.fromkeys(("workflows.discover", "workflows.trackState", "workflows.autoGenerate"), False),
        "workflows.requireSuccessfulDependencies": True,
    },
    "every wait is server.timeout, or scenarios.timeout for a scenario's calls": {
        **dict.fromkeys(("workflows.stepTimeout", "workflows.timeouts.toolCall", "workflows.timeouts.probeTool"), 5000),
        **dict.fromkeys(("workflows.timeouts.llmAnalysis", "contract.timeout", "discovery.timeout"), 30000),
        "workflows.timeouts.stateSnapshot": 10000,
        "workflows.timeouts.llmSummary": 60000,
    },
    "every command uses the `server` section, and opens its own session": {
        "discovery.transport": "stdio",
        **dict.fromkeys(("server.sessionId", "discovery.sessionId", "discovery.url"), ""),
        "discovery.headers": {},
    },
    "reports go where --json and --report say": {
        "output.files.checkReport": "bellwether-check.json",
        "output.files.exploreReport": "bellwether-explore.json",
    },
    "CONTRACT.md chooses its own examples": {
        "output.examples.full": True,
        "output.examples.maxLength": 5000,
        "output.examples.maxPerTool": 5,
    },
    "set OLLAMA_BASE_URL": {"llm.ollama.baseUrl": "http://localhost:11434"},
    "the key comes from the provider's usual variable, or from `seatrial auth`": {
        "llm.openaiApiKeyEnvVar": "OPENAI_API_KEY",
        "llm.anthropicApiKeyEnvVar": "ANTHROPIC_API_KEY",
    },
    "explore.max_calls and explore.max_tokens bound a run": {
        "explore.maxQuestionsPerTool": 3,
        "explore.parallelPersonas": False,
        "explore.personaConcurrency": 3,
        "explore.skipErrorTests": False,
    },
    "`watch` reacts to file events; narrow it with watch.paths and watch.ignore": {
        "watch.interval": 5000,
        "watch.extensions": [".ts", ".js", ".json", ".py", ".go"],
    },
    "nothing is cached": {"cache.enabled": True, "cache.dir": ".bellwether/cache"},
    "--trace FILE saves every byte": {"logging.level": "info", "logging.verbose": False},
    "give --args to `golden save`": {"golden.defaultArgs": "{}"},
    "a violation fails unless the mode is report": {"contract.failOnViolation": False},
}
_KNOWN = {key: (reason, default) for reason, defaults in _DROPPED.items() for key, default in defaults.items()}
_SECTIONS = ("server", "output", "baseline", "check", "scenarios", "workflows", "llm", "explore", "watch", "golden")


class BellwetherConfig:
    """Bellwether's settings. Their paths start from `folder`, and those of the new settings from `destination`."""

    def __init__(self, path: Path, destination: Path) -> None:
        self.folder, self.destination = path.parent, destination
        self.root = read_yaml(path, hint="Name Bellwether's settings file, which is usually bellwether.yaml.")
        names = self.root.mapping().keys()
        is_unknown = names and names.isdisjoint((*_SECTIONS, *(key.partition(".")[0] for key in _KNOWN)))
        if is_unknown or not names.isdisjoint(("tools", "capabilities")):  # a snapshot or a contract has a `server` too
            raise self.root.error("these are not Bellwether's settings", hint="Name its bellwether.yaml.")
        self.advice: list[str] = []
        self._taken: set[str] = set()
        self._dropped: list[str] = []

    def node(self, key: str) -> Node | None:
        """The setting at a dotted key, which from now on counts as carried over."""
        self._taken.add(key)
        node: Node | None = self.root
        for part in key.split("."):
            node = node.mapping().get(part) if node is not None else None
        return None if node is None or node.is_null or node.content == "" else node.map_scalars(_with_braced_variables)

    def take(self, key: str, kind: Any, default: Json = None) -> Json:
        node = self.node(key)
        if node is not None and kind in (int, float, bool) and isinstance(node.content, str) and "${" in node.content:
            self.drop(key, "it comes from a variable, so set it by hand")
            return default
        return default if node is None else node.read(kind)

    def drop(self, what: str, reason: str) -> None:
        self._dropped.append(f"{what}: {reason}")

    def relative(self, path: str | Path) -> str:
        """One of Bellwether's paths, for the new settings."""
        if os.path.isabs(path) or str(path).startswith("${"):
            return str(path)
        return Path(relative_path(self.folder / path, self.destination)).as_posix()

    def not_carried_over(self) -> list[str]:
        """A line for each reason why settings were dropped. No value is shown, since any may be a secret."""
        by_reason: dict[str, list[str]] = {}
        for key, reason in self._untaken(self.root, ""):
            by_reason.setdefault(reason, []).append(key)
        return [*(f"{', '.join(keys)}: {reason}" for reason, keys in by_reason.items()), *self._dropped]

    def _untaken(self, node: Node, at: str) -> Iterator[tuple[str, str]]:
        for name, child in node.mapping().items():
            key = at + name
            if key in self._taken or child.is_null:
                continue
            if key in _KNOWN:
                reason, default = _KNOWN[key]
                yield from () if same_json(child.value, default) else [(key, reason)]
            elif isinstance(child.content, dict) and any(k.startswith(f"{key}.") for k in (*_KNOWN, *self._taken)):
                yield from self._untaken(child, f"{key}.")
            else:
                yield key, "Bellwether 2.1 has no such setting either"


def _with_braced_variables(node: Node) -> str:
    """A scalar's text with $NAME as ${NAME}. One inside a word is left, as it is more likely part of a password."""
    return re.sub(r"(?<![A-Za-z0-9$])\$([A-Z_][A-Z0-9_]*)\b", r"${\1}", node.text(lenient=True))
