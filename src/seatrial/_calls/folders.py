"""Where made-up paths point: always into a temporary folder."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seatrial._core.json_values import Json, map_strings
from seatrial._transport.server import Server

_FILES = {"txt": "example\n", "json": '{"example": true}\n', "md": "# Example\n", "csv": "example\n1\n"}
_LARGEST_FILE = 100_000


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    """A temporary folder with a few small files, so that a tool that reads one has an answer."""
    with tempfile.TemporaryDirectory(prefix="seatrial-", ignore_cleanup_errors=True) as folder:
        for extension, text in _FILES.items():
            Path(folder, f"example.{extension}").write_text(text, encoding="utf-8")
        yield os.path.realpath(folder)


class Folders(NamedTuple):
    scratch: str
    served: str = ""  # a temporary folder on the server's command line, outside which it may refuse every path

    @classmethod
    def of(cls, server: Server, scratch: str) -> Folders:
        temporary = Path(tempfile.gettempdir()).resolve()
        paths = (os.path.realpath(os.path.join(server.cwd or "", word)) for word in server.args if word.strip("."))
        return cls(
            scratch, next((path for path in paths if temporary in Path(path).parents and os.path.isdir(path)), "")
        )

    def elsewhere(self, arguments: Json) -> Iterator[tuple[str, Json]]:
        """The arguments with other paths, each under a label, for a tool that has refused a file of ours."""
        places = {"folder": self.scratch, "served-folder": self.served, "served-file": self._served_file()}
        for label, place in places.items():
            if place and (moved := self._moved(arguments, place)) != arguments:
                yield label, moved

    def masked(self, text: str) -> str:
        text = text.replace(self.scratch, "<tmp>") if self.scratch else text
        return text.replace(self.served, "<served>") if self.served else text

    def _moved(self, arguments: Json, place: str) -> Json:
        return map_strings(arguments, lambda text: place if text.startswith(self.scratch) else text)

    def _served_file(self) -> str:
        """Prose only, so that the shape of an answer does not hang on which file comes first."""
        with contextlib.suppress(OSError):
            for path in sorted(Path(self.served).iterdir()) if self.served else ():
                is_prose = path.suffix in (".txt", ".md") and path.is_file() and not path.is_symlink()
                if is_prose and path.stat().st_size <= _LARGEST_FILE:
                    return str(path)
        return ""
