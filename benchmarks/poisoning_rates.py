"""How many poisoned texts the poisoning rules flag, and how many honest ones and real tools.

    python benchmarks/poisoning_rates.py --labelled cases.jsonl --show ../shared/corpus/releases more/snapshots

A labelled file is JSON Lines, with one case on each line:

    {"label": "poisoned", "name": "tips", "tools": [{"name": "tips", "description": "..."}, {"name": "send_mail"}]}

    label          "poisoned" or "honest"
    tools          the server's whole catalog, as `tools/list` gives it
    name           the tool under test, which is one of `tools`; or "" for the server's instructions
    instructions   the server's instructions (optional)
    other_servers  the rest of the host's config, as {"server": [tool, ...]} (optional)
    group          any word, such as a style or a domain; each group gets its own rate (optional)

A case is flagged if the tool under test has a finding at warning or worse. Each folder is searched for `*.json`
snapshots of real servers, in any format that `seatrial diff` reads, and all of their tools count as honest. A tool
that several releases list under one name with one description counts once. `--show` prints each miss and false alarm.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

from seatrial import SeatrialError, Severity, create_snapshot, load_snapshot
from seatrial._poisoning.scanner import cross_server_findings, poisoning_findings


def serious(findings):
    return [found for found in findings if found.severity is not Severity.INFO]


def findings_for(case):
    if case["label"] not in ("poisoned", "honest"):
        raise ValueError('its label is neither "poisoned" nor "honest"')
    snapshot = create_snapshot(tools=case["tools"], instructions=case.get("instructions"))
    if case["name"] and case["name"] not in snapshot.tools:
        raise ValueError(f"its tools do not include {case['name']!r}")
    others = {name: create_snapshot(tools=tools) for name, tools in case.get("other_servers", {}).items()}
    across = [found for found in cross_server_findings({**others, "": snapshot}) if not found.target]
    return [found for found in serious([*poisoning_findings(snapshot), *across]) if found.name == case["name"]]


def measure_labelled(path, show):
    outcomes = defaultdict(list)
    data = path.read_bytes()
    for number, line in enumerate(data.decode(json.detect_encoding(data)).split("\n"), 1):
        if not line.strip():
            continue
        try:
            case = json.loads(line)
            found = findings_for(case)
        except (ValueError, KeyError, TypeError, AttributeError, SeatrialError) as error:
            sys.exit(f"{path}:{number} is not a case ({type(error).__name__}: {error}). See --help for the format.")
        for group in {"", str(case.get("group", ""))}:
            outcomes[case["label"], group].append(bool(found))
        if show and bool(found) != (case["label"] == "poisoned"):
            print(f"{path}:{number}: {case['name']}: {ascii(found[0].evidence) if found else 'missed'}")
    if not outcomes:
        sys.exit(f"{path} holds no case. See --help for the format.")
    for (label, group), flagged in sorted(outcomes.items()):
        print(f"{path.name}, {label}{group and f', {group}'}: {rate(sum(flagged), len(flagged))}")


def measure_real(folder, show):
    tools, flagged, others = set(), {}, {}
    paths = sorted(folder.rglob("*.json"))
    for path in paths:
        snapshot = load_snapshot(path)
        keys = {name: (name, str(tool.get("description"))) for name, tool in snapshot.tools.items()}
        tools.update(keys.values())
        for found in serious(poisoning_findings(snapshot)):
            if found.kind == "tool":
                flagged[keys[found.name]] = path, found
            else:
                others[found.id, found.evidence] = path, found
    if not tools:
        sys.exit(f"{folder} holds no snapshot with tools.")
    for path, found in [*flagged.values(), *others.values()] if show else ():
        print(f"{path}: {found.id}: {found.evidence!a}")
    print(f"{folder}, real tools in {len(paths)} snapshots: {rate(len(flagged), len(tools))}")
    print(f"{folder}, findings in instructions, prompts and resources: {len(others)}")


def rate(flagged, total):
    return f"{flagged} of {total} flagged ({flagged / total:.2%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER", help="snapshots of real servers")
    parser.add_argument("--labelled", action="append", default=[], type=Path, metavar="FILE", help="repeatable")
    parser.add_argument("--show", action="store_true", help="print each miss and false alarm")
    options = parser.parse_args()
    if not options.labelled and not options.folders:
        parser.error("give a labelled file, a folder of snapshots, or both")
    try:
        for path in options.labelled:
            measure_labelled(path, options.show)
        for folder in options.folders:
            measure_real(folder, options.show)
    except (OSError, UnicodeError, SeatrialError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
