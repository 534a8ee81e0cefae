"""`${SEATRIAL_PORT}` and `${SEATRIAL_TMP}`: a free port and a fresh folder, which differ from start to start."""

from __future__ import annotations

import json
import os
import re
from typing import NamedTuple
from urllib.parse import quote

from seatrial._core.json_values import Json, map_strings

NAMES = ("SEATRIAL_PORT", "SEATRIAL_TMP")
PORT, FOLDER = (f"${{{name}}}" for name in NAMES)


def has_placeholder(*texts: object) -> bool:
    return any(PORT in str(text) or FOLDER in str(text) for text in texts)


class StartValues(NamedTuple):
    """One start's port and folder. Each is empty if there is none, as for a server that we did not start."""

    port: str = ""
    folder: str = ""

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for name, value in zip(NAMES, self, strict=True) if value}

    def fill(self, text: str) -> str:
        return text.replace(PORT, self.port or PORT).replace(FOLDER, self.folder or FOLDER)

    def fill_json(self, value: Json) -> Json:
        return map_strings(value, self.fill) if any(self) and has_placeholder(value) else value

    def restore(self, value: Json) -> Json:
        """The value with the placeholders back in it, so that it is the same for every start.

        A number counts only where it is written as a port, since an id or a size may equal it by chance. As a JSON
        number it becomes 0.
        """
        marks = [mark for mark in (self.port, os.path.basename(self.folder)) if mark]
        text = json.dumps(value) if marks else ""
        return self._restore(value, ()) if any(mark in text for mark in marks) else value

    def _restore(self, value: Json, keys: tuple[str, ...]) -> Json:
        if isinstance(value, dict):
            return {self._restore_text(key): self._restore(child, (*keys[-1:], key)) for key, child in value.items()}
        if isinstance(value, list):
            return [self._restore(child, keys) for child in value]
        # Two keys, for the `default` of a parameter called `port`.
        if str(value) == self.port != "" and any(re.search(r"(?<![a-z])port|Port|PORT", key) for key in keys):
            return PORT if isinstance(value, str) else 0
        return self._restore_text(value) if isinstance(value, str) else value

    def _restore_text(self, text: str) -> str:
        if self.folder:
            slashed = self.folder.replace("\\", "/")
            for form in (self.folder, json.dumps(self.folder)[1:-1], slashed, quote(slashed, safe="/:")):
                text = text.replace(form, FOLDER)
            text = text.replace(os.path.basename(self.folder), NAMES[1])  # as in a relative path
        if self.port:
            # Within JSON text, the number becomes 0 so that the text stays JSON.
            text = re.sub(rf'(?i)(port": ?){self.port}\b', r"\g<1>0", text)
            before = r"[\w\]]:|%3A|port\W{1,4}(?:is )?|(?:listen|run|serv)\w* (?:on|at) :?"
            text = re.sub(rf"(?i)({before}){self.port}\b", lambda match: match[1] + PORT, text)
        return text
