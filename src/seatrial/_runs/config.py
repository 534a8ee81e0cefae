"""The runs of `init` and `validate-config`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from seatrial._config.file import CONFIG_NAMES, Config, find_config, load_config
from seatrial._config.initial import draft_config
from seatrial._config.targets import ServerFlags, one_target, targets_for
from seatrial._core.errors import FileError, UsageError
from seatrial._core.files import write_atomic
from seatrial._core.text import listing
from seatrial._runs.grading import check_rule_names
from seatrial._transport.server import Server


def settings_path(given: Path | None) -> Path:
    """The file that was named, or else the working directory's, whether or not it exists."""
    return given or find_config() or Path(CONFIG_NAMES[0])


def run_init(path: Path, flags: ServerFlags, *, preset: str, origin: Path | None, force: bool) -> list[str]:
    """Write the settings, from a preset or from Bellwether's file `origin`. Returns lines that say what was done."""
    if path.exists() and not force:
        raise FileError(f"{path} already exists", hint="Edit it, or replace it with --force.")
    if origin is not None and preset != "default":
        raise UsageError("--from takes its settings from Bellwether's, not from a preset", hint="Leave --preset out.")
    if origin is None:
        targets = targets_for(Config(), flags) if flags.names_a_server else []
        servers = {target.name: target.server for target in targets}
        return _write_new(servers if len(servers) > 1 else next(iter(servers.values()), None), preset, path)
    server = one_target(Config(), flags).server if flags.names_a_server else None
    from seatrial._compat.convert import migrate

    return migrate(origin, path, force=force, given=server)


def _write_new(server: Server | Mapping[str, Server] | None, preset: str, path: Path) -> list[str]:
    draft = draft_config(server, preset, path.parent)
    write_atomic(path, draft.text)
    lines = [f"Wrote {path}."]
    if server is None:
        lines.append("It names no server: add one there, or give it on each command line.")
    if draft.variables:
        lines.append(
            f"It has variables in place of secrets. Set {listing(draft.variables, most=20)} in the environment."
        )
    return [
        *lines,
        "Next: `seatrial baseline save` saves the catalog, and `seatrial check` compares the server with it.",
    ]


def run_validate_config(path: Path) -> None:
    """Raise SeatrialError for the first fault in the settings, or in the scenario files that they name."""
    config = load_config(path)
    config.validate()
    check_rule_names(config)
    if config.has("server") or config.has("servers"):
        for target in targets_for(config, ServerFlags()):
            _ = target.server
    for own in (config, *map(config.for_server, config.own_nodes)):
        if own.has("scenarios"):
            from seatrial._runs.scenarios import validate_scenarios

            validate_scenarios(own)
