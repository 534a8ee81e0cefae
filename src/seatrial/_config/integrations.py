"""The `watch`, `webhook` and `registry` sections of seatrial.yaml."""

from typing import NamedTuple

from seatrial._core.errors import UsageError
from seatrial._transport.server import check_url

DEBOUNCE_MS = 500
SECRET_VARIABLE = "SEATRIAL_WEBHOOK_SECRET"


class WatchSettings(NamedTuple):
    paths: tuple[str, ...] = (".",)
    ignore: tuple[str, ...] = ()  # beside the defaults
    debounce_ms: int = DEBOUNCE_MS
    on_drift: str | None = None

    def validate(self) -> None:
        if self.debounce_ms < 0:
            hint = f"Give milliseconds; the default is {DEBOUNCE_MS}."
            raise UsageError("the debounce cannot be negative", hint=hint)


class WebhookSettings(NamedTuple):
    url: str | None = None
    secret: str | None = None
    timeout: float = 10.0  # for the whole delivery, retries included
    retries: int = 2

    def validate(self) -> None:
        if self.url:
            check_url(self.url, "the webhook's")
        if not (0 < self.timeout <= 3600 and 0 <= self.retries <= 10):
            raise UsageError("the webhook's timeout or retries is out of range", hint="Use up to 3600, and 0 to 10.")


class RegistrySettings(NamedTuple):
    url: str = "https://registry.modelcontextprotocol.io"
    limit: int = 10
    timeout: float = 30.0

    def validate(self) -> None:
        check_url(self.url, "the registry's")
        if self.limit < 1 or not 0 < self.timeout <= 3600:
            raise UsageError("the registry's limit or timeout is out of range", hint="Both must be above 0.")
