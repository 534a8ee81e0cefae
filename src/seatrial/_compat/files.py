"""Bellwether's baseline, goldens, contract, scenarios and workflows as seatrial's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from seatrial._behaviour.contract.file import contract_from
from seatrial._behaviour.golden.file import file_name, golden_text
from seatrial._behaviour.golden.model import Golden
from seatrial._behaviour.golden.modes import Mode
from seatrial._behaviour.paths import AnswerPath
from seatrial._behaviour.scenarios.file import scenarios_from
from seatrial._compat.bellwether import BellwetherConfig
from seatrial._compat.server import SecretVariables
from seatrial._config.behaviour import CONTRACT_NAME, GOLDENS_FOLDER, SCENARIOS_NAME
from seatrial._config.settings import BASELINE_NAME
from seatrial._core.errors import FileError
from seatrial._core.escapes import escaped_yaml, yaml_text
from seatrial._core.files import read_text
from seatrial._core.json_nodes import read_json_nodes
from seatrial._core.json_values import JsonObject, strings_in
from seatrial._core.yaml_nodes import Node, yaml_documents
from seatrial._snapshot.storage import load_snapshot, snapshot_text

_BASELINE = "bellwether-baseline.json"
_CONTRACTS = [f"{stem}.{end}" for stem in ("contract.bellwether", ".bellwether-contract") for end in ("yaml", "yml")]
_LONG_NUMBER = r"\b\d{10,13}\b"  # which Bellwether takes for a timestamp in any text


class FileConverter:
    def __init__(self, old: BellwetherConfig, secrets: SecretVariables) -> None:
        self.planned: list[tuple[Path, str, str]] = []  # where to write what, and where it came from
        self.sections: JsonObject = {}
        self.has_baseline = False
        self._old, self._secrets = old, secrets
        self._store = old.folder / old.take("output.dir", str, ".bellwether")

    def convert(self) -> None:
        """Plan the conversion of every file. One that cannot be read is listed, and the rest go ahead."""
        baselines = ("baseline.comparePath", "baseline.path", "baseline.savePath")
        jobs: list[tuple[Path | None, Callable[[Path], None]]] = [
            (self._find(baselines, [_BASELINE]), self._baseline),
            (self._find([], ["bellwether-golden.json"]), self._goldens),
            (self._find(["contract.path"], _CONTRACTS), self._contract),
            (self._find(["scenarios.path"], ["bellwether-tests.yaml"]), self._scenarios(SCENARIOS_NAME)),
            (self._find(["workflows.path"], ["bellwether-workflows.yaml"]), self._scenarios("seatrial-workflows.yaml")),
        ]
        for path, job in jobs:
            try:
                if path is not None:
                    job(path)
            except FileError as error:
                self._old.drop(str(path), error.message)
        others = {
            path for folder in (self._store, self._old.folder) for path in folder.glob("bellwether-baseline*.json")
        }
        for path in sorted(others - {jobs[0][0]}):
            self._old.drop(str(path), "it is not the baseline that the settings use; --against reads it as it is")

    def _find(self, keys: Iterable[str], defaults: list[str]) -> Path | None:
        """The file that the settings name, or a default: in Bellwether's own folder, or else beside its settings."""
        named = {key: name for key in keys if (name := self._old.take(key, str))}
        names = [*named.values(), *defaults]
        folders = [self._store, self._old.folder]
        if not named.keys().isdisjoint(("scenarios.path", "workflows.path")):
            folders.reverse()
        found = {name: [folder / name for folder in folders if (folder / name).is_file()] for name in names}
        for key, name in named.items():
            if not found[name] and (key, name) != ("baseline.path", _BASELINE):
                self._old.drop(key, "the file that it names does not exist")
        if "baseline.savePath" in named:
            self._old.drop("baseline.savePath", "only `baseline save` and `baseline accept` write the baseline")
        return next((path for name in names for path in found[name]), None)

    def _plan(self, name: str, text: str, source: Path) -> None:
        self.planned.append((self._old.destination / name, text, str(source)))

    def _baseline(self, path: Path) -> None:
        self._plan(BASELINE_NAME, self._secrets.known.mask_contract(snapshot_text(load_snapshot(path))), path)
        self.has_baseline = True
        if re.search('"(responseFingerprint|baselineP50Ms)"', read_text(path)):
            self._old.drop("the baseline's answer shapes and timings", "`seatrial baseline save --probe` records ours")

    def _goldens(self, path: Path) -> None:
        root = read_json_nodes(path)
        entries = root.mapping()
        if "outputs" not in entries or ("version" in entries and entries["version"].value != 1):
            raise root.error("this is not a golden file of version 1")
        goldens = {}
        for node in entries["outputs"].items():
            try:
                golden = self._golden(node)
                goldens[file_name(golden)] = golden
            except FileError as error:
                self._old.drop("a golden", error.message)
        for name, golden in goldens.items():
            self._plan(f"{GOLDENS_FOLDER}/{name}", golden_text(golden), path)
        if goldens:
            self._old.advice.append(
                "Bellwether kept only an answer's first text: save a golden again to cover the rest."
            )

    def _golden(self, node: Node) -> Golden:
        entries = node.mapping()
        output, tolerance = (entries[key].mapping() if key in entries else {} for key in ("output", "tolerance"))
        if "toolName" not in entries or "raw" not in output:
            raise node.error("it has no toolName, or no output.raw")
        given = (
            {key: item.value for key, item in entries["inputArgs"].mapping().items()} if "inputArgs" in entries else {}
        )
        args, raw = self._secrets.substitute(given), output["raw"].text()
        # As when the golden is replayed: a variable's value in the answer stands as the variable.
        for (_, plain), (_, hidden) in zip(strings_in(given), strings_in(args), strict=True):
            raw = raw.replace(plain, hidden) if plain != hidden else raw
        timestamps, uuids = (
            tolerance[key].read(bool) if key in tolerance else True for key in ("normalizeTimestamps", "normalizeUuids")
        )
        golden = Golden(
            tool=entries["toolName"].text(),
            args=args,
            result={"content": [{"type": "text", "text": self._secrets.known.mask_contract(raw)}]},
            mode=tolerance["mode"].read(Mode) if "mode" in tolerance else "structural",
            allow=tuple(self._allowed(tolerance["allowedDrift"].items() if "allowedDrift" in tolerance else [])),
            mask_timestamps=timestamps,
            mask_uuids=uuids,
            description=entries["description"].text() if "description" in entries else "",
            scope="first-text",
        )
        if timestamps and re.search(_LONG_NUMBER, str(golden.normalized(golden.result))):
            golden = golden._replace(mask=(_LONG_NUMBER,))
        return golden._replace(result=golden.normalized(golden.result))

    def _allowed(self, nodes: list[Node]) -> Iterable[AnswerPath]:
        for node in nodes:
            try:
                if re.search(r"\w\*|\*\w", node.text()):
                    raise node.error("JSONPath's * stands for a whole name")
                yield AnswerPath.from_node(node)
            except FileError as error:
                self._old.drop("a path in allowedDrift", error.message)

    def _contract(self, path: Path) -> None:
        self._copy(path, CONTRACT_NAME, contract_from)

    def _scenarios(self, name: str) -> Callable[[Path], None]:
        def convert(path: Path) -> None:
            self._copy(path, name, scenarios_from)
            self.sections.setdefault("scenarios", []).append(name)

        return convert

    def _copy(self, path: Path, name: str, load: Callable[[str, str], object]) -> None:
        """Copy a file that is already in our format. One with a fault is copied too, with advice to fix it."""
        text = read_text(path)
        documents = [document.value for document in yaml_documents(text, str(path))]
        hidden = self._secrets.substitute(documents)
        if hidden != documents or self._secrets.known.mask_contract(text) != text:
            text = "---\n".join(map(yaml_text, hidden))
            self._old.drop(f"the comments in {path}", "it was written afresh, to leave out a secret")
        self._plan(name, escaped_yaml(text), path)
        try:
            load(text, str(self._old.destination / name))
        except FileError as error:
            self._old.advice.append(f"Fix {error.message}. {error.hint}")
