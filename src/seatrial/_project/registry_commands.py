"""The `seatrial vet` command lines for a registry entry. People paste them, so each word is quoted for a shell."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from seatrial._json import Json, JsonObject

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
    env = list(_settings(package.get("environmentVariables")))
    runtime = [word for word in _arguments(package.get("runtimeArguments")) if word not in own_options]
    if kind == "oci":
        runtime += [word for variable, _ in env for word in ("-e", variable)]
    arguments = list(_arguments(package.get("packageArguments")))
    separator = ["--"] if kind == "nuget" and arguments else []
    env_options = [word for variable, value in env for word in ("--env", f"{variable}={value}")]
    return [*env_options, "--", program, *own_options, *runtime, name, *separator, *arguments]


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
