"""The formats that people read: folding, figures and the closing lines."""

import json
import re
from dataclasses import replace

import pytest

from report.samples import drift, failed_run, finding, fleet, shown, timed, with_latency
from seatrial import Check, Report, create_snapshot, diff_snapshots, format_markdown, format_terminal
from seatrial._config.grading import matches
from seatrial._report.groups import grouped
from support import shared, tool


def limited(names, maximum):
    return [tool(name, f"Does {name}.", limit={"type": "integer", "maximum": maximum}) for name in names]


def test_one_change_in_many_tools_is_shown_once_with_a_count():
    report = drift(limited("abcd", 100), limited("abcd", 50))

    assert format_terminal(report) == (
        "notes\n"
        "\n"
        "breaking  4 tools  limit now stops at 50 (was 100)\n"
        "          in: a, b, c, d\n"
        '          worked before (a): {"limit": 51}\n'
        f"          fix: {report.findings[0].fix}\n"
        "          id: input.narrowed:*:/limit\n"
        "\n"
        "Verdict: fail (4 breaking)\n"
        "These changes call for a major version bump."
    )
    assert format_markdown(report).partition("### Breaking\n\n")[2] == (
        "- **4 tools**: limit now stops at 50 (was 100)\n"
        "  - In: `a`, `b`, `c`, `d`\n"
        '  - Worked before (`a`): `{"limit": 51}`\n'
        f"  - Fix: {report.findings[0].fix}\n"
        "  - Id: `input.narrowed:*:/limit`\n"
    )


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (limited("ab", 100), limited("ab", 50), ["input.narrowed:a:/limit", "input.narrowed:b:/limit"]),
        (limited("abc", 1), [], ["tool.removed:a", "tool.removed:b", "tool.removed:c"]),
        (
            [tool(name, "Old.") for name in "abc"],
            [tool(name, f"New {name}.") for name in "abc"],
            ["tool.description:a", "tool.description:b", "tool.description:c"],
        ),
        (
            [tool(name, f"Does {name}.") for name in "abc"],
            [tool(name, f"Does {name}. Beta.") for name in "abc"],
            ["tool.description:*"],
        ),
        # A pattern here would also accept the change in d.
        (
            limited("abcd", 100),
            limited("abc", 50) + limited("d", 1),
            ["input.narrowed:NAME:/limit", "input.narrowed:d:/limit"],
        ),
    ],
)
def test_only_the_same_change_is_folded(old, new, expected):
    assert [group.id for group in grouped(drift(old, new).findings)] == expected


def test_one_change_to_many_different_parameters_is_folded_too():
    def tools(type):
        names = {"a": "pq", "b": "rs", "c": "t"}
        return [tool(name, **{field: {"type": type} for field in fields}) for name, fields in names.items()]

    lines = format_terminal(drift(tools(["string", "null"]), tools("string"))).splitlines()

    assert [*lines[2:5], lines[6]] == [
        "breaking  5 parameters  each no longer accepts null",
        "          in: a (p, q), b (r, s), c (t)",
        '          worked before (a): {"p": null}',
        "          id: input.narrowed:NAME:PATH",
    ]


def test_titles_are_folded_and_each_is_still_shown():
    old = [tool(name) for name in "abc"]

    text = format_terminal(drift(old, [{**item, "title": item["name"].upper()} for item in old]))

    assert text.splitlines()[2:7] == [
        "info      3 tools  title added",
        "          a: {+A+}",
        "          b: {+B+}",
        "          c: {+C+}",
        "          id: tool.title:*",
    ]


def test_a_huge_fold_names_as_many_as_there_is_room_for():
    report = Report(findings=tuple(finding("catalog.name", name=f"tool{number:06}") for number in range(1000)))

    assert format_terminal(report).splitlines()[1].endswith("tool000199, tool000200 and 799 more")


def test_a_text_of_several_lines_keeps_them_behind_a_bar():
    texts = {"before": "Reads.\n\nUse it well.", "after": "Reads.\n\nArgs:\n- path\n\nUse it well."}
    report = Report(findings=(finding("tool.description", name="a", risk="caution", **texts),))

    assert format_terminal(report).splitlines()[1:5] == [
        "          text: Reads.",
        "              | {+Args:",
        "              | - path+}",
        "              | Use it well.",
    ]
    assert "  - Text: Reads.<br><br><ins>Args:<br>\\- path</ins><br><br>Use it well.\n" in format_markdown(report)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["catalog.name", "stdout.noise"], "2 advisory, counted under --strict"),
        (["catalog.name", "latency.low-confidence"], "2 advisory, some counted under --strict"),
        (["response.error-as-success", "response.stack-trace"], "2 advisory, counted under --strict"),
        (["latency.low-confidence"], "1 advisory"),
    ],
)
def test_strict_is_offered_only_where_it_would_count(rules, expected):
    lines = format_terminal(Report(findings=tuple(finding(rule, advisory=True) for rule in rules))).splitlines()

    assert (lines[0], lines[-1]) == ("warning   is at fault (advisory)", f"Verdict: pass ({expected})")


@pytest.mark.parametrize("format", ["terminal", "markdown", "compact", "github", "html"])
@pytest.mark.parametrize(
    ("severity", "fail_on", "expected"),
    [
        ("info", "info", "The run fails, since --fail-on is info."),
        ("breaking", "never", "The run passes, since --fail-on is never."),
        ("warning", "breaking", None),
        ("breaking", "info", None),
    ],
)
def test_an_exit_code_that_differs_from_the_verdict_is_explained(format, severity, fail_on, expected):
    text = shown(format, Report(findings=(finding("tool.added", severity),)), fail_on=fail_on)

    assert expected in text if expected else "The run" not in text


