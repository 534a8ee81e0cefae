"""Which values the search tries first, and which it may use: one policy for witnesses, and one for real calls."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from seatrial._core.json_values import Json, strings_in
from seatrial._schema.string_kinds import sample_strings, string_kind
from seatrial._schema.variants import Variant

_ADDRESS_KINDS = ("url", "email", "ipv4", "ipv6", "host")
_EXTENSIONS = ("txt", "json", "md", "csv", "yaml", "png", "pdf", "html", "py", "js")
_LOOPBACK = (
    r"(?:https?://|wss?://)?(?:localhost|127\.0\.0\.1|\[::1\])(?::9)?(?:/[\w/.-]*)?|::1|[\w.+-]+@[\w.-]+\.invalid"
)
# A URL, a mail address, a dotted name or address, a host with a port, or a path that leaves the current folder.
_ADDRESS = r"://|\w@\w|^[\w-]+(?:\.[\w-]+)*\.[a-zA-Z]{2,}(?:[:/]|$)|\d+\.\d+\.\d+\.\d+|^[a-zA-Z][\w-]*:\d+$"
_LEAVES_FOLDER = r"^[/\\~]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.(?:[/\\]|$)"


class WitnessPolicy:
    """Prefers realistic strings, so that a witness would have worked on the real server too."""

    keeps_to_formats = True

    def __init__(self, *, is_for_results: bool) -> None:
        self.is_for_results = is_for_results

    def suggestions(self, name: str, variants: Sequence[Variant]) -> Iterator[Json]:
        if any(variant.allows("string") and variant.parts for variant in variants):
            yield from sample_strings(string_kind(name, [v for v in variants if v.allows("string")]))

    def permits(self, name: str, variants: Sequence[Variant], text: str) -> bool:
        return True


class SafeCallPolicy:
    """Permits only loopback addresses, undeliverable mail and paths in one folder.

    It suggests the user's values first, then the schema's own where they are safe, then samples.
    """

    keeps_to_formats = False  # its samples do, and no other string of a format is known to be safe
    is_for_results = False

    def __init__(self, values: Mapping[str, Json], folder: str) -> None:
        self.values, self.folder = values, folder

    def suggestions(self, name: str, variants: Sequence[Variant]) -> Iterator[Json]:
        if not name:
            return
        if name in self.values:
            yield self.values[name]
        for variant in variants:
            examples = [example for listed in variant.all("examples", list) for example in listed]
            for value in (*variant.all("default"), *examples, *variant.all("example")):
                if value not in (None, "", [], {}) and self.is_safe(name, variants, value):
                    yield value
        if texts := [variant for variant in variants if variant.allows("string")]:
            kind = string_kind(name, texts)
            if kind == "path":
                yield from (os.path.join(self.folder, f"example.{extension}") for extension in _EXTENSIONS)
            yield from (self.folder,) if kind in ("path", "folder") else sample_strings(kind)

    def is_safe(self, name: str, variants: Sequence[Variant], value: Json) -> bool:
        for at, text in strings_in(value):
            keys = [step for step in at if isinstance(step, str)]
            if not (self.permits(keys[-1], (), text) if keys else self.permits(name, variants, text)):
                return False
        return True

    def permits(self, name: str, variants: Sequence[Variant], text: str) -> bool:
        if not text or re.fullmatch(_LOOPBACK, text) or self._is_in_folder(text):
            return True
        kind = string_kind(name, variants)
        is_listed = any(text in (variant.values or ()) for variant in variants)
        if is_listed and kind not in (*_ADDRESS_KINDS, "path", "folder"):
            return not re.search(r"://|\w@\w", text)
        if re.search(_ADDRESS, text[:2000]) or re.search(_LEAVES_FOLDER, text):
            return False
        return is_listed or kind not in (*_ADDRESS_KINDS, "path", "folder")

    def has_outside_default(self, name: str, variants: Sequence[Variant]) -> bool:
        """Whether leaving a parameter out would send the server to an address of the schema's choosing."""
        defaults = [value for variant in variants for value in variant.all("default")]
        is_address = string_kind(name, variants) in _ADDRESS_KINDS or any(
            "://" in text for _, text in strings_in(defaults)
        )
        return is_address and not all(self.is_safe(name, variants, value) for value in defaults)

    def _is_in_folder(self, text: str) -> bool:
        folder = os.path.normpath(self.folder)
        return os.path.normpath(text) == folder or os.path.normpath(text).startswith(folder + os.sep)
