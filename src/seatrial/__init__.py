"""Find out whether an MCP server will break its clients, before they do.

`__all__` is the whole public API. Each name loads on first use, so importing the package costs nothing.
"""

from seatrial._version import __version__ as __version__

TYPE_CHECKING = False  # as typing's, without the cost of importing it
if TYPE_CHECKING:
    from seatrial._api import Client, capture, connect, diff_snapshots, fuzz, load_snapshot, vet
    from seatrial._core.errors import SeatrialError
    from seatrial._core.findings import Finding, Severity
    from seatrial._core.report import Check, Report
    from seatrial._integrations.watch_config import (
        DEFAULT_WATCH_IGNORE_PATTERNS,
        WatchConfig,
        WatchDiffEvent,
        create_watch_config,
    )
    from seatrial._integrations.webhook import WebhookPayload, WebhookSource, WebhookTrigger, create_webhook_payload
    from seatrial._report.formats import format_json
    from seatrial._report.markdown import format_markdown
    from seatrial._report.terminal import format_terminal
    from seatrial._snapshot.content_hash import compute_content_hash
    from seatrial._snapshot.model import Snapshot, create_snapshot
    from seatrial._snapshot.storage import save_snapshot
    from seatrial._transport.server import Server

__all__ = [
    "DEFAULT_WATCH_IGNORE_PATTERNS",
    "Check",
    "Client",
    "Finding",
    "Report",
    "SeatrialError",
    "Server",
    "Severity",
    "Snapshot",
    "WatchConfig",
    "WatchDiffEvent",
    "WebhookPayload",
    "WebhookSource",
    "WebhookTrigger",
    "capture",
    "compute_content_hash",
    "connect",
    "create_snapshot",
    "create_watch_config",
    "create_webhook_payload",
    "diff_snapshots",
    "format_json",
    "format_markdown",
    "format_terminal",
    "fuzz",
    "load_snapshot",
    "save_snapshot",
    "vet",
]

_NAMES_BY_MODULE = {
    "_core.errors": "SeatrialError",
    "_core.findings": "Finding Severity",
    "_core.report": "Check Report",
    "_api": "Client capture connect diff_snapshots fuzz load_snapshot vet",
    "_integrations.watch_config": "DEFAULT_WATCH_IGNORE_PATTERNS WatchConfig WatchDiffEvent create_watch_config",
    "_integrations.webhook": "WebhookPayload WebhookSource WebhookTrigger create_webhook_payload",
    "_report.formats": "format_json",
    "_report.markdown": "format_markdown",
    "_report.terminal": "format_terminal",
    "_snapshot.content_hash": "compute_content_hash",
    "_snapshot.model": "Snapshot create_snapshot",
    "_snapshot.storage": "save_snapshot",
    "_transport.server": "Server",
}

if not TYPE_CHECKING:  # a type checker should refuse the names that are not here

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                from importlib import import_module

                value = globals()[name] = getattr(import_module(f"seatrial.{module}"), name)
                return value
        raise AttributeError(f"module 'seatrial' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
