"""seatrial validate-config"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console
from seatrial._cli.options import FILE, config_option
from seatrial._cli.output import format_option
from seatrial._config.file import CONFIG_NAMES, find_config, load_config
from seatrial._config.grading import check_rule_names
from seatrial._config.targets import ServerFlags, targets_for
from seatrial._core.json_values import indented


@click.command("validate-config")
@click.argument("file", type=FILE, required=False)
@config_option
@format_option()
def validate_config(file: Path | None, config_path: Path | None, format: str) -> None:
    """Check the settings and the scenario files that they name, and start nothing.

    \b
      seatrial validate-config
      seatrial validate-config ci/seatrial.yaml
    """
    config = load_config(file or config_path or find_config() or Path(CONFIG_NAMES[0]))
    config.validate()
    check_rule_names(config)
    if config.has("server") or config.has("servers"):
        for target in targets_for(config, ServerFlags()):
            _ = target.server
    if config.has("scenarios"):
        from seatrial._runs.scenarios import validate_scenarios

        validate_scenarios(config)
    if format == "json":
        console.write(indented({"config": str(config.path), "valid": True}), exact=True)
    else:
        console.say(f"{config.path} is valid.")
