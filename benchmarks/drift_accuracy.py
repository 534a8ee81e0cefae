"""How well schema drift is judged on the labelled corpora and on recorded releases.

    python benchmarks/drift_accuracy.py

The data's folder is SEATRIAL_TEST_DATA (default ../shared). python-jsonschema confirms each witness.
"""

import json
from collections import Counter

import jsonschema
from common import corpus, kept_tools, release_pairs

from seatrial import create_snapshot, diff_snapshots


def snapshot(tools):
    return create_snapshot(server_name="benchmark", server_version="1", tools=tools)


def tool(direction, schema):
    return {"name": "tool", "inputSchema": {"type": "object"}, f"{direction}Schema": schema}


def is_valid(schema, value):
    return jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)(schema).is_valid(value)


def outcome(case):
    direction, before, after = case["direction"], case["before"], case["after"]
    report = diff_snapshots(snapshot([tool(direction, before)]), snapshot([tool(direction, after)]))
    if report.worst != "breaking":
        return report.worst or "nothing"
    sender, receiver = (before, after) if direction == "input" else (after, before)
    witnesses = [found.witness for found in report.findings if found.severity == "breaking"]
    is_proved = all(is_valid(sender, witness) and not is_valid(receiver, witness) for witness in witnesses)
    return "proved" if is_proved else "unproved"


def accuracy():
    columns = ("proved", "unproved", "warning", "info", "nothing")
    print(f"{'':24}{'cases':>6}" + "".join(f"{column:>10}" for column in columns))
    for name in ("realistic", "suite"):
        lines = (corpus("drift") / f"{name}.jsonl").read_text("utf-8").splitlines()
        cases = [json.loads(line) for line in lines]
        for label in sorted({case["label"] for case in cases}):
            counts = Counter(outcome(case) for case in cases if case["label"] == label)
            print(f"{name + ', ' + label:24}{counts.total():6}" + "".join(f"{counts[one]:10}" for one in columns))


def releases():
    pairs, schemas, undecided = 0, 0, 0
    for old, new in release_pairs():
        pairs += 1
        findings = diff_snapshots(snapshot(old), snapshot(new)).findings
        undecided += len({(found.name, found.family) for found in findings if found.rule.endswith(".undecided")})
        for before, after in kept_tools(old, new):
            keys = [key for key in ("inputSchema", "outputSchema") if key in before and key in after]
            schemas += sum(before[key] != after[key] for key in keys)
    print(f"\n{pairs} release pairs: {schemas} changed schemas, {undecided} undecided")


if __name__ == "__main__":
    accuracy()
    releases()
