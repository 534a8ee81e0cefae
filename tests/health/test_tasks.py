"""The life of a task, which the probe follows to its end."""

import pytest

import seatrial
from health import faulty


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("", []),
        ("task-lost", ["wire.task:lost"]),
        ("task-undated", ["wire.task:shape"]),
        ("task-unnamed", ["wire.task:related"]),
    ],
)
def test_a_task_must_stay_known_and_named(fault, expected):
    report = seatrial.vet(faulty(f"declares-tasks task-only {fault}"), probe=True)

    assert [found.id for found in report.findings if found.family == "wire"] == expected
