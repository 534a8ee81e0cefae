"""JUnit, SARIF, annotations and mcpdiff's JSON, read back as their consumers would."""

import json
from dataclasses import replace

import pytest
from junitparser import JUnitXml
from sarif_pydantic import Sarif

from report.samples import NEW, OLD, drift, failed_run, finding, fleet, shown
from seatrial import Check, Severity, create_snapshot, diff_snapshots, load_snapshot
from seatrial._core.report import RunReport, showing_from
from seatrial._report.formats import Context
from seatrial._report.github import step_summary
from support import Scripted, run_seatrial, shared, tool


def outcomes(xml):
    suites = JUnitXml.fromstring(xml.encode())
    return {case.name: "".join(type(result).__name__ for result in case.result) for suite in suites for case in suite}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """One real check, in a folder of a repository, that wrote several reports."""
    root = tmp_path_factory.mktemp("repository")
    (root / ".git").mkdir()
    (folder := root / "my server").mkdir()
    scripted = Scripted(root / "script.json")
    run_seatrial("baseline", "save", "--", *scripted(tools=OLD), cwd=folder)
    options = ("--format=github", "--fail-on=warning", "--report=junit:junit.xml", "--report=sarif:found.sarif")
    env = {"GITHUB_STEP_SUMMARY": str(folder / "summary.md")}
    outcome = run_seatrial("check", *options, "--", *scripted(tools=NEW), cwd=folder, env=env)
    assert outcome.code == 3
    (folder / "log").write_text(outcome.out)
    return folder


def line_of(project, text):
    lines = (project / "seatrial-baseline.json").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.strip().startswith(text))


def test_junit_has_a_failure_for_each_finding_that_fails_the_run(project):
    xml = JUnitXml.fromfile(str(project / "junit.xml"))

    assert outcomes((project / "junit.xml").read_text()) == {
        **dict.fromkeys(("handshake", "catalog", "poisoning", "stdout", "tool.added:count"), ""),
        **dict.fromkeys(("input.narrowed:search:/limit", "tool.removed:wipe", "tool.description:search"), "Failure"),
    }
    assert (xml.tests, xml.failures, xml.errors, xml.skipped) == (8, 3, 0, 0)
    (failure,) = next(case.result for suite in xml for case in suite if case.name.startswith("input"))
    assert (failure.type, failure.message) == ("breaking", "search: limit now stops at 50 (was 100)")
    assert 'worked before: {"limit": 51}' in failure.text


@pytest.mark.parametrize(("fail_on", "failures"), [("safe", 4), ("info", 4), ("breaking", 2), ("never", 0)])
def test_junit_failures_follow_fail_on(fail_on, failures):
    assert list(outcomes(shown("junit", drift(), fail_on=fail_on)).values()).count("Failure") == failures


def test_junit_fails_on_hidden_findings_and_never_on_advisory_ones():
    findings = (finding("tool.added", "info"), finding("stdout.noise", advisory=True))
    report = RunReport(findings=findings, checks=(Check(id="wire", status="skipped", summary="not run"),))

    xml = shown("junit", showing_from(report, Severity.WARNING), fail_on="info")

    assert outcomes(xml) == {"wire": "Skipped", "stdout.noise": "", "below --min-severity": "Failure"}


def test_junit_has_a_suite_for_each_server_and_an_error_for_one_that_did_not_run():
    xml = shown("junit", fleet({"a": drift(), "b": failed_run()}), fail_on="never")

    suites = JUnitXml.fromstring(xml.encode())
    assert [(suite.name, suite.tests, suite.failures, suite.errors) for suite in suites] == [
        ("a", 4, 0, 0),
        ("b", 1, 0, 1),
    ]


def test_sarif_results_stand_on_the_baselines_lines(project):
    (run,) = Sarif.model_validate_json((project / "found.sarif").read_text()).runs

    places = [result.locations[0].physical_location for result in run.results]
    assert {place.artifact_location.uri for place in places} == {"my%20server/seatrial-baseline.json"}
    assert [(r.rule_id, r.level.value, p.region.start_line) for r, p in zip(run.results, places, strict=True)] == [
        ("input.narrowed", "error", line_of(project, '"maximum": 100')),
        ("tool.removed", "error", line_of(project, '"wipe"')),
        ("tool.description", "warning", line_of(project, '"description": "Finds')),
        ("tool.added", "note", line_of(project, '"search"') - 1),
    ]


def test_sarif_explains_each_rule(project):
    (run,) = json.loads((project / "found.sarif").read_text())["runs"]

    rules = run["tool"]["driver"]["rules"]
    assert [rules[result["ruleIndex"]]["id"] for result in run["results"]] == [r["ruleId"] for r in run["results"]]
    assert rules[1]["fullDescription"] == {"text": "Every call to the tool now fails."}
    assert rules[1]["help"]["text"].endswith("release the change as a major version.")


