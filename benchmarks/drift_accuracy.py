"""How well schema drift is judged on the labelled corpora, and how fast on recorded releases.

    python benchmarks/drift_accuracy.py

The data's folder is SEATRIAL_TEST_DATA (default ../shared). python-jsonschema confirms each witness.
"""

import json
import os
import statistics
import sys
import time
from collections import Counter
from itertools import cycle, islice, pairwise
from pathlib import Path

import jsonschema

from seatrial import create_snapshot, diff_snapshots

CORPUS = Path(os.environ.get("SEATRIAL_TEST_DATA", Path(__file__).parent.parent.parent / "shared")) / "corpus"
TOOLS, CHANGED = 1_000, 50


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
        lines = (CORPUS / "drift" / f"{name}.jsonl").read_text("utf-8").splitlines()
        cases = [json.loads(line) for line in lines]
        for label in sorted({case["label"] for case in cases}):
            counts = Counter(outcome(case) for case in cases if case["label"] == label)
            print(f"{name + ', ' + label:24}{counts.total():6}" + "".join(f"{counts[one]:10}" for one in columns))


def release_pairs():
    for folder in sorted(CORPUS.glob("releases/*/")):
        releases = [json.loads(path.read_text("utf-8")) for path in folder.glob("*.json")]
        yield from pairwise(sorted(releases, key=lambda release: release["sequence"]))


def releases():
    pairs, schemas, undecided, changed_tools, same_tools = 0, 0, 0, [], []
    for old, new in release_pairs():
        pairs += 1
        findings = diff_snapshots(snapshot(old["tools"]), snapshot(new["tools"])).findings
        undecided += len({(found.name, found.family) for found in findings if found.rule.endswith(".undecided")})
        known = {one["name"]: one for one in old["tools"]}
        for before, after in ((known[one["name"]], one) for one in new["tools"] if one["name"] in known):
            keys = [key for key in ("inputSchema", "outputSchema") if key in before and key in after]
            differing = sum(before[key] != after[key] for key in keys)
            schemas += differing
            changed_tools += [(before, after)] * bool(differing)
            same_tools.append((after, after))
    print(f"\n{pairs} release pairs: {schemas} changed schemas, {undecided} undecided")
    return changed_tools, same_tools


def speed(changed_tools, same_tools):
    """Each run takes another evenly spread sample of the changed tools."""
    stride, seconds = len(changed_tools) // CHANGED, []
    for start in range(stride):
        chosen = changed_tools[start::stride][:CHANGED] + list(islice(cycle(same_tools), TOOLS - CHANGED))
        sides = [[{**pair[side], "name": f"tool_{n}"} for n, pair in enumerate(chosen)] for side in (0, 1)]
        before, after = (snapshot(json.loads(json.dumps(side))) for side in sides)
        began = time.process_time()
        diff_snapshots(before, after)
        seconds.append(time.process_time() - began)
    median, worst = statistics.median(seconds) * 1000, max(seconds) * 1000
    print(f"{TOOLS:,} tools, {CHANGED} changed: {median:.0f} ms of CPU at the median, {worst:.0f} ms at worst")


if __name__ == "__main__":
    if not CORPUS.is_dir():
        sys.exit(f"No test data at {CORPUS.parent}: set SEATRIAL_TEST_DATA.")
    accuracy()
    speed(*releases())
