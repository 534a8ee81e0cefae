"""The version line of a file that users keep."""

from seatrial._text import shorten
from seatrial._yaml import Node


def check_version(root: Node, what: str, newest: int) -> None:
    """Call it before any other key is judged, since a later version may have others. Bellwether quotes its "1"."""
    node = root.mapping().get("version")
    if node is None:
        return
    text = node.text(lenient=True)
    major = text.partition(".")[0]
    if major not in map(str, range(1, newest + 1)):
        hint = "Upgrade seatrial." if major.isdecimal() and major.strip("0") else f"Write `version: {newest}`."
        raise node.error(f"this release does not read {what} of version {shorten(text, 20)}", hint=hint)
