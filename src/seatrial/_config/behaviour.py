"""The `probe`, `latency`, `golden`, `contract` and `scenarios` sections of seatrial.yaml."""

from typing import Literal, NamedTuple, Self

from seatrial._behaviour.golden.modes import Mode
from seatrial._behaviour.latency.settings import LatencySettings as LatencySettings
from seatrial._calls.settings import ProbeSettings as ProbeSettings
from seatrial._core.yaml_nodes import Node

GOLDENS_FOLDER = "seatrial-goldens"
CONTRACT_NAME = "seatrial-contract.yaml"
SCENARIOS_NAME = "seatrial-scenarios.yaml"

ContractMode = Literal["strict", "lenient", "report"]


class GoldenSettings(NamedTuple):
    dir: str = GOLDENS_FOLDER
    # For new goldens. Each file keeps its own.
    mode: Mode = "exact"
    mask_timestamps: bool = True
    mask_uuids: bool = True


class ContractSettings(NamedTuple):
    path: str = CONTRACT_NAME
    mode: ContractMode = "strict"


class ScenarioSettings(NamedTuple):
    path: tuple[str, ...] = (SCENARIOS_NAME,)  # files, folders and globs
    tags: tuple[str, ...] = ()  # run only the scenarios that have one of these
    timeout: float | None = None  # for each call, in place of the server's

    @classmethod
    def from_node(cls, node: Node) -> Self:
        items = node.content if isinstance(node.content, list) else []
        if isinstance(node.value, bool) or any(isinstance(item.content, dict) for item in items):
            hint = f"Write the scenarios in {SCENARIOS_NAME}, and here `scenarios: {SCENARIOS_NAME}`."
            raise node.error("`scenarios` must name the files that hold them", hint=hint)
        is_mapping = isinstance(node.content, dict) or node.is_null
        entries = node.mapping(cls._fields) if is_mapping else {"path": node}
        settings = cls()
        if "path" in entries:
            settings = settings._replace(path=_one_or_more(entries["path"]))
            if not all(settings.path) or not settings.path:
                raise entries["path"].error("`scenarios` names no file", hint="Name one, or remove the section.")
        if "tags" in entries:
            settings = settings._replace(tags=_one_or_more(entries["tags"]))
        if "timeout" in entries:
            settings = settings._replace(timeout=entries["timeout"].read(float))
            if entries["timeout"].value <= 0:
                raise entries["timeout"].error("the timeout must be above 0", hint="Give it in seconds.")
        return settings


def _one_or_more(node: Node) -> tuple[str, ...]:
    return (node.text(),) if isinstance(node.content, str) and not node.is_null else node.read(tuple[str, ...])
