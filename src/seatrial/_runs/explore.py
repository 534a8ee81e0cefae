"""The explore run, and the files that it writes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from seatrial._config.explore import ExploreSettings
from seatrial._config.file import Config
from seatrial._config.settings import overridden
from seatrial._core.errors import FileError, UsageError
from seatrial._core.escapes import indented
from seatrial._core.files import write_atomic
from seatrial._explore.personas import personas_in
from seatrial._explore.providers import find_provider
from seatrial._runs.many_servers import unfinished_report
from seatrial._runs.masking import masked
from seatrial._runs.state import keep_file

if TYPE_CHECKING:
    from seatrial._config.targets import Target
    from seatrial._explore.record import Exploration
    from seatrial._explore.run import Listener, Plan

_PART = "explore"  # of AGENTS.md


class Outputs(NamedTuple):
    agents: Path
    report: Path | None = None  # beside the copy in .seatrial
    scenarios: Path | None = None


class SavedExploration(NamedTuple):
    record: Exploration
    lines: list[str]  # what was written where
    stopped_by: BaseException | None


def explore_settings(config: Config, flags: Mapping[str, Any]) -> ExploreSettings:
    """The `explore` section under the flags. `skip` adds to the section's, and every other flag replaces it."""
    settings = config.section("explore", ExploreSettings)
    folders = tuple(folder if folder == "*" else str(config.resolve(folder)) for folder in settings.allow_paths)
    parsed = {
        "personas": personas_in(flags["personas"], settings.personas),
        "allow_paths": tuple(map(os.path.expanduser, flags["allow_paths"])),
        "skip": (*settings.skip, *flags["skip"]),
    }
    return overridden(settings._replace(allow_paths=folders), **{**flags, **parsed})


@masked
def run_exploration(
    target: Target, settings: ExploreSettings, outputs: Outputs, listener: Listener
) -> SavedExploration:
    """Explore, and write the results. A run that stops early keeps what it has, or raises if that is nothing."""
    from seatrial._explore.run import explore_server
    from seatrial._report.markdown_sections import text_between_markers
    from seatrial._runs.explored_scenarios import add_scenarios, saved_requests

    settings.validate()
    provider = find_provider(settings.provider, settings.model)
    # A file that cannot take the results is better found before they are paid for.
    _require_usable(outputs)
    text_between_markers(outputs.agents, _part_name(target))
    if outputs.scenarios:
        saved_requests(outputs.scenarios, target.name)
    if outputs.report and outputs.report.is_file():
        # A killed run must not leave an earlier one's report. That run is still in .seatrial.
        write_atomic(outputs.report, indented(unfinished_report().to_dict()))
    with target.connector() as connector:
        record, scenarios, stopped_by = explore_server(connector, provider, _plan(target, settings, outputs), listener)
        if stopped_by and not record.has_results:
            raise stopped_by
        # Before the server is closed, which may take long enough for a second Ctrl-C.
        lines = _write_results(target, record, outputs)
        if outputs.scenarios and scenarios is None:
            lines.append("No scenarios were saved, since the run ended before they could be confirmed.")
        elif outputs.scenarios and scenarios is not None:
            lines += add_scenarios(target, outputs.scenarios, scenarios)
    return SavedExploration(record, lines, stopped_by)


def _plan(target: Target, settings: ExploreSettings, outputs: Outputs) -> Plan:
    from seatrial._calls.settings import ProbeSettings
    from seatrial._explore.run import Plan

    return Plan(
        personas=settings.personas,
        max_calls=settings.max_calls,
        max_tokens=settings.max_tokens,
        reply_tokens=settings.reply_tokens,
        timeout=settings.model_timeout,
        call=settings.call,
        only=settings.only,
        skip=settings.skip,
        probe_skip=target.config.section("probe", ProbeSettings).skip,
        rate=settings.rate,
        hosts=settings.allow_hosts,
        folders=settings.allow_paths,
        context=settings.context,
        requests_each=settings.requests_per_tool if settings.selection else 0,
        requests=settings.requests,
        wants_scenarios=outputs.scenarios is not None,
    )


def _require_usable(outputs: Outputs) -> None:
    taken: set[str] = set()
    for path in filter(None, outputs):
        if (real := os.path.realpath(path)) in taken:
            raise UsageError(f"{path} is named for two outputs", hint="Give each its own file.")
        taken.add(real)
        existing = next(place for place in (path.absolute(), *path.absolute().parents) if os.path.exists(place))
        if existing.is_dir() == (existing == path.absolute()) or not os.access(existing, os.W_OK):
            raise FileError(f"cannot write {path}", hint="Check the path and its permissions.")


def _part_name(target: Target) -> str:
    """The name of the server's part of AGENTS.md, which the servers of a list share."""
    return target.own(Path(_PART)).name


def _write_results(target: Target, record: Exploration, outputs: Outputs) -> list[str]:
    from seatrial._report.agents import agents_markdown
    from seatrial._report.markdown_sections import text_between_markers, write_between_markers

    report = indented(record.to_dict())
    whole = _keep_file(target, "exploration.json", report)
    if outputs.report:
        write_atomic(outputs.report, report)
    earlier = text_between_markers(outputs.agents, _part_name(target))
    copy = _keep_file(target, "AGENTS.previous.md", earlier + "\n") if earlier else None
    write_between_markers(outputs.agents, _part_name(target), agents_markdown(record))
    lines = [f"Wrote {outputs.agents}."]
    if whole := outputs.report or whole:
        lines[0] += f" The whole run is in {whole}."
    if copy and record.status != "complete":
        lines.append(f"The part that this partial run replaced is in {copy}.")
    return lines


def _keep_file(target: Target, name: str, text: str) -> Path | None:
    """Write a file in .seatrial. Returns None if that is read-only, which must not cost the other results."""
    try:
        return keep_file(target, name, text)
    except FileError:
        return None
