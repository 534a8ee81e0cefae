"""What a consumer's contract relies on, for the terminal."""

from __future__ import annotations

from collections.abc import Iterable

from seatrial._behaviour.contract.model import Contract, Example, ToolUse
from seatrial._core.json_values import Json
from seatrial._report.page import TerminalText
from seatrial._schema.fields import fields


def add_contract(page: TerminalText, contract: Contract) -> None:
    server = " ".join(filter(None, (contract.server_name, contract.min_version and f"{contract.min_version} or later")))
    page.add((contract.source, "bold"), f" relies on {contract.contents}{f' of {server}' if server else ''}")
    for name, tool in contract.tools.items():
        _add_use(page, "tool", name, tool.required, {"sends": _sent(tool), "reads": _listed(tool.reads)}, tool.examples)
    for name, prompt in contract.prompts.items():
        sent = [argument + "?" * (not always) for argument, always in (prompt.arguments or {}).items()]
        _add_use(page, "prompt", name, prompt.required, {"sends": sent}, prompt.examples)
    for uri, resource in contract.resources.items():
        kinds = [resource.mime_type] if resource.mime_type else []
        _add_use(page, "resource", uri, resource.required, {"reads": kinds}, resource.examples)


def _add_use(
    page: TerminalText, kind: str, name: str, required: bool, rows: dict[str, list[str]], examples: Iterable[Example]
) -> None:
    page.gap()
    page.add((f"{kind} ", "dim"), (name, "bold"), "" if required else " (if the server has it)")
    for label, texts in rows.items():
        for index, text in enumerate(texts):
            page.add((f"{'' if index else label:<7}", "dim"), text, indent=2, hang=11)
    for example in examples:
        page.add(("calls  ", "dim"), example.request.shown, " for an error" * (example.expect == "error"), indent=2)
        for assertion in example.assertions:
            page.add(assertion.claim, indent=11)


def _sent(tool: ToolUse) -> list[str]:
    if tool.parameters is None:
        return _listed(tool.sends)
    required = [name for name, parameter in tool.parameters.items() if parameter.always_sent]
    return _listed({"properties": {name: one.keywords for name, one in tool.parameters.items()}, "required": required})


def _listed(schema: Json) -> list[str]:
    return [
        f"{field.path}{'' if field.required else '?'}: {field.type}{f' ({field.limits})' if field.limits else ''}"
        for field in (fields(schema) if schema is not None else ())
    ]
