"""What probing adds to a report of vet's."""

from behaviour.probe import tool
from seatrial._calls.runner import Pace
from seatrial._calls.settings import ProbeSettings
from seatrial._config.file import Config
from seatrial._config.targets import Target
from seatrial._core.report import Check, RunReport
from seatrial._runs.probing import probe_for_vet
from seatrial._runs.rules import all_rules
from seatrial._snapshot.model import FullSnapshot
from seatrial._transport.server import ResolvedServer


def test_only_new_faults_are_added_and_no_lost_or_writing_call_is_made_again(server):
    _, command, *args = server.serving(
        tool("fatal", "crash()"),
        tool("at_limit", "crash() if arguments.get('limit') == 50 else text('fine')"),
        tool("lenient", lenient=True),
        tool("hiding", "text('Error: no such row')"),
        tool("leaking", "text(os.environ['API_KEY'])"),
        tool("wipe", annotations={"destructiveHint": True}),
    )
    told = (
        all_rules()["errors.crash"].finding("it exited", kind="tool", name="fatal"),
        all_rules()["errors.invalid-accepted"].finding("it succeeds", kind="tool", name="lenient"),
    )
    checks = (Check(id="errors", status="fail", summary="2 problems"),)
    vetted = RunReport(findings=told, checks=checks, after=FullSnapshot(protocol="2025-11-25"))
    target = ResolvedServer(command=command, args=args, env={"API_KEY": "correct-horse-7-battery"})
    report = probe_for_vet(Target(Config(), lambda: target), vetted, ProbeSettings(call=("wipe",)), Pace())

    assert [(found.id, found.severity) for found in report.findings if found not in told] == [
        ("response.crash:at_limit", "breaking"),
        ("response.secret:leaking", "breaking"),
        ("response.error-as-success:hiding", "warning"),
    ]
    assert report.checks == (*vetted.checks, Check(id="response", status="fail", summary="3 problems"))
    assert server.called() == {"at_limit", "lenient", "hiding", "leaking"}


def test_the_command_ends_with_a_probe(cli, server):
    command = server.serving(tool("leaking", "text(os.environ['API_KEY'])"))
    outcome = cli("vet", "--probe", "--format", "json", "--env", "API_KEY=correct-horse-7-battery", *command)

    assert outcome.code == 2
    assert "response.secret:leaking" in [found["id"] for found in outcome.json["findings"]]
