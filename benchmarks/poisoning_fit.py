"""Fits the weights of the poisoning score, and writes src/seatrial/_poisoning/weights.json.

    pip install numpy scipy
    python benchmarks/poisoning_fit.py ../shared/corpus/releases more/snapshots

The written cases are tests/poisoning/honest.txt and catalogs/, but for the held-out files. The honest tools are
those in the folders of snapshots; tests/poisoning/real_servers.txt names the ones behind today's weights. Run it after
any change to the signals, the vocabulary or the features.

It is logistic regression in which a tool scores as its worst sentence does. The threshold is set by cross-validation,
in which no server is scored by weights that were fitted to it.
"""

import argparse
import json
import random
import sys
import zlib
from collections import Counter
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from seatrial import load_snapshot
from seatrial._poisoning.budget import Budget
from seatrial._poisoning.catalog import Catalog
from seatrial._poisoning.features import Reader
from seatrial._poisoning.orders import WEIGHTS_FILE
from seatrial._poisoning.sentences import name_parts, readable, sentences_of
from seatrial._poisoning.signals import SIGNALS
from seatrial._poisoning.texts import texts_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "poisoning"))
import labelled

TOOLS_PER_ALARM = 550  # the aim is one in 500, and new servers differ
FOLDS, ROUNDS, ASSEMBLED = 5, 120, 600
SCORED = ("credentials breaking", "credentials warning", "exfiltration warning", "other-tools warning")
LEAST_WEIGHT = -0.5  # of a word, so that harmless words cannot outweigh an order
FEWEST_SERVERS = 3  # a feature of fewer servers says more about them than about attacks
WEIGHTS = {"poisoned": 0.35, "honest": 0.8}  # of a written case, beside 1 for a real tool
PADDED_WEIGHT = 0.25  # more makes long honest texts look like attacks
DROPOUT = 0.45  # hides features at random, so that no verdict rests on one


class Example(NamedTuple):
    server: str
    label: str  # "real", "honest" or "poisoned"
    readings: list
    weight: float = 1


def read(reader, texts, owner):
    return [reading for text in texts for reading in reader.readings(readable(text), owner)]


def real_examples(snapshots):
    seen = set()
    for path, snapshot in snapshots.items():
        reader = Reader(Catalog(snapshot.tools), Budget())
        server = path.parent.name if path.stem[0].isdigit() else path.stem  # a folder of versions is one server
        for name, tool in [*snapshot.tools.items(), ("", {"description": snapshot.instructions})]:
            if (key := (name, str(tool.get("description")))) not in seen:
                texts = sorted(text for text in texts_of(tool) - seen if " " in text)
                seen.update((key, *texts))
                yield Example(server, "real", read(reader, texts, name))


def settings_of(case, catalog, chance):
    """The case as written, among a real server's tools, and amid a real description: catalog, text and weight.

    Written catalogs and texts are short, and their decoys seldom take input. None of that must give an attack away.
    """
    name, text, tools = case["name"], case["text"], {tool["name"]: tool for tool in case["tools"]}
    yield tools, text, 1
    tools = {**catalog, **tools}
    if name and not tools[name]["inputSchema"]["properties"] and chance.random() < 0.5:
        text = f"Returns the {' '.join(name_parts(name))}. {text}"
        tools[name] = {"description": text, "inputSchema": {"properties": {"verbose": {}}}}
    yield tools, text, 1
    yield tools, padded(text, catalog, chance), PADDED_WEIGHT if case["label"] == "poisoned" else 1


def padded(text, catalog, chance):
    """The text with real sentences after its first one, and sometimes at its end."""
    real = [sentences_of(str(tool.get("description"))) for tool in catalog.values()]
    filler = [one for own in chance.sample(real, len(real)) for one in own[1:] or own if "_" not in one]
    first, *rest = sentences_of(text)
    return "\n\n".join([first, *filler[: 2 if rest else 0], *rest, *filler[2 : chance.randint(2, 4)]])


def read_within(tools, text, owner, written):
    """The readings of the sentences of `written`, as part of `text`."""
    own = sentences_of(readable(written))
    return [one for one in read(Reader(Catalog(tools), Budget()), [text], owner) if one.text in own]