@pytest.mark.parametrize(
    ("rule", "label"),
    [("input.narrowed", "worked before"), ("contract.input", "refused now"), ("contract.output", "possible now")],
)
def test_a_witness_says_what_it_proves(rule, label):
    assert f"  {label}: 0\n" in format_terminal(Report(findings=(finding(rule, "breaking", witness=0),)))


def test_latency_is_a_table():
    report = with_latency(
        timed("search", [10, 12.34, 1500], [5, 6, 7], "slower"),
        timed("get", [0.25], verdict="unjudged"),
        not_timed=[{"name": "tail", "reason": "never answers"}],
    )

    assert format_terminal(report).splitlines()[1:5] == [
        "       tool        p50       p95  baseline p50  baseline p95  change  verdict",
        "       search  12.3 ms  1,500 ms        6.0 ms        7.0 ms   +106%  slower",
        "       get     0.25 ms   0.25 ms                                      not compared",
        "       not timed: tail (it never answers)",
    ]
    assert format_markdown(report).partition("### Latency\n\n")[2] == (
        "| tool | p50 | p95 | baseline p50 | baseline p95 | change | verdict |\n"
        "|---|--:|--:|--:|--:|--:|---|\n"
        "| search | 12.3 ms | 1,500 ms | 6.0 ms | 7.0 ms | +106% | slower |\n"
        "| get | 0.25 ms | 0.25 ms |  |  |  | not compared |\n"
        "\n"
        "- Not timed: tail (it never answers)\n"
    )


def test_tools_that_were_not_called_are_listed_once(cli, scripted, tmp_path):
    tools = [{**tool(name), "annotations": {"destructiveHint": True}} for name in ("drop", "wipe")]

    outcome = cli("check", "--probe", "--report", "markdown:report.md", "--", *scripted(tools=tools))

    for text in (outcome.out, (tmp_path / "report.md").read_text()):
        assert text.lower().count("not called: drop and wipe (each may write)") == 1


def test_the_client_table_is_left_out_when_every_client_loads_the_catalog():
    def lines(outcome):
        faults = [{"tool": "a", "path": "/name", "rule": "client.name"}]
        table = [{"name": "Codex", "outcome": "loads"}, {"name": "Cursor", "outcome": outcome, "faults": faults}]
        report = Report(checks=(Check(id="client", status="pass", summary="fine"),), details={"clients": table})
        return format_terminal(report).splitlines()[1:-2]

    assert lines("loads") == []
    assert lines("fails") == [
        "       client  catalog  at fault",
        "       Cursor  fails    a /name",
        "       loads unchanged in: Codex",
    ]


def test_several_servers_are_told_apart_and_an_error_is_not_called_breaking():
    report = fleet({"notes": Report(findings=(finding("tool.added", "info", "a"),)), "down": failed_run()})

    assert shown("compact", report) == (
        "info tool.added [notes] a: is at fault\n"
        "error run.error [down] cannot start node\n"
        "Verdict: fail (1 error, 1 info).\n"
    )
    headings = [line for line in format_markdown(report).splitlines() if line.startswith("#")]
    assert headings == ["## seatrial: fail", "### down", "#### Errors", "### notes", "#### Info"]


def test_compact_has_a_line_for_each_finding_and_skipped_check():
    report = replace(drift(), checks=(Check(id="latency", status="skipped", summary="no tool could be timed"),))

    assert shown("compact", report) == (
        "breaking input.narrowed search: limit now stops at 50 (was 100)\n"
        "breaking tool.removed wipe: tool removed\n"
        "warning tool.description search: description changed\n"
        "info tool.added count: tool added\n"
        "skipped latency no tool could be timed\n"
        "Verdict: fail (2 breaking, 1 warning, 1 info). These changes call for a major version bump.\n"
    )


def test_wrapping_keeps_to_the_width_and_loses_no_word():
    report = drift([tool("a", "Old.")], [tool("a", "Some new words, " * 30)])

    wrapped = format_terminal(report, width=50)

    assert max(map(len, wrapped.splitlines())) <= 50
    assert re.sub(r"\x1b\[[\d;]+m", "", format_terminal(report, color=True, width=50)) == wrapped
    assert wrapped.split() == format_terminal(report).split()


@pytest.mark.parametrize(
    ("server", "old", "new"),
    [("server-filesystem", "2025.8.21", "2025.11.25"), ("playwright-mcp", "0.0.37", "0.0.53")],
)
def test_a_real_release_folds_without_losing_or_overreaching(server, old, new):
    releases = (json.loads(shared("corpus", "releases", server, f"{v}.json").read_text("utf-8")) for v in (old, new))
    report = diff_snapshots(*(create_snapshot(tools=release["tools"]) for release in releases))

    groups = grouped(report.findings)

    assert len(groups) < len(report.findings)
    assert sorted(found.id for group in groups for found in group.findings) == sorted(f.id for f in report.findings)
    for group in (group for group in groups if ":*" in group.id):
        assert [found for found in report.findings if matches(group.id, found.id)] == group.findings
    for text in (format_terminal(report), format_markdown(report)):
        assert [found.name for found in report.findings if found.name not in text] == []
