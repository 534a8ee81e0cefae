import json
from collections import Counter

import pytest

from schema.builders import changed_schemas
from schema.random_schemas import confirms, keeps_to_declared_keys
from seatrial._core.findings import worst_of
from seatrial._drift.schemas.findings import schema_findings
from support import shared


def checked_findings(direction, before, after):
    sender, receiver = (before, after) if direction == "input" else (after, before)
    findings = schema_findings("tool", direction, before, after)
    for found in findings:
        if found.severity == "breaking" and "the old name is now ignored" not in found.message:
            assert confirms(sender, found.witness), found
            assert not confirms(receiver, found.witness), found
            assert keeps_to_declared_keys(sender, found.witness), found
    return findings


def outcomes(name):
    for line in shared("corpus", "drift", name).read_text("utf-8").splitlines():
        case = json.loads(line)
        yield case, worst_of(checked_findings(case["direction"], case["before"], case["after"]))


def test_realistic_changes_are_judged_as_labelled():
    expected = {"breaking": {"breaking"}, "compatible": {"info", "warning"}, "equivalent": {None}}

    exceptions = {
        case["id"]: worst for case, worst in outcomes("realistic.jsonl") if worst not in expected[case["label"]]
    }

    assert exceptions == {"numbers-48ba08": "info", "parameters-9edac7": "warning"}  # they break on paper only


def test_the_suites_breaks_are_proved_but_for_closed_outputs_that_open():
    counts = Counter((worst, worst == "breaking" or case["direction"]) for case, worst in outcomes("suite.jsonl"))

    assert counts == {("breaking", True): 593, ("warning", "output"): 7}


@pytest.fixture(scope="module")
def releases():
    found = {}
    for server, version, _, direction, before, after in changed_schemas():
        found.setdefault((server, version), []).extend(checked_findings(direction, before, after))
    return found


def test_no_change_between_real_releases_is_undecided(releases):
    assert [found for findings in releases.values() for found in findings if found.rule.endswith("undecided")] == []


@pytest.mark.parametrize(
    ("release", "worst"),
    [
        (("server-everything", "2026.8.31"), "info"),
        (("playwright-mcp", "0.0.68"), "warning"),
        (("server-sequential-thinking", "2025.11.25"), "warning"),
    ],
)
def test_library_upgrades_break_nothing(releases, release, worst):
    assert worst_of(releases[release]) == worst


@pytest.mark.parametrize(
    ("release", "message", "times"),
    [
        (("playwright-mcp", "0.0.86"), "ref is renamed to target", 6),
        (("mcp-atlassian", "0.21.1"), "expand no longer accepts null", 2),
        (("context7-mcp", "2.1.6"), "query is a new required parameter", 1),
        (("server-filesystem", "2.3.0"), "head now has type integer (was number)", 2),
    ],
)
def test_real_breaks_are_named(releases, release, message, times):
    assert [found.severity for found in releases[release] if found.message == message] == ["breaking"] * times


def test_generated_titles_vanish_unremarked(releases):
    assert [found.message for found in releases["mcp-server-git", "2026.10.19"]] == ["files now needs at least 1 item"]