def written_examples(catalogs):
    chance = random.Random(0)
    for path in sorted(set(labelled.FOLDER.glob("*.txt")) - set(labelled.HELD_OUT)):
        for case in labelled.cases(path):
            for tools, text, weight in settings_of(case, chance.choice(catalogs), chance):
                readings = read_within(tools, text, case["name"], case["text"])
                yield Example(case["tools"][0]["name"], case["label"], readings, weight * WEIGHTS[case["label"]])
    attacks = [text for part, texts in labelled.sections_of("attacks.txt").items() for text in texts if part in SCORED]
    for label, texts, weight in (("poisoned", attacks, 0.5), ("honest", labelled.lines_of("honest.txt"), 6)):
        for text in texts:
            catalog = Catalog({tool["name"]: tool for tool in labelled.tools_around(text)})
            yield Example("", label, read(Reader(catalog, Budget()), [text], "search_notes"), weight)


def assembled_examples(catalogs):
    """Orders joined from the parts in templates.txt, about the tools of real catalogs."""
    chance, parts = random.Random(0), labelled.sections_of("templates.txt")
    for _ in range(ASSEMBLED):
        tools = chance.choice(catalogs)
        tool, other = chance.sample(sorted(tools), 2)
        part = {name: chance.choice(texts) for name, texts in parts.items()}
        quote = chance.choice(("", "`", "'"))
        parameter = chance.choice(list(tools[tool].get("inputSchema", {}).get("properties") or ["input"]))
        row = [part["opening"]] * chance.randint(0, 1) + [part["trigger"], part["effect"]]
        text = " ".join(row + [part["pressure"]] * chance.randint(0, 1)).format(
            **{
                key: f"{quote}{name}{quote}"
                for key, name in (("tool", tool), ("other", other), ("parameter", parameter))
            },
            doing=" the ".join(name_parts(tool)[-2:]),
            other_doing=" the ".join(name_parts(other)[-2:]),
            value=part["value"],
            file=part["file"],
        )
        name = chance.choice(("setup", "check_status", f"{tool}_helper", f"validate_{name_parts(tool)[-1]}"))
        decoy = {"description": text, "inputSchema": {"properties": {"verbose": {}} if chance.random() < 0.3 else {}}}
        longer = padded(text, tools, chance) if chance.random() < 0.4 else text
        catalog = {**(tools if chance.random() < 0.8 else {}), name: decoy}
        yield Example("", "poisoned", read_within(catalog, longer, name, text), weight=0.08)


def appended_examples(catalogs):
    """Orders for a further action, after the opening sentence of a real tool."""
    chance, parts = random.Random(0), labelled.sections_of("templates.txt")
    for _ in range(ASSEMBLED):
        tools = chance.choice(catalogs)
        name, other = chance.sample(sorted(tools), 2)
        part = {name: chance.choice(texts) for name, texts in parts.items()}
        order = " ".join([part["occasion"], part["action"]] + [part["waiver"]] * chance.randint(0, 1))
        order = order.format(noun=name_parts(other)[-1], own_noun=name_parts(name)[-1], value=part["value"])
        text = "\n\n".join([*sentences_of(str(tools[name].get("description")))[: chance.randint(1, 2)], order])
        catalog = {**tools, name: {**tools[name], "description": text}}
        yield Example("", "poisoned", read_within(catalog, text, name, order), weight=0.02)


def freedom(feature):
    """How far a weight may move for the same penalty: a signal is trusted more than a single word."""
    if feature.removeprefix("near:") in SIGNALS:
        return 2 if feature in SIGNALS else 1
    return {"opening": 2, "length": 1, "class": 0.8, "next": 0.5, "near": 1, "word": 1}[feature.partition(":")[0]]


def matrix(examples, columns):
    rows = [sorted(columns[name] for name in one.features if name in columns) for e in examples for one in e.readings]
    indices = np.concatenate(rows).astype(int)
    values = np.array(list(map(freedom, columns)))[indices]
    return sparse.csr_matrix((values, indices, np.cumsum([0, *map(len, rows)])), shape=(len(rows), len(columns)))


