"""JSON and YAML for files that people review: each invisible character is an escape that reads back as itself."""

import io
import json
import re
from collections.abc import Callable
from typing import Any

from seatrial._core.json_values import Json, one_line
from seatrial._core.text import is_invisible, visible

_BEYOND_PLAIN = r"[^\t\n\x20-\x7e]"


def escaped_json(text: str) -> str:
    """A JSON text with the same value and no invisible character."""
    return _with_escapes(text, lambda char: json.dumps(char)[1:-1])


def indented(value: Json, *, sort_keys: bool = False) -> str:
    """JSON for a file or a pipe, ending in a newline."""
    return escaped_json(json.dumps(value, ensure_ascii=False, indent=2, sort_keys=sort_keys)) + "\n"


def yaml_text(value: Json) -> str:
    """Block-style YAML in the value's own order, which reads back as the same JSON."""
    from ruamel.yaml import YAML
    from ruamel.yaml.representer import SafeRepresenter

    class Representer(SafeRepresenter):
        def represent_scalar(self, tag: Any, value: Any, style: Any = None, anchor: Any = None) -> Any:
            # Only double quotes have escapes, and in any other style U+0085 would read back as a space.
            return super().represent_scalar(tag, value, '"' if _has_invisible(value) else style, anchor)

    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.Representer, writer.default_flow_style, writer.width = Representer, False, 100_000
    writer.representer.sort_base_mapping_type_on_output = False
    writer.representer.ignore_aliases = lambda _: True
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(value, text)
    return _with_escapes(text.getvalue(), _yaml_escape)


def quoted_yaml(text: str) -> str:
    """A text as a double-quoted YAML scalar on one line."""
    return _with_escapes(one_line(text), _yaml_escape)


def escaped_yaml(text: str) -> str:
    """A valid YAML text with the same values, layout and comments, and no invisible character."""
    from ruamel.yaml import YAML
    from ruamel.yaml.tokens import ScalarToken

    text = text.rstrip("\x1a")
    parts, done = [], 0
    for token in YAML(typ="base", pure=True).scan(text) if _has_invisible(text) else ():
        if isinstance(token, ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            quoted = quoted_yaml(token.value) + "\n" * (token.style in ("|", ">"))
            parts += [
                _between_scalars(text[done:start]),
                quoted if _has_invisible(text[start:end]) else text[start:end],
            ]
            done = end
    return "".join((*parts, _between_scalars(text[done:])))


def _between_scalars(text: str) -> str:
    """Comments have no escapes, so their invisible characters are spelled out. Three of those end a line."""
    return visible(re.sub("[\x85\u2028\u2029]", "\n", text), keep="\t\n")


def _has_invisible(text: str) -> bool:
    return any(map(is_invisible, re.findall(_BEYOND_PLAIN, text)))


def _with_escapes(text: str, escape: Callable[[str], str]) -> str:
    return re.sub(_BEYOND_PLAIN, lambda match: escape(match[0]) if is_invisible(match[0]) else match[0], text)


def _yaml_escape(char: str) -> str:
    return f"\\u{ord(char):04X}" if char <= "\uffff" else f"\\U{ord(char):08X}"
