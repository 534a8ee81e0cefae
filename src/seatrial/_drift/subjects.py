"""What a finding is about, looked up in a snapshot: an item, or a field of its schema."""

from __future__ import annotations

from typing import TYPE_CHECKING

from seatrial._core.findings import Finding
from seatrial._core.json_values import Json, JsonObject, is_too_deep, pointer_parts
from seatrial._snapshot.model import SECTIONS, FullSnapshot, items_of, members

if TYPE_CHECKING:
    from seatrial._schema.variants import Variant

SCHEMA_FAMILIES = ("input", "output")


def item_in(snapshot: FullSnapshot, kind: str, name: str) -> JsonObject:
    """A listed item, or else what the server says about itself. Empty if the snapshot has no such item."""
    if section := next((section for section in SECTIONS if section.kind == kind and name), None):
        return items_of(snapshot, section).get(name, {})
    own = {"capabilities": snapshot.capabilities, "instructions": snapshot.instructions, "protocol": snapshot.protocol}
    return {**snapshot.server_details, "name": snapshot.server_name, **own}


def part_in(snapshot: FullSnapshot, found: Finding) -> Json:
    """The part of the item that a finding outside the schemas points to, or None."""
    part: Json = item_in(snapshot, found.kind, found.name)
    for step in pointer_parts(found.path):
        part = members(part).get(step)
    return part


def field_in(snapshot: FullSnapshot, found: Finding, path: str | None = None) -> list[Variant]:
    """The variants of the field that an `input` or `output` finding is about, or of the one at `path`."""
    from seatrial._schema.validation import expansion_problems
    from seatrial._schema.variants import variants_of
    from seatrial._schema.walk import Document

    schema = item_in(snapshot, found.kind, found.name).get(f"{found.family}Schema")
    if schema is None or is_too_deep(schema) or expansion_problems(document := Document(schema)):
        return []
    variants = variants_of(document, [schema])
    for step in pointer_parts(found.path if path is None else path):
        inner = {tuple(map(id, schemas)): schemas for one in variants if (schemas := _schemas_at(one, step))}
        variants = [one for schemas in inner.values() for one in variants_of(document, schemas)]
    return variants


def _schemas_at(variant: Variant, step: str) -> list[Json]:
    if named := variant.properties.get(step) or variant.conditional.properties.get(step):
        return named
    if step == "*":
        return variant.item() or variant.other_values
    return variant.item(int(step)) if step.isdecimal() and variant.prefix else []
