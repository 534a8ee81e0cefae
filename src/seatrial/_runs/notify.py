"""Posting a run's report to the webhooks that the flags or the settings name."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from seatrial._config.file import Config, in_ci
from seatrial._config.integrations import SECRET_VARIABLE, WebhookSettings
from seatrial._config.settings import overridden
from seatrial._config.targets import Target
from seatrial._core.errors import SeatrialError
from seatrial._core.report import RunReport
from seatrial._integrations.webhook import WebhookSource, create_webhook_payload, deliver
from seatrial._transport.server import Server


def post_report(
    report: RunReport,
    urls: Sequence[str],
    config: Config,
    targets: Sequence[Target],
    *,
    baseline: str | None,
    watching: bool,
) -> Iterator[str]:
    """Post to each URL, or else to that of the settings, and yield a message for each delivery that failed."""
    lone = targets[0] if len(targets) == 1 else None
    source = WebhookSource(
        trigger="watch" if watching else "ci" if in_ci() else "cli",
        baseline_path=baseline or (str(lone.baseline_path) if lone else None),
        server_source=_without_arguments(lone.server) if lone else None,
    )
    payload = create_webhook_payload(report, source)
    for url in urls or [""]:
        try:
            settings = config.section("webhook", WebhookSettings)
            settings = overridden(settings, url=url or None, secret=os.environ.get(SECRET_VARIABLE) or None)
            if settings.url:
                deliver(payload, settings)
        except SeatrialError as error:
            yield error.message


def _without_arguments(server: Server) -> str:
    """The program's name or the URL's origin, in which no unrecognised secret can leave the machine."""
    if server.command:
        return os.path.basename(server.command)
    from urllib.parse import urlsplit

    parts = urlsplit(server.url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
