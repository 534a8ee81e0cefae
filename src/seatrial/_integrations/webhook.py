"""Posting a report to a URL, in mcpdiff's payload."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypedDict

from seatrial._config.integrations import WebhookSettings
from seatrial._core.errors import SeatrialError, UsageError
from seatrial._core.json_values import JsonObject
from seatrial._core.report import Report, RunReport
from seatrial._core.secrets import Secrets, secrets_in_words
from seatrial._core.text import count, duration
from seatrial._report.mcpdiff import as_mcpdiff, timestamp
from seatrial._version import __version__

SIGNATURE_HEADER = "X-Seatrial-Signature-256"
_FIELD_OF_KEY = {"baselinePath": "baseline_path", "serverSource": "server_source"}
_FIRST_PAUSE = 0.25  # doubled after each attempt
_LONGEST_PAUSE = 5.0


class WebhookTrigger(StrEnum):
    CLI = "cli"
    CI = "ci"
    WATCH = "watch"


@dataclass(frozen=True)
class WebhookSource:
    """What started the run. Secrets in `server_source` are masked in the payload."""

    trigger: WebhookTrigger | Literal["cli", "ci", "watch"]
    baseline_path: str | None = None
    server_source: str | None = None

    def __post_init__(self) -> None:
        if self.trigger not in list(WebhookTrigger):
            raise UsageError(f"{self.trigger!r} is not a webhook trigger", hint="Use cli, ci or watch.")
        object.__setattr__(self, "trigger", WebhookTrigger(self.trigger))


class WebhookPayload(TypedDict):
    event: Literal["diff.completed"]
    timestamp: str
    source: dict[str, str]
    report: JsonObject


def create_webhook_payload(report: Report, source: WebhookSource) -> WebhookPayload:
    """The body that `--webhook` posts, ready for `json.dumps`."""
    if isinstance(source, dict):  # with our keys, or with those of the payload
        source = WebhookSource(**{_FIELD_OF_KEY.get(key) or str(key): value for key, value in source.items()})
    if not isinstance(source, WebhookSource):
        raise UsageError("the source must be a WebhookSource", hint='Write it as WebhookSource(trigger="ci").')
    described = {"trigger": str(source.trigger)}
    if source.baseline_path:
        described["baselinePath"] = str(source.baseline_path)
    if text := source.server_source:
        described["serverSource"] = Secrets(secrets_in_words(text.split())).mask(text)
    return {
        "event": "diff.completed",
        "timestamp": timestamp(),
        "source": described,
        "report": as_mcpdiff(RunReport.of(report)),
    }


def deliver(payload: WebhookPayload, settings: WebhookSettings) -> None:
    """Post a payload. An error names only the host, since a webhook's path is often its password."""
    from urllib.parse import urlsplit

    failures: list[str] = []
    delivered = threading.Event()
    # In a thread, because only then does the limit hold against a receiver that answers a byte at a time.
    sender = threading.Thread(target=_send, args=(payload, settings, failures, delivered), daemon=True)
    sender.start()
    sender.join(settings.timeout)
    if not delivered.is_set():
        cause = f"{failures[-1]} ({count(len(failures), 'attempt')})" if failures else ""
        cause = cause or f"no answer within {duration(settings.timeout)}"
        raise SeatrialError(f"the webhook to {urlsplit(settings.url or '').hostname} was not delivered: {cause}")


def _send(payload: WebhookPayload, settings: WebhookSettings, failures: list[str], delivered: threading.Event) -> None:
    import hmac
    import json

    from seatrial._transport.web import WebError, fetch

    body = json.dumps(payload, separators=(",", ":")).encode()
    headers = {"Content-Type": "application/json", "User-Agent": f"seatrial/{__version__}"}
    if settings.secret:
        headers[SIGNATURE_HEADER] = f"sha256={hmac.new(settings.secret.encode(), body, 'sha256').hexdigest()}"
    deadline = time.perf_counter() + settings.timeout
    for attempt in range(settings.retries + 1):
        pause = _FIRST_PAUSE * 2**attempt
        try:
            answer = fetch("POST", settings.url or "", headers=headers, content=body, timeout=settings.timeout)
        except WebError as error:
            failures.append(error.message)
        else:
            if 200 <= answer.status < 300:
                delivered.set()
                return
            failures.append(f"HTTP {answer.status}")
            if answer.status < 500 and answer.status not in (408, 429):
                return
            if (asked := answer.headers.get("retry-after", "")).isdecimal():
                pause = float(asked)
        pause = min(pause, _LONGEST_PAUSE)
        if attempt == settings.retries or time.perf_counter() + pause >= deadline:
            return
        time.sleep(pause)
