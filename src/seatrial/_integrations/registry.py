"""Searching the MCP Registry."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from seatrial._config.integrations import RegistrySettings
from seatrial._core.errors import SeatrialError
from seatrial._core.json_values import Json, JsonObject, parse_json
from seatrial._version import __version__

_LARGEST_PAGE = 100
_MOST_PAGES = 200


class Matches(NamedTuple):
    entries: list[JsonObject]  # as the registry gave them: `server` and `_meta`
    has_more: bool


def search_registry(query: str, settings: RegistrySettings) -> Matches:
    settings.validate()
    entries: list[JsonObject] = []
    for page, has_more in _pages(query, settings):
        entries += page
        if len(entries) >= settings.limit:
            return Matches(entries[: settings.limit], has_more or len(entries) > settings.limit)
    return Matches(entries, False)


def _pages(query: str, settings: RegistrySettings) -> Iterator[tuple[list[JsonObject], bool]]:
    parameters = {"version": "latest", "limit": str(min(settings.limit, _LARGEST_PAGE))}
    if query:
        parameters["search"] = query
    cursors: set[str] = set()
    for _ in range(_MOST_PAGES):
        entries, cursor = _page(parameters, settings)
        yield entries, bool(cursor)
        if not cursor:
            return
        if cursor in cursors:
            break
        cursors.add(cursor)
        parameters["cursor"] = cursor
    raise SeatrialError("the registry's pages never end", hint="Narrow the search, or lower --limit.")


def _page(parameters: dict[str, str], settings: RegistrySettings) -> tuple[list[JsonObject], str]:
    """Its entries, and the next page's cursor if there is one."""
    match _get(parameters, settings):
        case {"servers": list() | None as entries} as document if all(map(_is_entry, entries or ())):
            metadata = document.get("metadata")
            return entries or [], str(metadata.get("nextCursor") or "") if isinstance(metadata, dict) else ""
    raise SeatrialError(f"{_host(settings)} did not answer with a list of servers", hint="Check --registry-url.")


def _is_entry(item: Json) -> bool:
    return isinstance(item, dict) and isinstance(item.get("server"), dict)


def _get(parameters: dict[str, str], settings: RegistrySettings) -> Json:
    from urllib.parse import urlencode

    from seatrial._transport.web import WebError, fetch

    base = re.sub(r"(/v0(\.1)?(/servers)?)?/*$", "", settings.url)  # people paste the endpoint as often as the base
    url = f"{base}/v0.1/servers?{urlencode(parameters, errors='replace')}"
    headers = {"Accept": "application/json", "User-Agent": f"seatrial/{__version__}"}
    try:
        answer = fetch("GET", url, headers=headers, timeout=settings.timeout)
    except WebError as error:
        hint = "Check the network, or name another with --registry-url."
        raise SeatrialError(f"cannot reach the registry at {_host(settings)}: {error.message}", hint=hint) from None
    if answer.status != 200:
        hint = "Try again later." if answer.status == 429 or answer.status >= 500 else "Check --registry-url."
        raise SeatrialError(f"the registry at {_host(settings)} answered HTTP {answer.status}", hint=hint)
    try:
        return parse_json(answer.body.decode("utf-8-sig"))
    except ValueError:
        return None


def _host(settings: RegistrySettings) -> str:
    from urllib.parse import urlsplit

    return urlsplit(settings.url).netloc.rpartition("@")[2]


# By registry type: the program, its own options, and what joins a package's name to its version.
_RUNNERS = {
    "npm": ("npx", ["-y"], "@"),
    "pypi": ("uvx", [], "@"),
    "oci": ("docker", ["run", "-i", "--rm"], ":"),
    "nuget": ("dnx", ["--yes"], "@"),
}


def vet_commands(server: JsonObject) -> list[str]:
    """One for each way to run it. What the user must fill in is written <like_this>."""
    remote = (_remote_options(remote) for remote in _objects(server.get("remotes")))
    local = (_package_options(package) for package in _objects(server.get("packages")))
    return [shlex.join(["seatrial", "vet", *options]) for options in (*local, *remote) if options]


