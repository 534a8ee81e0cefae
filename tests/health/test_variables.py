"""A server that needs a variable which a host does not pass on."""

from dataclasses import replace

import pytest

from health import faulty
from seatrial._health.trials.variables import needed_among, withheld_by_hosts
from seatrial._health.vet import VetOptions, run_vet

NAMES = frozenset(f"NAME_{number}" for number in range(100))


@pytest.mark.parametrize(
    ("switches", "message"),
    [
        ("needs=NOTES_URL", "the server exited with code 1 before it answered initialize"),
        ("needs=NOTES_URL tight-lipped", "the server exited with code 1 before it answered initialize"),
        ("tool-needs=NOTES_URL", "the server does not list erase"),
        ("call-needs=NOTES_URL", "a call to echo fails that otherwise works"),
    ],
)
def test_the_variable_is_named(monkeypatch, switches, message):
    monkeypatch.setenv("NOTES_URL", "postgres://notes")

    report = run_vet(faulty(switches), VetOptions(idle=0, probe=True))

    assert [(found.id, found.severity, found.message) for found in report.findings] == [
        ("startup.environment:NOTES_URL", "warning", f"without NOTES_URL, which a host does not pass on, {message}")
    ]


def test_a_variable_that_the_user_gives_is_no_fault(monkeypatch):
    monkeypatch.setenv("NOTES_URL", "postgres://notes")
    server = faulty("needs=NOTES_URL,HOME")

    assert (
        run_vet(replace(server, env={**server.env, "NOTES_URL": "x", "HOME": "/"}), VetOptions(idle=0)).findings == ()
    )


def test_a_missing_variable_hides_no_other_fault(monkeypatch):
    monkeypatch.setenv("NOTES_URL", "postgres://notes")

    report = run_vet(faulty("needs=NOTES_URL reads-cwd={cwd}"), VetOptions(idle=0))

    assert [found.id for found in report.findings] == ["startup.environment:NOTES_URL", "startup.working-directory"]


def test_what_keeps_a_server_on_this_machine_is_never_withheld(monkeypatch):
    kept = {"PATH", "https_proxy", "npm_config_registry", "UV_INDEX_URL", "DO_NOT_TRACK", "NOTES_TELEMETRY_DISABLED"}
    for name in (*kept - {"PATH"}, "NODE_PATH"):
        monkeypatch.setenv(name, "1")

    assert withheld_by_hosts(faulty()) & {*kept, "NODE_PATH"} == {"NODE_PATH"}


@pytest.mark.parametrize(
    ("needed", "output", "most_starts"),
    [
        ([], "", 1),
        (["NAME_7"], "KeyError: 'NAME_7'", 3),
        (["NAME_0"], "", 10),
        (["NAME_99"], "NAME_1 is set", 11),
        (["NAME_12", "NAME_50", "NAME_83"], "KeyError: 'NAME_12'", 26),
        (["NAME_1", "NAME_2"], "set NAME_1 and NAME_2", 5),
    ],
)
def test_just_the_needed_variables_are_found_in_few_starts(needed, output, most_starts):
    starts = []

    def works_without(withheld):
        starts.append(withheld)
        return withheld.isdisjoint(needed)

    assert needed_among(NAMES, works_without, output) == needed
    assert len(starts) <= most_starts


def test_no_variable_is_blamed_for_a_server_that_fails_with_them_all():
    assert needed_among(NAMES, lambda withheld: False, "NAME_1") == []