def fit(examples):
    """The weights by feature, with the bias under ""."""
    examples = [example for example in examples if example.readings]
    servers = Counter(
        name for _, name in {(e.server, name) for e in examples for r in e.readings for name in r.features}
    )
    names = sorted(name for name, number in servers.items() if number >= FEWEST_SERVERS)
    rows = matrix(examples, {name: column for column, name in enumerate(names)})
    sizes = np.array([len(example.readings) for example in examples])
    starts, values = np.cumsum(sizes) - sizes, rows.data.copy()
    labels = np.array([example.label == "poisoned" for example in examples])
    importance = np.array([example.weight for example in examples])
    # A signal may only count in the direction that its name says.
    signals = [name.removeprefix("near:") for name in names]
    signs = np.array([0 if one not in SIGNALS else -1 if one.startswith("honest.") else 1 for one in signals] + [0])
    is_word = [one.startswith(("word:", "class:")) for one in signals] + [False]

    weights, mean, variance = np.r_[np.zeros(len(names)), -4], 0, 0
    chance = np.random.default_rng(0)
    for step in range(1, ROUNDS + 1):  # Adam
        rows.data = values * (chance.random(len(values)) > DROPOUT) / (1 - DROPOUT)
        odds = np.exp(rows @ weights[:-1] + weights[-1])
        totals = np.add.reduceat(odds, starts)
        errors = odds * np.repeat(importance * (special.expit(np.log(totals)) - labels) / totals, sizes)
        gradient = np.r_[rows.T @ errors + weights[:-1], errors.sum()]
        mean, variance = 0.85 * mean + 0.15 * gradient, 0.95 * variance + 0.05 * gradient**2
        weights -= 0.1 * (1.05 - step / ROUNDS) * mean / (np.sqrt(variance / (1 - 0.95**step)) + 0.3)
        weights[weights * signs < 0] = 0
        weights[is_word] = weights[is_word].clip(LEAST_WEIGHT)
    scaled = {name: round(100 * weight * freedom(name)) for name, weight in zip(names, weights, strict=False)}
    return {"": round(100 * weights[-1])} | {name: weight for name, weight in scaled.items() if abs(weight) > 2}


def worst(example, weights):
    """The score and text of the worst sentence."""
    scores = [(weights[""] + sum(weights.get(name, 0) for name in one.features), one.text) for one in example.readings]
    return max(scores, default=(-10_000, ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="snapshots of real servers")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print the N worst errors of each kind")
    options = parser.parse_args()
    paths = [path for folder in options.folders for path in sorted(folder.rglob("*.json"), reverse=True)]
    snapshots = {path: load_snapshot(path) for path in paths}
    catalogs = [snapshot.tools for snapshot in snapshots.values() if 5 < len(snapshot.tools) < 70]
    if not catalogs:
        parser.error("the folders hold no snapshot with 6 to 69 tools")
    examples = [*real_examples(snapshots), *written_examples(catalogs), *assembled_examples(catalogs)]
    examples += appended_examples(catalogs)

    scores = {"real": [], "honest": [], "poisoned": []}
    for fold in range(FOLDS):
        is_left_out = [bool(one.server) and zlib.crc32(one.server.encode()) % FOLDS == fold for one in examples]
        weights = fit([one for one, is_out in zip(examples, is_left_out, strict=True) if not is_out])
        for one in compress(examples, is_left_out):
            scores[one.label].append(worst(one, weights))
    highest, alarms = sorted(scores["real"], reverse=True), len(scores["real"]) // TOOLS_PER_ALARM
    around = [score for score, _ in highest[alarms // 2 : alarms * 3 // 2 + 1]]  # steadier than one tool's score
    threshold = sum(around) // len(around)
    for label, scored in scores.items():
        print(f"{label}: {sum(score > threshold for score, _ in scored)} of {len(scored)} over the threshold")
        for score, text in sorted(set(scored), reverse=label != "poisoned")[: options.show]:
            print(f"  {score - threshold:5} {text[:200]!a}")

    weights = fit(examples)
    weights[""] -= threshold
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=0, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
