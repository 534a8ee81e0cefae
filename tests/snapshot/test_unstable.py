from dataclasses import replace

import pytest

from seatrial._drift.diff import diff_snapshots
from seatrial._snapshot.model import create_snapshot
from seatrial._snapshot.storage import snapshot_text
from seatrial._snapshot.unstable import mark_unstable

Q = "/tools/t/inputSchema/properties/q"


def server(q=None, description="Finds.", more=(), uris=(), **schema):
    schema = {"type": "object", "properties": {"q": {"type": "string", **(q or {})}, "r": {}}, **schema}
    tools = [{"name": "t", "description": description, "inputSchema": schema}, *({"name": name} for name in more)]
    return create_snapshot(tools=tools, resources=[{"uri": uri, "name": uri} for uri in uris])


def ids(before, after):
    return [found.id for found in diff_snapshots(before, after).findings]


@pytest.mark.parametrize(
    ("starts", "marks", "drifted", "expected"),
    [
        (
            [
                server({"enum": list(order)}, required=list(names))
                for order, names in (("abc", "qr"), ("cab", "rq"), ("bca", "qr"))
            ],
            (),
            server({"enum": ["a", "b"]}, required=["q", "r"]),
            ["input.narrowed:t:/q"],
        ),
        (
            [server({"default": token}) for token in ("x1", "y2", "z3")],
            (f"{Q}/default",),
            server({"default": "w", "maxLength": 3}),
            ["input.narrowed:t:/q"],
        ),
        (
            [server({"default": fields}) for fields in ("a,b,c", "c,a,b", "b,a,c")],
            (f"{Q}/default",),
            server({"default": "b,a"}),
            ["input.default:t:/q"],
        ),
        (
            [server(description=f"Finds. Now: {now}.") for now in ("Fri 25 06:00", "Fri 25 06:01", "Sat 26 09:30")],
            ("/tools/t/description",),
            server(description="Deletes. Now: Sun 27 10:00."),
            ["tool.description:t"],
        ),
        (
            [server(description=tip) for tip in ("Be brief.", "Tags help a lot.", "See https://tips.example")],
            ("/tools/t/description",),
            server({"minLength": 1}, description="Other."),
            ["input.narrowed:t:/q"],
        ),
        (
            [server({"anyOf": [{"description": f"pid {pid}"}, {"const": "a"}]}) for pid in (1, 2, 3)],
            (f"{Q}/anyOf/0/description",),
            server({"anyOf": [{"description": "pid 4"}, {"const": "a"}]}, description="New."),
            ["tool.description:t"],
        ),
        (
            [server(more=["flaky"]), server(), server(more=["flaky"])],
            ("/tools/flaky",),
            server(more=["flaky", "new"]),
            ["tool.added:new"],
        ),
        (
            [server(more=["run_all", f"run_{token}"]) for token in ("a1f", "a2e", "77b")],
            ("/tools/run_*",),
            server(more=["run_9"]),
            ["tool.removed:run_all"],
        ),
        (
            [server(uris=["s3://index", "doc://a", f"s3://{n}", f"s3://{n + 1}"]) for n in (110, 111, 250)],
            ("/resources/s3:~1~1*",),
            server(uris=["doc://a", "doc://b", "s3://9"]),
            ["resource.removed:s3://index", "resource.added:doc://b"],
        ),
    ],
)
def test_marks_are_steady_silence_the_noise_and_let_drift_show(starts, marks, drifted, expected):
    baseline = mark_unstable(starts[0], starts[1])

    assert baseline.unstable == marks
    assert snapshot_text(mark_unstable(starts[1], starts[2])) == snapshot_text(baseline)
    assert [ids(baseline, start) + ids(start, baseline) for start in starts] == [[], [], []]
    assert ids(baseline, drifted) == expected


def test_a_version_that_differs_between_starts_is_left_out():
    baseline = mark_unstable(create_snapshot(server_version="1+a"), create_snapshot(server_version="1+b"))

    assert (baseline.server_version, baseline.unstable) == ("", ("/server/version",))


def test_a_prompt_argument_is_marked_by_name():
    def prompts(*arguments):
        return create_snapshot(prompts=[{"name": "p", "arguments": list(arguments)}])

    baseline = mark_unstable(*(prompts({"name": "z", "description": f"Up to {n}"}) for n in (1, 2)))

    assert ids(baseline, prompts({"name": "a"}, {"name": "z", "description": "Up to 3"})) == [
        "prompt.argument-added:p:/arguments/a"
    ]


@pytest.mark.parametrize("mark", ["/tools", "/tools/t", "/tools/t/description"])
def test_a_mark_added_by_hand_covers_all_below_it(mark):
    assert ids(replace(server(), unstable=(mark,)), server(description="New.")) == []
