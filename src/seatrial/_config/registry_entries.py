"""The ways to run a server that the MCP Registry's `server.json` describes, as entries of a host's config."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from seatrial._core.json_values import Json, JsonObject

# Given an input's label and its declaration, the text that stands for the value which the user must supply.
Placeholder = Callable[[str, JsonObject], str]

# By registry type: the program, its own options, and what joins a package's name to its version.
_RUNNERS = {
    "npm": ("npx", ["-y"], "@"),
    "pypi": ("uvx", [], "@"),
    "oci": ("docker", ["run", "-i", "--rm"], ":"),
    "nuget": ("dnx", ["--yes"], "@"),
}


def ways_to_run(server: JsonObject, placeholder: Placeholder) -> Iterator[tuple[str, JsonObject | None]]:
    """The kind of each package and remote, and its entry; None for one that seatrial cannot start."""
    for package in _objects(server.get("packages")):
        yield str(package.get("registryType")), _package_entry(package, placeholder)
    for remote in _objects(server.get("remotes")):
        yield "remote", _remote_entry(remote, placeholder)


def _objects(value: Json) -> list[JsonObject]:
    return [_in_camel_case(item) for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _in_camel_case(item: JsonObject) -> JsonObject:
    """The registry's schema spelled its keys as `registry_type` until September 2025."""
    return {re.sub(r"(?<=[a-z])_([a-z])", lambda match: match[1].upper(), key): value for key, value in item.items()}


def _remote_entry(remote: JsonObject, placeholder: Placeholder) -> JsonObject | None:
    if not isinstance(url := remote.get("url"), str):
        return None
    return {
        "type": "sse" if remote.get("type") == "sse" else "http",
        "url": _filled(url, remote, placeholder),
        "headers": dict(_settings(remote.get("headers"), placeholder)),
    }


def _package_entry(package: JsonObject, placeholder: Placeholder) -> JsonObject | None:
    kind, name, version = str(package.get("registryType")), package.get("identifier"), package.get("version")
    transport = package.get("transport")
    # One that serves HTTP must be started by hand, and a name that begins with a dash would be an option.
    is_stdio = not isinstance(transport, dict) or transport.get("type") == "stdio"
    if kind not in _RUNNERS or not isinstance(name, str) or name.startswith("-") or not is_stdio:
        return None
    program, own_options, joint = _RUNNERS[kind]
    if isinstance(version, str) and version and not (kind == "oci" and re.search(r"[:@][^/]*$", name)):
        name += joint + version
    source: list[str] = []
    if base := package.get("registryBaseUrl"):
        # Without its registry, the command would fetch whatever has the same name on the public one.
        if not isinstance(base, str) or not re.fullmatch(r"https?://\w[^\s?#]*", base):
            return None
        source, name = _from_registry(kind, name, base.rstrip("/"))
    env = dict(_settings(package.get("environmentVariables"), placeholder))
    runtime = [word for word in _arguments(package.get("runtimeArguments"), placeholder) if word not in own_options]
    if kind == "oci":
        runtime += [word for variable in env for word in ("-e", variable)]
    arguments = list(_arguments(package.get("packageArguments"), placeholder))
    separator = ["--"] if kind == "nuget" and arguments else []
    return {"command": program, "args": [*own_options, *source, *runtime, name, *separator, *arguments], "env": env}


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


def _settings(items: Json, placeholder: Placeholder) -> Iterator[tuple[str, str]]:
    for item in _objects(items):
        if isinstance(name := item.get("name"), str) and (value := _value(item, name, placeholder)) is not None:
            yield name, value


def _arguments(items: Json, placeholder: Placeholder) -> Iterator[str]:
    for item in _objects(items):
        flag = str(item.get("name", "")) if item.get("type") == "named" else ""
        if (value := _value(item, str(item.get("valueHint") or flag.lstrip("-") or "value"), placeholder)) is not None:
            yield from filter(None, (flag, value))


def _value(item: JsonObject, label: str, placeholder: Placeholder) -> str | None:
    """None for an optional input that has no fixed value."""
    if isinstance(value := item.get("value"), str):
        return _filled(value, item, placeholder)
    if not item.get("isRequired"):
        return None
    return default if isinstance(default := item.get("default"), str) else placeholder(label, item)


def _filled(template: str, owner: JsonObject, placeholder: Placeholder) -> str:
    variables = owner["variables"] if isinstance(owner.get("variables"), dict) else {}

    def value_of(match: re.Match[str]) -> str:
        variable = variables.get(match[1])
        if not isinstance(variable, dict):
            return match[0]
        known = variable.get("value", variable.get("default"))
        return known if isinstance(known, str) else placeholder(match[1], variable)

    return re.sub(r"\{([^{}]+)\}", value_of, template)
