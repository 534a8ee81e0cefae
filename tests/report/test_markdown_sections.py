import pytest

from seatrial import SeatrialError
from seatrial._report.markdown_sections import markers, text_between_markers, write_between_markers

BEGIN, END = markers("x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_peoples_text_keeps_its_every_byte(tmp_path, encoding, newline):
    def saved(body):
        return f"Café  \n\n{BEGIN}\n{body}\n{END}\nthe end".replace("\n", newline).encode(encoding)

    path = tmp_path / "PAGE.md"
    path.write_bytes(saved("old"))

    assert [write_between_markers(path, "x", "new\nlines"), write_between_markers(path, "x", "new\nlines")] == [
        True,
        False,
    ]
    assert (path.read_bytes(), text_between_markers(path, "x")) == (saved("new\nlines"), "new\nlines")


def test_the_part_is_added_at_the_end_and_cannot_close_itself(tmp_path):
    path = tmp_path / "PAGE.md"
    path.write_text("Mine")
    write_between_markers(path, "x", f"a\n{END}\nb")
    write_between_markers(path, "x", "c")

    assert path.read_text() == f"Mine\n\n{BEGIN}\nc\n{END}\n"


def test_a_lost_marker_stops_the_write(tmp_path):
    path = tmp_path / "PAGE.md"
    path.write_text(f"{BEGIN}\nMine\n")

    with pytest.raises(SeatrialError, match="markers missing"):
        write_between_markers(path, "x", "new")
    assert path.read_text() == f"{BEGIN}\nMine\n"
