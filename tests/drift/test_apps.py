"""A change in what an MCP App may reach."""

import sys
from dataclasses import replace

import pytest

import seatrial
from seatrial._drift.accept import accept_changes

A, B = "https://a.invalid", "https://b.invalid"
CSP, PERMISSIONS = "resource.app-csp:ui://map:/_meta/ui/csp", "resource.app-permissions:ui://map:/_meta/ui/permissions"


def snapshot(policy, *, uri="ui://map", is_read=True, is_listed=False):
    tool = {"name": "show", "inputSchema": {"type": "object"}, "_meta": {"ui": {"resourceUri": uri}}}
    resources = [{"uri": uri, "name": "map", "_meta": {"ui": policy}}] if is_listed else []
    return replace(seatrial.create_snapshot(tools=[tool], resources=resources), apps={uri: policy} if is_read else {})


def connecting(*origins):
    return {"csp": {"connectDomains": list(origins)}}


def changes(before, after):
    return [(found.severity, found.id, found.message) for found in seatrial.diff_snapshots(before, after).findings]


@pytest.mark.parametrize("where", [{}, {"is_listed": True}, {"is_listed": True, "is_read": False}])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (connecting(A), connecting(A, B), [("warning", CSP, f"the app gains {B} in connectDomains")]),
        (connecting(A, B), connecting(A), [("info", CSP, f"the app loses {B} in connectDomains")]),
        (connecting(A, B), connecting(B, A), []),
        ({}, connecting(), []),
        ({}, {"permissions": {"camera": {}}}, [("warning", PERMISSIONS, "the app gains the permission camera")]),
    ],
)
def test_what_an_app_gains_is_a_warning_wherever_it_is_declared(old, new, expected, where):
    assert changes(snapshot(old, **where), snapshot(new, **where)) == expected


def test_a_new_uri_hides_no_new_origin():
    found = changes(snapshot(connecting(A), uri="ui://map-1"), snapshot(connecting(A, B)))

    assert [id for _, id, _ in found] == [CSP, "tool.field:show:/_meta/ui"]


def test_a_baseline_that_read_no_app_gives_a_note_and_no_drift():
    report = seatrial.diff_snapshots(snapshot({}, is_read=False), snapshot(connecting(A)))

    assert report.findings == ()
    assert report.notes == ("Not compared, since only one side read them: the CSP and permissions of ui://map.",)


@pytest.mark.parametrize("is_listed", [False, True])
def test_one_change_is_accepted_without_the_other(is_listed):
    before = snapshot({}, is_listed=is_listed)
    after = snapshot(connecting(A) | {"permissions": {"camera": {}}}, is_listed=is_listed)

    accepted = accept_changes(before, after, seatrial.diff_snapshots(before, after).findings[:1])

    assert [id for _, id, _ in changes(accepted, after)] == [PERMISSIONS]


def test_check_reads_an_app_that_is_not_listed(cli, scripted):
    def server(*origins):
        page = {"uri": "ui://map", "text": "<p>", "_meta": {"ui": connecting(*origins)}}
        return scripted(tools=list(snapshot({}).tools.values()), results={"resources/read": {"contents": [page]}})

    assert cli("baseline", "save", "--", *server(A)).code == 0
    assert cli("check", "--", *server(A)).code == 0
    assert ("resource.app-csp", "warning") in cli("check", "--format", "json", "--", *server(A, B)).rules
    assert cli("baseline", "accept", CSP, "--reason", "a new API", "--", *server(A, B)).code == 0
    assert cli("check", "--", *server(B, A)).code == 0


def test_a_mock_serves_the_policy_that_was_read(tmp_path):
    seatrial.save_snapshot(replace(snapshot(connecting(A)), capabilities={"resources": {}}), tmp_path / "saved.json")

    mocked = seatrial.capture([sys.executable, "-m", "seatrial", "mock", tmp_path / "saved.json"])

    assert mocked.apps == {"ui://map": connecting(A)}
