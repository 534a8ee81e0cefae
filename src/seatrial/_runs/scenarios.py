"""The scenario files that the settings name, and their part in a check."""

from __future__ import annotations

import glob
from pathlib import Path

from seatrial._behaviour.requests import Replayer
from seatrial._behaviour.scenarios.file import Scenario, load_scenarios
from seatrial._behaviour.scenarios.run import run_scenarios
from seatrial._calls.runner import Pace, Runner
from seatrial._config.behaviour import ProbeSettings, ScenarioSettings
from seatrial._config.file import Config
from seatrial._config.targets import Target
from seatrial._core.report import Check, Report
from seatrial._core.text import listing, suggestion
from seatrial._protocol.connector import Connector
from seatrial._protocol.session import Session
from seatrial._snapshot.model import FullSnapshot


def scenarios_for_check(
    target: Target, connector: Connector, session: Session, snapshot: FullSnapshot, rate: float | None
) -> Report:
    scenarios = [one for one in validate_scenarios(target.config) if not target.name or one.server in ("", target.name)]
    if not scenarios:
        return Report(checks=(Check(id="scenario", status="skipped", summary="none is for this server"),))
    timeout = target.config.section("scenarios", ScenarioSettings).timeout
    rate = rate or target.config.section("probe", ProbeSettings).rate
    replayer = Replayer(Runner(connector, session, pace=Pace(rate)), snapshot, timeout)
    return run_scenarios(scenarios, replayer, connector.capabilities)


def validate_scenarios(config: Config) -> list[Scenario]:
    """The scenarios that the settings select: at least one, or FileError."""
    settings, node = config.section("scenarios", ScenarioSettings), config.nodes["scenarios"]
    paths = dict.fromkeys(path for entry in settings.path for path in _files(config, entry))
    scenarios = [scenario for path in paths for scenario in load_scenarios(path)]
    servers = config.nodes["servers"].mapping() if config.has("servers") else None
    for scenario in scenarios:
        if servers is not None and scenario.server and scenario.server not in servers:
            message = f"{scenario.source} is for the server {scenario.server!r}, which is not listed"
            raise node.error(message, hint=suggestion(scenario.server, servers, "servers"))
    chosen = [one for one in scenarios if not settings.tags or not set(one.tags).isdisjoint(settings.tags)]
    if not chosen:
        hint = suggestion(settings.tags[0], dict.fromkeys(tag for one in scenarios for tag in one.tags), "tags")
        raise node.error(f"no scenario has the tag {listing(settings.tags, last='or')}", hint=hint)
    return chosen


def _files(config: Config, entry: str) -> list[Path]:
    path = config.resolve(entry)
    if path.is_dir():
        found = [file for file in path.rglob("*") if file.suffix.lower() in (".yaml", ".yml")]
    elif path.exists():
        found = [path]
    else:
        pattern = str(path) if entry.startswith("~") else entry
        found = [config.resolve(name) for name in glob.glob(pattern, root_dir=config.folder, recursive=True)]
    if not (files := sorted(file for file in found if not file.is_dir())):
        hint = "Check the path, which starts from the folder of the settings."
        raise config.nodes["scenarios"].error(f"there is no scenario file at {path}", hint=hint)
    return files
