"""Adding an exploration's scenarios to a scenario file, as a YAML document after those that it holds."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from seatrial._behaviour.requests import Request
from seatrial._behaviour.scenarios.file import load_scenarios, scenarios_from, scenarios_text
from seatrial._config.behaviour import SCENARIOS_NAME, ScenarioSettings
from seatrial._config.file import CONFIG_NAMES, Config
from seatrial._config.targets import Target
from seatrial._core.errors import FileError
from seatrial._core.escapes import yaml_text
from seatrial._core.files import read_bytes, relative_path, write_atomic
from seatrial._core.json_values import JsonObject
from seatrial._core.text import count
from seatrial._core.yaml_nodes import yaml_documents
from seatrial._runs.scenarios import validate_scenarios


def default_scenario_file(config: Config) -> Path:
    """The file for explored scenarios: one that `check` reads already, if the settings name one."""
    for entry in config.section("scenarios", ScenarioSettings).path:
        if (path := config.resolve(entry)).is_dir():
            return path / "explored.yaml"
        if not any(char in entry for char in "*?["):
            return path
    return config.resolve(SCENARIOS_NAME)


def saved_requests(path: Path, server: str) -> list[Request]:
    """The requests that a scenario file holds for a server. Raises FileError if it is no scenario file."""
    if not path.exists() or not read_bytes(path).strip():
        return []
    return [step.request for one in load_scenarios(path) if one.server in ("", server) for step in one.steps]


def add_scenarios(target: Target, path: Path, scenarios: Sequence[JsonObject]) -> list[str]:
    """Add the scenarios that the file lacks. Returns lines that say what was done, and what is left to do."""
    known = saved_requests(path, target.name)
    new = [one for one in scenarios if Request("tool", one["tool"], one.get("args", {})) not in known]
    if not new:
        why = f"{path} has them all" if scenarios else "no call to a read-only tool could be repeated on its own"
        return [f"No scenarios were added: {why}."]
    text = scenarios_text(new, description="Calls that a model made in `seatrial explore`.")
    text += yaml_text({"server": target.name}) if target.name else ""
    append_yaml(path, text, separator="---\n", check=scenarios_from)
    return [f"Added {count(len(new), 'scenario')} to {path}. {_name_in_settings(target.config, path)}"]


def append_yaml(path: Path, text: str, *, separator: str, check: Callable[[str, str], object]) -> None:
    """Append text in the file's own encoding and line ends, and only if `check` still reads the whole."""
    data = read_bytes(path) if path.exists() else b""
    encoding = json.detect_encoding(data)
    if (old := data.decode(encoding)).strip():
        newline = "\r\n" if "\r\n" in old else "\n"
        text = old + ("" if old.endswith("\n") else newline) + (separator + text).replace("\n", newline)
        check(text, str(path))
    write_atomic(path, text.encode(encoding, "backslashreplace"))


def _name_in_settings(config: Config, path: Path) -> str:
    """Name the file in the settings, so that `check` runs it. A `scenarios` section of the user's own is left alone."""
    settings = config.path or config.resolve(CONFIG_NAMES[0])
    line = yaml_text({"scenarios": Path(relative_path(path, config.folder)).as_posix()})
    with contextlib.suppress(FileError):
        if not config.has("scenarios"):
            append_yaml(settings, line, separator="\n", check=_require_one_mapping)
            return f"{settings} now names the file, so `seatrial check` replays them."
        if any(os.path.samefile(one.source, path) for one in validate_scenarios(config)):
            return "`seatrial check` replays them."
    return f"For `seatrial check` to replay them, name the file in {settings}: `{line.strip()}`."


def _require_one_mapping(text: str, source: str) -> None:
    """Raise FileError unless the added line joined the settings, as it would not after `{...}` or `...`."""
    first, *others = yaml_documents(text, source)
    if others or "scenarios" not in first.mapping():
        raise first.error("the settings cannot take another line")
