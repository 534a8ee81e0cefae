"""The scenario files that the settings name, and their part in a check."""

from __future__ import annotations

import glob
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from seatrial._findings import Check, Report
from seatrial._project.config import Config
from seatrial._text import listing, suggestion
from seatrial._yaml import Node

if TYPE_CHECKING:
    from seatrial._behaviour.scenarios.file import Scenario
    from seatrial._project.targets import Target
    from seatrial._protocol.dialer import Dialer
    from seatrial._protocol.session import Session
    from seatrial._snapshot.model import Snapshot

SCENARIOS_NAME = "seatrial-scenarios.yaml"


class ScenarioSettings(NamedTuple):
    path: tuple[str, ...] = (SCENARIOS_NAME,)  # files, folders and globs
    tags: tuple[str, ...] = ()  # run only the scenarios that have one of these
    timeout: float | None = None  # for each call, in place of the server's

    @classmethod
    def from_node(cls, node: Node) -> Self:
        is_mapping = isinstance(node.content, dict) or node.is_null
        entries = node.mapping(cls._fields) if is_mapping else {"path": node}
        settings = cls()
        if "path" in entries:
            settings = settings._replace(path=_one_or_more(entries["path"]))
            if not all(settings.path) or not settings.path:
                raise entries["path"].error("`scenarios` names no file", hint="Name one, or remove the section.")
        if "tags" in entries:
            settings = settings._replace(tags=_one_or_more(entries["tags"]))
        if "timeout" in entries:
            settings = settings._replace(timeout=entries["timeout"].read(float))
            if entries["timeout"].value <= 0:
                raise entries["timeout"].error("the timeout must be above 0", hint="Give it in seconds.")
        return settings


def _one_or_more(node: Node) -> tuple[str, ...]:
    return (node.text(),) if isinstance(node.content, str) and not node.is_null else node.read(tuple[str, ...])


def scenarios_for_check(
    target: Target, dialer: Dialer, session: Session, snapshot: Snapshot, rate: float | None
) -> Report:
    from seatrial._behaviour.caller import Caller
    from seatrial._behaviour.requests import Asker
    from seatrial._behaviour.scenarios.run import run_scenarios

    scenarios = [one for one in validate_scenarios(target.config) if not target.name or one.server in ("", target.name)]
    if not scenarios:
        return Report(checks=(Check(id="scenario", status="skipped", summary="none is for this server"),))
    timeout = target.config.section("scenarios", ScenarioSettings).timeout
    return run_scenarios(scenarios, Asker(Caller(dialer, session, rate=rate), snapshot, timeout))


def validate_scenarios(config: Config) -> list[Scenario]:
    """The scenarios that the settings select: at least one, or FileError."""
    from seatrial._behaviour.scenarios.file import load_scenarios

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
