"""The clients that are judged, and what becomes of a catalog in each."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from seatrial._core.errors import UsageError
from seatrial._core.findings import Finding, Severity, worst_first
from seatrial._core.json_values import JsonObject
from seatrial._core.text import count, listing, suggestion
from seatrial._health.catalog.entry import escaped, evidence_at
from seatrial._health.clients import claude, editors, gemini, openai, rules, sdks
from seatrial._health.clients.quirk import Effect, Hit, Quirk, Tool
from seatrial._snapshot.model import Snapshot

QUIRKS = (*claude.QUIRKS, *openai.QUIRKS, *gemini.QUIRKS, *editors.QUIRKS, *sdks.QUIRKS)

# Worst first: the outcome in the table, and the words before the clients' names when it is sure and when it is not.
_EFFECTS: dict[Effect, tuple[str, str, str]] = {
    "request": ("fails", "every prompt fails in", "every prompt may fail in"),
    "list": ("fails", "no tool loads in", "no tool may load in"),
    "tool": ("loses tools", "dropped by", "may be dropped by"),
    "call": ("loses tools", "its calls fail in", "its calls may fail in"),
    "altered": ("altered", "altered by", "may be altered by"),
}


class Client(NamedTuple):
    name: str
    aliases: tuple[str, ...] = ()  # other names for it, and its vendor's
    opt_in: bool = False  # a mode that most healthy servers fail, judged only when asked for by its own name


CLIENTS = {
    "claude-api": Client("Claude API", ("claude", "anthropic", "anthropic-api")),
    "claude-code": Client("Claude Code", ("claude", "anthropic")),
    "claude-desktop": Client("Claude Desktop", ("claude", "anthropic")),
    "openai-api": Client("OpenAI API", ("openai",)),
    "openai-strict": Client("OpenAI API in strict mode", opt_in=True),
    "codex": Client("Codex", ("openai", "openai-codex", "codex-cli")),
    "gemini-api": Client("Gemini API", ("gemini", "google")),
    "gemini-openapi": Client("Gemini API with OpenAPI schemas", opt_in=True),
    "gemini-cli": Client("Gemini CLI", ("gemini", "google")),
    "vscode": Client("VS Code", ("vs-code", "copilot", "vscode-copilot", "vs-code-copilot", "github-copilot")),
    "cursor": Client("Cursor"),
    "bedrock": Client("Amazon Bedrock", ("aws", "amazon", "amazon-bedrock", "aws-bedrock")),
    "typescript-sdk-1": Client("TypeScript SDK 1", ("typescript-sdk", "typescript", "sdk", "sdks")),
    "typescript-sdk-2": Client("TypeScript SDK 2", ("typescript-sdk", "typescript", "sdk", "sdks")),
    "python-sdk": Client("Python SDK", ("python", "sdk", "sdks")),
}


def clients_named(names: Iterable[str]) -> set[str]:
    """The ids that some names stand for. A vendor's name covers its clients, and `all` covers every vendor's."""
    known: dict[str, list[str]] = {"all": [key for key, client in CLIENTS.items() if not client.opt_in]}
    for key, client in CLIENTS.items():
        for name in (key, *client.aliases):
            known.setdefault(name, []).append(key)
    chosen: set[str] = set()
    for name in (part for text in names for part in text.split(",")):
        spelling = "-".join(name.lower().replace("_", " ").split())
        if spelling not in known:
            hint = suggestion(spelling, known, "clients")
            if not hint.startswith("Did you mean"):
                hint = f"The clients are: {', '.join(CLIENTS)}. A vendor's name, such as claude, covers its clients."
            raise UsageError(f"unknown client {name!r}", hint=hint)
        chosen.update(known[spelling])
    return chosen


class ClientVerdicts(NamedTuple):
    findings: list[Finding]  # one for each cause, whichever clients it hits
    table: list[JsonObject]  # one row for each client

    @property
    def summary(self) -> str:
        hurt = [row["name"] for row in self.table if row["outcome"] in ("fails", "loses tools")]
        if not hurt:
            return f"every tool loads in all {len(self.table)} clients"
        return f"tools are lost in {len(hurt)} of {count(len(self.table), 'client')}: {listing(hurt, most=3)}"


class _Fault(NamedTuple):
    """One hit in one client."""

    client: str
    quirk: Quirk
    hit: Hit
    demanded: bool
    cause: Finding | None  # the catalog finding that already reports it

    @property
    def effect(self) -> Effect:
        return self.quirk.effects[self.client]

    @property
    def doubt(self) -> str:
        return (
            self.hit.doubt
            or self.quirk.lifted
            or ("the reports are few or old" if self.quirk.confidence == "low" else "")
        )

    @property
    def severity(self) -> Severity | None:
        """The severity of its finding; None when it shows only in the table."""
        if self.cause and (self.cause.severity is Severity.BREAKING or not self.demanded or self.doubt):
            return None
        if self.quirk.weight == "routine" and not self.demanded:
            return None
        if self.doubt or self.quirk.weight != "full":
            return Severity.INFO
        return Severity.BREAKING if self.demanded and self.effect != "altered" else Severity.WARNING


def judge_clients(
    snapshot: Snapshot, *, demanded: Collection[str] = (), stand_ins: Collection[str] = ()
) -> ClientVerdicts:
    """What each client makes of the catalog. A loss is a warning, and breaking in a `demanded` client.

    An unknown name raises UsageError.
    """
    wanted = clients_named(demanded)
    judged = [key for key, client in CLIENTS.items() if key in wanted or not client.opt_in]
    tools = {name: Tool(name, item, snapshot, is_stand_in=name in stand_ins) for name, item in snapshot.tools.items()}
    by_client: dict[str, list[_Fault]] = {key: [] for key in judged}
    by_cause: dict[tuple[str, str, str], list[_Fault]] = {}
    for fault in _faults(snapshot, tools, judged, wanted):
        by_client[fault.client].append(fault)
        if fault.severity:
            by_cause.setdefault((fault.quirk.rule.id, fault.hit.tool, fault.hit.path), []).append(fault)
    return ClientVerdicts(
        list(worst_first(_finding(faults, snapshot) for faults in by_cause.values())),
        [_row(key, faults, key in wanted) for key, faults in by_client.items()],
    )


def _faults(snapshot: Snapshot, tools: dict[str, Tool], judged: list[str], wanted: set[str]) -> Iterator[_Fault]:
    listed = list(tools.values())
    for quirk in QUIRKS:
        clients = [key for key in judged if key in quirk.effects]
        for hit in quirk.check(snapshot, listed) if clients else ():
            cause = _cause(quirk, hit, tools[hit.tool]) if hit.tool in tools else None
            yield from (_Fault(key, quirk, hit, key in wanted, cause) for key in clients)


def _cause(quirk: Quirk, hit: Hit, tool: Tool) -> Finding | None:
    """The catalog finding that already reports a hit: a breaking one at or around its place, or its own source."""
    if quirk.rule is rules.UNREADABLE and hit.path in tool.lints_by_path:
        return tool.lints_by_path[hit.path]
    path = hit.path
    if quirk.rule is rules.PROPERTY_KEY:  # what is wrong with the key's schema is another matter
        path = path.rpartition("/")[0]
    while path:
        if (found := tool.lints_by_path.get(path)) and found.severity is Severity.BREAKING:
            return found
        path = path.rpartition("/")[0]
    return None


def _finding(faults: list[_Fault], snapshot: Snapshot) -> Finding:
    sure = [fault for fault in faults if not fault.doubt]
    worst = max(sure or faults, key=lambda fault: (fault.severity or Severity.INFO).rank)
    hit = worst.hit
    message = f"{hit.what}: {'; '.join(_consequences(sure or faults))}"
    if not sure:
        message += f"; {worst.doubt}"
    if hit.tool not in snapshot.tools or hit.path in ("", "/instructions"):
        return worst.quirk.rule.finding(
            escaped(message), name=escaped(hit.tool), path=hit.path, severity=worst.severity
        )
    evidence = evidence_at(snapshot.tools[hit.tool], hit.path, message, worst.severity, name=hit.tool)
    return worst.quirk.rule.reporting(evidence)


def _consequences(faults: list[_Fault]) -> Iterator[str]:
    for effect, (_, surely, maybe) in _EFFECTS.items():
        notes = {fault.client: fault.quirk.note for fault in faults if fault.effect == effect}
        names = [CLIENTS[key].name + (f" ({notes[key]})" if notes[key] else "") for key in CLIENTS if key in notes]
        if names:
            yield f"{maybe if faults[0].doubt else surely} {listing(names, most=len(CLIENTS))}"


def _row(client: str, faults: list[_Fault], demanded: bool) -> JsonObject:
    order = list(_EFFECTS)
    faults = sorted(faults, key=lambda fault: (bool(fault.doubt), order.index(fault.effect)))
    return {
        "id": client,
        "name": CLIENTS[client].name,
        "outcome": _EFFECTS[faults[0].effect][0] if faults and not faults[0].doubt else "loads",
        "demanded": demanded,
        "faults": [_fault_as_json(fault) for fault in faults],
    }


def _fault_as_json(fault: _Fault) -> JsonObject:
    quirk, hit = fault.quirk, fault.hit
    fields = {
        "tool": hit.tool,
        "path": hit.path,
        "rule": fault.cause.rule if fault.cause else quirk.rule.id,
        "message": f"{hit.what} ({quirk.note})" if quirk.note else hit.what,
        "effect": fault.effect,
        "confidence": quirk.confidence,
        "source": quirk.source,
        "date": quirk.date,
        "doubt": fault.doubt,
    }
    return {key: escaped(value) for key, value in fields.items() if value}
