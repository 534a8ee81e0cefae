"""Where goldens are kept. Reading seatrial.yaml loads this module, so the work is in golden_runs."""

from pathlib import Path
from typing import NamedTuple

from seatrial._behaviour.golden.modes import Mode
from seatrial._project.targets import Target

GOLDENS_FOLDER = "seatrial-goldens"


class GoldenSettings(NamedTuple):
    dir: str = GOLDENS_FOLDER
    # For new goldens. Each file keeps its own.
    mode: Mode = "exact"
    mask_timestamps: bool = True
    mask_uuids: bool = True


def goldens_folder(target: Target, folder: Path | None = None) -> Path:
    return folder or target.own(target.config.resolve(target.config.section("golden", GoldenSettings).dir))
