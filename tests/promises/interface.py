"""The public interface as lines of text. To promise what is new: python tests/promises/interface.py"""

import dataclasses
import inspect
from pathlib import Path

import click

import seatrial
from seatrial import pytest_plugin
from seatrial._cli.root import seatrial as root
from seatrial._runs.rules import all_rules

# Each release's additions have a file of their own, which is never changed once it is released.
RELEASED = [Path(__file__).with_name("interface.txt")]
ADDED = Path(__file__).with_name("interface-0.2.txt")


def signature_lines(name, function):
    yield name
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        if not parameter.name.startswith("_") and parameter.name != "self":
            place = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"position {index}"
            default = "required" if parameter.default is parameter.empty else f"default {parameter.default!r}"
            yield f"{name}({parameter.name}): {place}, {default}"


def python_lines(name, value):
    if inspect.isfunction(value) or dataclasses.is_dataclass(value):
        yield from signature_lines(name, value)
    else:
        yield name
    if inspect.isclass(value):
        for member in {*vars(value), *vars(value).get("__annotations__", ())}:
            if not member.startswith("_"):
                yield from python_lines(f"{name}.{member}", vars(value).get(member))


def command_lines(path, command):
    yield path
    for parameter in command.params:
        for flag in parameter.opts + parameter.secondary_opts if isinstance(parameter, click.Option) else ():
            choices = getattr(parameter.type, "choices", ())
            yield f"{path} {flag}{'' if parameter.is_flag else ' ' + ('|'.join(choices) or 'VALUE')}"
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from command_lines(f"{path} {name}", command.get_command(None, name))


def interface():
    public = {name: getattr(seatrial, name) for name in seatrial.__all__} | {"Trials": pytest_plugin.Trials}
    lines = {f"python {line}" for name, value in public.items() for line in python_lines(name, value)}
    return lines | set(command_lines("seatrial", root)) | {f"rule {id}" for id in all_rules()}


def promised(*paths):
    return {line for path in paths for line in path.read_text().splitlines()}


if __name__ == "__main__":
    ADDED.write_text("".join(f"{line}\n" for line in sorted(interface() - promised(*RELEASED))))
