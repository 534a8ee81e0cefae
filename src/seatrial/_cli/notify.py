"""The --webhook option."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import click

from seatrial._cli import console
from seatrial._cli.options import bundle
from seatrial._config.file import Config, in_ci
from seatrial._config.settings import overridden
from seatrial._config.targets import Target
from seatrial._core.errors import SeatrialError
from seatrial._transport.server import Server, check_url

if TYPE_CHECKING:
    from seatrial._core.report import RunReport

SECRET_VARIABLE = "SEATRIAL_WEBHOOK_SECRET"


class Notifier(NamedTuple):
    urls: tuple[str, ...]

    def send(
        self,
        report: RunReport,
        config: Config,
        targets: Sequence[Target] = (),
        *,
        baseline: str | None = None,
        watching: bool = False,
    ) -> None:
        """A failed delivery only warns: the exit code stays the verdict."""
        if not self.urls and not config.has("webhook"):
            return
        from seatrial._integrations.webhook import WebhookSettings, WebhookSource, create_webhook_payload, deliver

        lone = targets[0] if len(targets) == 1 else None
        source = WebhookSource(
            trigger="watch" if watching else "ci" if in_ci() else "cli",
            baseline_path=baseline or (str(lone.baseline_path) if lone else None),
            server_source=_without_arguments(lone.server) if lone else None,
        )
        payload = create_webhook_payload(report, source)
        for url in self.urls or [None]:
            try:
                settings = config.section("webhook", WebhookSettings)
                settings = overridden(settings, url=url, secret=os.environ.get(SECRET_VARIABLE) or None)
                if settings.url:
                    deliver(payload, settings)
            except SeatrialError as error:
                console.warn(error.message)


def _without_arguments(server: Server) -> str:
    """A payload leaves the machine, so it holds nothing in which an unrecognised secret could hide."""
    if server.command:
        return os.path.basename(server.command)
    from urllib.parse import urlsplit

    parts = urlsplit(server.url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _notifier(webhook: tuple[str, ...]) -> Notifier:
    urls = tuple(filter(None, webhook))  # an empty one is a CI secret that is not set
    for url in urls:
        check_url(url, "the webhook's")
    return Notifier(urls)


webhook_options = bundle(
    "notifier",
    _notifier,
    "Output",
    click.Option(
        ["--webhook"],
        multiple=True,
        metavar="URL",
        help=f"Post the report there, signed if {SECRET_VARIABLE} is set. Repeatable.",
    ),
)
