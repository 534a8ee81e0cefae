"""Bellwether's settings and stored files, written again as seatrial's."""

from __future__ import annotations

from pathlib import Path

from seatrial._compat.bellwether import BellwetherConfig
from seatrial._compat.files import FileConverter
from seatrial._compat.server import server_section
from seatrial._compat.settings import other_sections
from seatrial._config.file import CONFIG_VERSION, Config
from seatrial._core.errors import FileError
from seatrial._core.escapes import yaml_text
from seatrial._core.files import write_atomic
from seatrial._core.text import listing
from seatrial._core.yaml_nodes import yaml_documents
from seatrial._transport.server import Server

_HEAD = "# Settings for seatrial. ${VAR} and ${VAR:-default} come from the environment.\n"


def migrate(origin: Path, config_path: Path, *, force: bool, given: Server | None = None) -> list[str]:
    """Convert Bellwether's files, and return lines for the user. Nothing is written unless all of it can be.

    `given` is a server from the command line, where Bellwether's users often name theirs.
    """
    if origin.resolve() == config_path.resolve():
        raise FileError(f"{origin} would be replaced by its own conversion", hint="Name another file with --config.")
    old = BellwetherConfig(origin, config_path.parent)
    server, secrets = server_section(old, given)
    files = FileConverter(old, secrets)
    files.convert()
    sections = {"version": CONFIG_VERSION, "server": server, **other_sections(old, secrets), **files.sections}
    text = _HEAD + "\n".join(yaml_text({name: section}) for name, section in sections.items() if section)
    _check_settings(text, origin, config_path)

    planned = [*files.planned, (config_path, text, str(origin))]
    if not force and (taken := [str(path) for path, _, _ in planned if path.exists()]):
        raise FileError(f"{listing(taken)} already exist{'s' * (len(taken) == 1)}", hint="Add --force to replace.")
    for path, content, _ in planned:
        write_atomic(path, content)

    by_source: dict[str, list[Path]] = {}
    for path, _, source in (planned[-1], *planned[:-1]):
        by_source.setdefault(source, []).append(path)
    lines = [
        f"Wrote {f'{len(paths):,} files in {paths[0].parent}' if paths[1:] else paths[0]} from {source}."
        for source, paths in by_source.items()
    ]
    if secrets.variables:
        lines.append(f"Secrets were left out. Set {listing(secrets.variables, most=20)} in the environment.")
    if left := old.not_carried_over():
        lines += ["", "Not carried over:", *(f"  {line}" for line in left)]
    return [*lines, "", *old.advice, f"Next: {_next_step(files)}"]


def _check_settings(text: str, origin: Path, config_path: Path) -> None:
    nodes = dict(yaml_documents(text, str(config_path))[0].mapping())
    del nodes["version"]
    try:
        Config(config_path, nodes).validate(unset_is_fine=True)
    except FileError as error:
        reason = error.message.removeprefix(f"{config_path}:").partition(": ")[2]
        raise FileError(f"{origin} cannot be converted: {reason}", hint=error.hint) from None


def _next_step(files: FileConverter) -> str:
    if not files.has_baseline:
        return "`seatrial baseline save` saves the catalog, and `seatrial check` compares the server with it."
    return "run `seatrial check`. Once it passes, `seatrial baseline save` records what Bellwether did not."
