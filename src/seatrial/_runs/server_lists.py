"""What can be said of a list of servers, and not of what one of them does: totals, limits and unpinned packages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from seatrial._config.file import Config
from seatrial._config.packages import unpinned_package
from seatrial._config.targets import Target
from seatrial._core.findings import Finding, Severity
from seatrial._core.json_values import JsonObject
from seatrial._core.report import RunReport
from seatrial._core.rules import register
from seatrial._core.text import count, listing, shorten
from seatrial._health.catalog.measures import context_cost
from seatrial._snapshot.model import Snapshot

UNPINNED = register(
    "startup.unpinned-package",
    Severity.WARNING,
    why="Any start may fetch a newer version, so your host can run code that no check has seen. It is advisory, and "
    "is given only for a server in a list.",
    fix="Name an exact version in the server's command.",
)
TOTAL_TOOLS = register(
    "client.total-tools",
    Severity.WARNING,
    why="Clients cap the tools in one request, counting those of every server together. It is advisory.",
    fix="Switch off the servers or tools that you do not need.",
)


def totals_of(snapshots: Mapping[str, Snapshot]) -> JsonObject:
    owners: dict[str, list[str]] = {}
    for server, snapshot in snapshots.items():
        for tool in snapshot.tools:
            owners.setdefault(tool, []).append(server)
    return {
        "servers": len(snapshots),
        "tools": sum(map(len, owners.values())),
        "tokens": sum(context_cost(snapshot)["tokens"] for snapshot in snapshots.values()),
        "collisions": [{"name": name, "servers": servers} for name, servers in sorted(owners.items()) if servers[1:]],
    }


def limit_findings(snapshots: Mapping[str, Snapshot]) -> Iterator[Finding]:
    """A finding if the servers together have more tools than a client takes."""
    from seatrial._health.clients.compatibility import CLIENTS, QUIRKS
    from seatrial._health.clients.quirk import Tool
    from seatrial._health.clients.rules import TOOL_COUNT

    tools = [Tool(name, item, one) for one in snapshots.values() for name, item in one.tools.items()]
    limits = [
        f"{CLIENTS[client].name} ({quirk.note})"
        for quirk in QUIRKS
        if quirk.rule is TOOL_COUNT and quirk.confidence != "low" and list(quirk.check(Snapshot(), tools))
        for client in quirk.effects
        if not CLIENTS[client].opt_in
    ]
    if limits and len(snapshots) > 1:
        yield TOTAL_TOOLS.finding(f"together they list {count(len(tools), 'tool')}, too many for {listing(limits)}")


def package_findings(target: Target) -> Iterator[Finding]:
    if target.name and target.is_loaded and (found := unpinned_package(target.server)):
        package, pinned = (shorten(target.secrets.mask(text)) for text in found)
        yield UNPINNED.finding(f"it is started from {package}, with no exact version", fix=f"Start it from {pinned}.")


def with_advice(report: RunReport, findings: Iterable[Finding], config: Config, server: str = "") -> RunReport:
    """Add findings that never count. The settings can still ignore them."""
    if not (found := tuple(findings)):
        return report
    from seatrial._runs.grading import graded

    own = graded(RunReport(findings=found), config, server)
    ignored = [*report.details.get("ignored", ()), *own.details.get("ignored", ())]
    return replace(
        report,
        findings=(*report.findings, *(replace(one, advisory=True, _never_counts=True) for one in own.findings)),
        details={**report.details, **({"ignored": ignored} if ignored else {})},
    )
