"""What a report leaves out, and how it ends."""

from dataclasses import replace

import pytest

from report.samples import drift, finding, fleet, page_tree, shown, text_of, timed, with_latency
from seatrial import Check
from seatrial._core.report import RunReport
from support import tool

REMARKS = (finding("catalog.name", "info", "a", "is odd"), finding("client.untyped", "info", "b", "is odd"))
VETTED = RunReport(findings=REMARKS, command="vet")
FOR_PEOPLE = ["terminal", "markdown", "html", "github", "compact"]


def text(format, report, **context):
    output = shown(format, report, **context)
    return text_of(page_tree(output).find("body")) if format == "html" else output


def test_info_that_decides_nothing_is_one_line():
    assert shown("terminal", VETTED).splitlines() == [
        "info: 2 findings folded: catalog.name and client.untyped; --verbose shows them",
        "",
        "Verdict: pass (2 info)",
    ]


@pytest.mark.parametrize("format", ["terminal", "markdown"])
@pytest.mark.parametrize(("context", "times"), [({}, 0), ({"verbose": True}, 2), ({"fail_on": "info"}, 2)])
def test_info_is_shown_when_asked_for_or_when_it_fails_the_run(format, context, times):
    assert shown(format, VETTED, **context).count("is odd") == times


@pytest.mark.parametrize("format", ["terminal", "markdown"])
def test_drift_is_never_folded(format):
    report = drift([], [tool("list_tags")])
    report = replace(report, findings=(*report.findings, finding("response.field-added", "info", "b", "is new")))

    output = shown(format, report, fail_on="never")
    assert ("list_tags" in output, "is new" in output, "folded" in output) == (True, True, False)


@pytest.mark.parametrize("format", FOR_PEOPLE)
@pytest.mark.parametrize("is_one_of_several", [False, True])
def test_a_run_that_fails_never_says_pass(format, is_one_of_several):
    report = replace(drift([], [tool("list_tags")]), checks=(Check(id="drift", status="pass", summary="1 change"),))
    if is_one_of_several:
        report = fleet({"a": report})
        report.details["servers"][0]["fail_on"] = "info"

    output = text(format, report, fail_on="info")
    assert ("The run fails" in output, "pass" in output, "[ok]" in output) == (True, False, False)
    assert report.to_dict()["verdict"] == "pass"


def test_a_run_that_passes_never_says_fail():
    assert shown("terminal", drift(), fail_on="never").splitlines()[-3:-1] == [
        "Verdict: warn (2 breaking, 1 warning, 1 info)",
        "The run passes, since --fail-on is never.",
    ]


@pytest.mark.parametrize("format", ["terminal", "markdown", "html", "github"])
def test_no_note_is_repeated(format):
    noted = RunReport(notes=("Mind the gap.", "Mind the gap."))

    assert [text(format, one).count("Mind the gap.") for one in (noted, fleet({"a": noted, "b": noted}))] == [1, 1]


def test_a_call_that_the_evidence_shows_is_not_given_as_an_example_too():
    proof = {"witness": {"id": 7}, "evidence": 'sent: {"id": 7}'}
    findings = tuple(replace(finding("response.hang", "warning", name, "gives no reply"), **proof) for name in "abc")
    output = shown("terminal", RunReport(findings=findings, command="vet"))

    assert (output.count('{"id": 7}'), "each of 3 tools  gives no reply" in output) == (1, True)


def test_a_pass_with_every_check_skipped_says_that_it_proves_nothing():
    report = RunReport(checks=(Check(id="response", status="skipped", summary="no call succeeded"),), command="vet")

    assert shown("terminal", report).splitlines()[-1] == "Every check was skipped, so this proves nothing."


def test_checks_that_are_skipped_for_one_reason_share_a_line():
    checks = tuple(
        Check(id=id, status="skipped", summary="no client can connect") for id in ("wire", "errors", "client")
    )

    assert (
        shown("terminal", RunReport(checks=checks, command="vet")).splitlines()[0]
        == "[skip] wire, errors, client: no client can connect"
    )


def test_a_failing_check_ends_with_a_command_that_works(cli, scripted):
    cli("baseline", "save", "--baseline", "my pin.json", "--", *scripted())
    command = scripted(tools=[tool("search"), tool("count")])

    last = cli("check", "--baseline", "my pin.json", "--", *command).out.splitlines()[-1]

    assert (
        last == "Next: undo the changes that are not meant, and accept the rest with "
        "`seatrial baseline accept --baseline 'my pin.json'`."
    )
    assert cli("baseline", "accept", "--baseline", "my pin.json").code == 0
    assert "Next" not in cli("check", "--baseline", "my pin.json", "--", *command).out


def test_a_healthy_server_fits_on_one_screen_and_a_faulty_one_ends_with_the_next_step(cli, scripted):
    healthy = cli("vet", "--", *scripted())
    faulty = cli("vet", "--", *scripted(before="print('Ready', flush=True)"))

    assert (healthy.code, len(healthy.out.splitlines()) <= 24) == (0, True), healthy
    assert faulty.out.splitlines()[-1].startswith("Next: apply the fixes above, and run again. `seatrial rules stdout.")


@pytest.mark.parametrize(("context", "is_shown"), [({}, False), ({"verbose": True}, True)])
def test_a_long_table_under_a_check_that_passed_needs_verbose(context, is_shown):
    report = with_latency(*(timed(f"tool{number}", [1.0, 2.0]) for number in range(9)))

    assert ("tool8" in shown("terminal", report, **context)) is is_shown
