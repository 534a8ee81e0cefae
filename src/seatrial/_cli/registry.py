"""seatrial registry"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial._cli import console
from seatrial._cli.options import config_option
from seatrial._cli.output import format_option
from seatrial._config.file import load_config
from seatrial._config.integrations import RegistrySettings
from seatrial._config.settings import overridden
from seatrial._core.escapes import indented
from seatrial._core.json_values import JsonObject
from seatrial._core.text import shorten
from seatrial._integrations.registry import search_registry, vet_commands


@click.command()
@click.argument("words", nargs=-1, metavar="[QUERY]")
@click.option("-l", "--limit", type=click.IntRange(min=1), metavar="N", help="The most results to show. [default: 10]")
@click.option("--registry-url", "--url", "url", envvar="SEATRIAL_REGISTRY_URL", metavar="URL", help="Another registry.")
@click.option("--timeout", type=float, metavar="SECONDS", help="For each request. [default: 30]")
@config_option
@format_option()
@click.option("--json", "as_json", is_flag=True, hidden=True)  # as Bellwether spells it
def registry(words: tuple[str, ...], config_path: Path | None, format: str, as_json: bool, **flags: object) -> None:
    """Search the MCP Registry by name, and print the command that vets each result.

    Anyone can publish there, and vetting a package runs it: read a command before you run it.

    \b
      seatrial registry weather --limit 5
    """
    query = " ".join(words)
    settings = overridden(load_config(config_path).section("registry", RegistrySettings), **flags)
    matches = search_registry(query, settings)
    results = [_result(entry) for entry in matches.entries]
    if as_json or format == "json":
        console.write(indented({"servers": results, "has_more": matches.has_more}), exact=True)
        return
    page = console.page_for()
    for result in results:
        status = "" if result["status"] == "active" else f"  ({result['status']})"
        page.add((result["name"], "bold"), f" {result['version']}", (status, "yellow"))
        page.add(shorten(result["description"], 300), indent=2)
        if result["repository"]:
            page.add((result["repository"], "dim"), indent=2, wrap=False)
        for command in result["commands"]:
            page.add((command, "cyan"), indent=2, wrap=False)
        if not result["commands"]:
            page.add(("It has no stdio package and no URL: start it by hand, and vet it with --url.", "dim"), indent=2)
        page.gap()
    if not results:
        page.add(f"No server's name holds {query!r}." if query else "The registry lists no servers.")
    elif matches.has_more:
        page.add("There are more: raise --limit.")
    console.write(page.text() + "\n")


def _result(entry: JsonObject) -> JsonObject:
    server, meta = entry["server"], entry.get("_meta")
    official = meta.get("io.modelcontextprotocol.registry/official") if isinstance(meta, dict) else None
    status = official.get("status") if isinstance(official, dict) else None
    facts = {key: str(server.get(key) or "") for key in ("name", "version", "description")}
    repository = server.get("repository")
    facts["repository"] = str(repository.get("url") or "") if isinstance(repository, dict) else ""
    return {**facts, "status": str(status or "active"), "commands": vet_commands(server)}