def _objects(value: Json) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _remote_options(remote: JsonObject) -> list[str]:
    url = remote.get("url")
    if not isinstance(url, str):
        return []
    options = ["--url", _filled(url, remote), *(["--transport", "sse"] if remote.get("type") == "sse" else [])]
    for name, value in _settings(remote.get("headers")):
        options += ["-H", f"{name}: {value}"]
    return options


def _package_options(package: JsonObject) -> list[str]:
    kind, name, version = str(package.get("registryType")), package.get("identifier"), package.get("version")
    transport = package.get("transport")
    # One that serves HTTP must be started by hand, and a name that begins with a dash would be an option.
    is_stdio = not isinstance(transport, dict) or transport.get("type") == "stdio"
    if kind not in _RUNNERS or not isinstance(name, str) or name.startswith("-") or not is_stdio:
        return []
    program, own_options, joint = _RUNNERS[kind]
    if isinstance(version, str) and version and not (kind == "oci" and re.search(r"[:@][^/]*$", name)):
        name += joint + version
    source: list[str] = []
    if base := package.get("registryBaseUrl"):
        # Without its registry, the command would fetch whatever has the same name on the public one.
        if not isinstance(base, str) or not re.fullmatch(r"https?://\w[^\s?#]*", base):
            return []
        source, name = _from_registry(kind, name, base.rstrip("/"))
    env = list(_settings(package.get("environmentVariables")))
    runtime = [word for word in _arguments(package.get("runtimeArguments")) if word not in own_options]
    if kind == "oci":
        runtime += [word for variable, _ in env for word in ("-e", variable)]
    arguments = list(_arguments(package.get("packageArguments")))
    separator = ["--"] if kind == "nuget" and arguments else []
    env_options = [word for variable, value in env for word in ("--env", f"{variable}={value}")]
    return [*env_options, "--", program, *own_options, *source, *runtime, name, *separator, *arguments]


def _from_registry(kind: str, name: str, base: str) -> tuple[list[str], str]:
    """The runner's options, and the name, that fetch a package from the registry at `base`."""
    if kind == "npm":
        return [f"--registry={base}"], name
    if kind == "pypi":
        return ["--default-index", base if base.endswith("simple") else f"{base}/simple"], name
    if kind == "nuget":
        return ["--source", base if base.endswith(".json") else f"{base.removesuffix('/v3')}/v3/index.json"], name
    has_host = re.match(r"(localhost|[^/]*[.:][^/]*)/", name)
    return [], name if has_host else f"{base.partition('://')[2].removesuffix('/v2')}/{name}"


def _settings(items: Json) -> Iterator[tuple[str, str]]:
    for item in _objects(items):
        if isinstance(name := item.get("name"), str) and (value := _value(item, name)) is not None:
            yield name, value


def _arguments(items: Json) -> Iterator[str]:
    for item in _objects(items):
        flag = str(item.get("name", "")) if item.get("type") == "named" else ""
        if (value := _value(item, str(item.get("valueHint") or flag.lstrip("-") or "value"))) is not None:
            yield from filter(None, (flag, value))


def _value(item: JsonObject, label: str) -> str | None:
    """None for an optional input that has no fixed value."""
    if isinstance(value := item.get("value"), str):
        return _filled(value, item)
    if not item.get("isRequired"):
        return None
    return default if isinstance(default := item.get("default"), str) else f"<{label}>"


def _filled(template: str, owner: JsonObject) -> str:
    variables = owner["variables"] if isinstance(owner.get("variables"), dict) else {}

    def value_of(match: re.Match[str]) -> str:
        variable = variables.get(match[1])
        if not isinstance(variable, dict):
            return match[0]
        known = variable.get("value", variable.get("default"))
        return known if isinstance(known, str) else f"<{match[1]}>"

    return re.sub(r"\{([^{}]+)\}", value_of, template)
