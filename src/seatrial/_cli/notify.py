"""The --webhook option."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import click

from seatrial._cli.options import bundle
from seatrial._findings import Report
from seatrial._project.config import Config
from seatrial._project.targets import Target


class Notifier(NamedTuple):
    webhook: str | None

    def send(self, report: Report, config: Config, targets: Sequence[Target] = ()) -> None:
        if self.webhook or config.has("webhook"):
            raise NotImplementedError


webhook_options = bundle(
    "notifier", Notifier, "Output", click.Option(["--webhook"], metavar="URL", help="Post the report there.")
)