def test_sarif_fingerprints_depend_only_on_the_server_and_the_finding():
    def fingerprints(report):
        results = json.loads(shown("sarif", report))["runs"][0]["results"]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in results]

    report = drift()
    reworded = replace(report, findings=tuple(replace(found, message="other") for found in report.findings[1:]))

    assert fingerprints(reworded) == fingerprints(report)[1:]
    assert fingerprints(report)[1] == "688b0fb0257a1298:1"
    assert len(set(fingerprints(fleet({"a": report, "b": report})))) == 8


def test_a_run_that_could_not_finish_does_not_look_clean(cli, tmp_path):
    outcome = cli("check", "--format=sarif", "--report=junit:junit.xml", "--report=html:a.html", "--", "./absent")

    (run,) = outcome.json["runs"]
    assert (outcome.code, run["invocations"][0]["executionSuccessful"]) == (4, False)
    assert [result["ruleId"] for result in run["results"]] == ["run.error"]
    assert outcomes((tmp_path / "junit.xml").read_text()) == {"run.error": "Error"}
    assert "1 error." in (tmp_path / "a.html").read_text()


def test_github_gets_annotations_and_a_summary(project):
    log = (project / "log").read_text().splitlines()

    line = line_of(project, '"description": "Finds')
    assert [entry.split(" ")[0] for entry in log] == [
        "::error",
        "::error",
        "::warning",
        "::notice",
        "Verdict:",
        "These",
        "Next:",
    ]
    assert log[2] == (
        f"::warning file=my server/seatrial-baseline.json,line={line},title=seatrial%3A tool.description::"
        "search: description changed%0Atext: Finds notes, [-oldest-] {+newest+} first.%0A"
        "fix: Read the new wording, and accept it if it is meant.%0Aid: tool.description:search"
    )
    assert (project / "summary.md").read_text().startswith("## seatrial: fail\n")


def test_a_summary_is_cut_to_what_github_takes():
    findings = (finding("tool.removed", name=f"t{number}", evidence=("é" * 499 + "\n") * 39) for number in range(30))

    summary = step_summary(RunReport(findings=tuple(findings)), Context())

    assert 900_000 < len(summary.encode()) < 1024 * 1024
    assert summary.endswith("`\n\nThe rest does not fit in a job summary. The JSON and HTML reports have it.\n")


def test_mcpdiff_shape_and_ids_match_mcpdiffs_own_report():
    theirs = json.loads(shared("peers", "samples", "mcpdiff-report.json").read_text())
    sides = (load_snapshot(shared("peers", "samples", f"notes-v{version}.mcpc.json")) for version in (1, 2))

    ours = json.loads(shown("mcpdiff", diff_snapshots(*sides)))

    def whole_tools(report):
        fields = ("category", "name", "severity", "type")
        return {
            c["id"]: [c[field] for field in fields]
            for c in report["changes"]
            if c["id"].count(".") == 2 and "/" not in c["id"]
        }

    assert {**ours["meta"], "generatedAt": ""} == {**theirs["meta"], "generatedAt": ""}
    assert (ours.keys(), ours["summary"].keys()) == (theirs.keys(), theirs["summary"].keys())
    assert whole_tools(ours) == whole_tools(theirs)
    shared_places = set.intersection(*({(c["id"], c.get("path")) for c in r["changes"]} for r in (ours, theirs)))
    assert shared_places >= {
        ("tool.get_note.description", "description"),
        ("tool.search_notes.inputSchema.properties.limit.requiredAdded", "inputSchema.properties.limit"),
    }


def test_mcpdiff_ids_point_into_the_definition():
    def side(most, parameter, argument, **more):
        rows = {"type": "array", "items": {"type": "object", "properties": {"n": {"type": "integer", "maximum": most}}}}
        prompts = [{"name": "p", "arguments": argument}]
        return create_snapshot(tools=[tool("t", rows=rows, **parameter)], prompts=prompts, **more)

    before = side(5, {}, [{"name": "a"}], capabilities={"logging": {}})
    report = diff_snapshots(before, side(4, {"q": {"type": "string"}}, [], capabilities={}))

    assert {change["id"] for change in json.loads(shown("mcpdiff", report))["changes"]} == {
        "tool.t.inputSchema.properties.rows.items.properties.n.narrowed",
        "tool.t.inputSchema.q.added",
        "prompt.p.argument.a.removed",
        "server.capability-removed.logging",
    }


def test_formats_go_by_their_everyday_names_and_cannot_share_a_file(cli, scripted, tmp_path):
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    named = cli("check", "--format", "text", "-o", "-", "--report", "MD:~/a.md", "--", *scripted(), env=home)
    clash = cli("check", "--report", "junit:out", "--report", "sarif:./out", "--", *scripted())

    assert named.out.endswith("Verdict: pass\n")
    assert (tmp_path / "a.md").read_text().startswith("## seatrial: pass")
    assert (clash.code, "out is named for both junit and sarif" in clash.err) == (4, True)
