"""Reports to render, and the parsers that read them back."""

import html5lib
from markdown_it import MarkdownIt

from seatrial import Check, Finding, Report, Severity, create_snapshot, diff_snapshots
from seatrial._core.errors import SeatrialError
from seatrial._core.report import RunReport
from seatrial._core.secrets import Secrets
from seatrial._report.formats import Context, render
from seatrial._runs.exit_codes import Outcome as ServerOutcome
from seatrial._runs.many_servers import _combined, error_report
from support import tool

OLD = [
    tool("search", "Finds notes, oldest first.", limit={"type": "integer", "maximum": 100}),
    tool("wipe", "Removes every note.", sure={"type": "boolean"}),
]
NEW = [
    tool("search", "Finds notes, newest first.", limit={"type": "integer", "maximum": 50}),
    tool("count", "Counts the tags in use."),
]


def drift(old=OLD, new=NEW):
    return diff_snapshots(*(create_snapshot(server_name="notes", tools=tools) for tools in (old, new)))


def finding(rule, severity="warning", name="", message="is at fault", **fields):
    id = ":".join(filter(None, (rule, name)))
    return Finding(id=id, rule=rule, severity=Severity(severity), kind="tool", name=name, message=message, **fields)


def failed_run(message="cannot start node", hint="Install it."):
    return error_report(SeatrialError(message, hint=hint), Secrets())


def fleet(reports):
    return _combined({name: ServerOutcome(RunReport.of(report), 0) for name, report in reports.items()})


def timed(name, samples, baseline=None, verdict="same"):
    def figures(prefix, times):
        return {f"{prefix}p50_ms": times[len(times) // 2], f"{prefix}p95_ms": times[-1], f"{prefix}samples_ms": times}

    old = figures("baseline_", baseline) if baseline else {}
    return {"name": name, "verdict": verdict, "count": len(samples), **figures("", samples), **old}


def with_latency(*tools, not_timed=(), against="timings"):
    details = {"latency": {"against": against, "tools": list(tools), "not_timed": list(not_timed)}}
    return Report(checks=(Check(id="latency", status="pass", summary="timed"),), details=details)


def shown(format, report, **context):
    return render(format, report, Context(**context))


def markdown_tokens(text):
    """With tables, raw HTML and the linking of bare addresses, as code hosts have them."""
    for token in MarkdownIt("gfm-like").parse(text):
        yield from token.children if token.type == "inline" else [token]


def page_tree(text):
    return html5lib.HTMLParser(strict=True, namespaceHTMLElements=False).parse(text)


def text_of(element):
    return " ".join("".join(element.itertext()).split())
