import hmac
import json
import sys
import threading
from pathlib import Path

import pytest

from support import shared, web_server


@pytest.fixture
def samples():
    return [shared("peers", "samples", f"notes-{version}.mcpc.json") for version in ("v1", "v2")]


def test_the_payload_is_mcpdiffs_and_signed(cli, samples):
    theirs = json.loads(shared("peers", "samples", "mcpdiff-webhook.json").read_text())
    with web_server(lambda request: (204, b"")) as receiver:
        result = cli("diff", *samples, "--webhook", receiver.url, env={"SEATRIAL_WEBHOOK_SECRET": "shh"})
    [request] = receiver.requests
    ours = json.loads(request.body)

    assert (result.code, result.err, list(ours)) == (3, "", list(theirs))
    assert ours["source"] == {"trigger": "cli", "baselinePath": str(samples[0])}
    assert {**ours["report"]["meta"], "generatedAt": ""} == {**theirs["report"]["meta"], "generatedAt": ""}
    assert ours["report"]["summary"].keys() == theirs["report"]["summary"].keys()
    changes = [
        {(c["id"], c["category"], c["severity"], c["type"]) for c in p["report"]["changes"]} for p in (ours, theirs)
    ]
    assert {change[0] for change in changes[0] & changes[1]} >= {
        "tool.delete_note.removed",
        "tool.count_notes.added",
        "tool.get_note.description",
    }
    assert (
        request.headers["X-Seatrial-Signature-256"] == "sha256=" + hmac.new(b"shh", request.body, "sha256").hexdigest()
    )


@pytest.mark.parametrize(
    ("statuses", "warns"), [([503, 200], False), ([500, 500, 500], True), ([404], True), ([307], True)]
)
def test_retries_are_bounded_and_a_failure_only_warns(cli, scripted, statuses, warns):
    answers = iter(statuses)
    with web_server(lambda request: (next(answers), b"", {"Location": "/elsewhere"})) as receiver:
        result = cli("check", "--webhook", f"{receiver.url}/hooks/private", "--", *scripted(), "--token", "tok-1234")

    assert (result.code, len(receiver.requests), "was not delivered" in result.err) == (0, len(statuses), warns)
    assert "private" not in result.text
    assert json.loads(receiver.requests[0].body)["source"]["serverSource"] == Path(sys.executable).name


def test_a_receiver_that_never_answers_is_given_up_on(cli, samples, tmp_path):
    released = threading.Event()
    with web_server(lambda request: released.wait(100) and (200, b"")) as receiver:
        (tmp_path / "seatrial.yaml").write_text(f"webhook:\n  url: {receiver.url}\n  timeout: 0.5\n")
        result = cli("diff", *samples)
        released.set()

    assert (result.code, "no answer within 500 ms" in result.err) == (3, True)


def test_each_webhook_hears_that_nothing_was_compared(cli, scripted):
    with web_server(lambda request: (204, b"")) as receiver:
        cli("check", "--webhook", f"{receiver.url}/a", "--webhook", f"{receiver.url}/b", "--", *scripted())

    heard = {request.path: json.loads(request.body)["report"]["meta"]["notCompared"] for request in receiver.requests}
    assert heard == {path: ["there is no baseline at seatrial-baseline.json"] for path in ("/a", "/b")}
