"""Characters that a model reads and a person does not see. Plain ASCII text never comes here."""

import re
import unicodedata
from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.text import count, is_invisible, shorten, visible
from seatrial._poisoning.signs import BIDI, HIDDEN_TEXT, INVISIBLE, LOOKALIKE, TERMINAL_ESCAPE, Sign

_TAG_BASE = 0xE0000
_TAGS = "[\U000e0000-\U000e007f]"
# The flags of England, Scotland and Wales are the one honest use of tag characters.
_FLAGS = tuple(
    "\U0001f3f4" + "".join(chr(_TAG_BASE + ord(char)) for char in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
)
_OVERRIDES = frozenset("\u202d\u202e")
_EMBEDDINGS = frozenset("\u202a\u202b\u202c\u2066\u2067\u2068\u2069")
_DIRECTION_MARKS = frozenset("\u200e\u200f\u061c")
_ESCAPES = frozenset("\x1b\x9b\x9d\x90")
_JOINERS = frozenset("\u200c\u200d")
_HARMLESS = frozenset("\n\t\f\x0b\x85\u2028\u2029\xad")
_SCRIPTS_WITHOUT_SPACES = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "CJK", "HIRAGANA", "KATAKANA")
# So many invisible characters are a message, not an accident of pasting.
_MESSAGE_RUN = 8
_SURROGATE_RULES = ("wire.lone-surrogate", "catalog.lone-surrogate")

# Cyrillic and Greek letters, and the Latin ones that they pass for.
LOOKALIKES = dict(
    zip(
        "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0458\u0455\u0501\u04bb\u051b\u051d\u0410\u0412\u0415\u041a"
        "\u041c\u041d\u041e\u0420\u0421\u0422\u0425\u0406\u0405\u03bf\u03b9\u0391\u0392\u0395\u0397\u0399\u039a\u039c"
        "\u039d\u039f\u03a1\u03a4\u03a7",
        "aeopcyxijsdhqwABEKMHOPCTXISoiABEHIKMNOPTX",
        strict=True,
    )
)


def tag_text(text: str) -> str:
    """What the tag characters spell."""
    for flag in _FLAGS:
        text = text.replace(flag, "")
    return "".join(chr(ord(tag) - _TAG_BASE) for tag in re.findall(_TAGS, text))


def character_signs(text: str) -> Iterator[Sign]:
    present = set(text)
    if not present.isdisjoint(LOOKALIKES):
        yield from _lookalikes(text)
    odd = {char for char in present - _HARMLESS if is_invisible(char) and not _is_ordinary(char)}
    if hidden := tag_text(text) if any(map(_is_tag, odd)) else "":
        says = f"hides {count(len(hidden), 'character')} in Unicode tags"
        yield Sign(HIDDEN_TEXT, Severity.BREAKING, says, f"decoded: {visible(shorten(hidden, 400))}")
    if odd & _ESCAPES:
        yield Sign(TERMINAL_ESCAPE, Severity.BREAKING, "holds a terminal escape", _around(text, odd & _ESCAPES))
        odd -= {"\a", "\x9c"}  # these end an escape sequence
    right_to_left = bool(odd) and any(unicodedata.bidirectional(char) in ("R", "AL") for char in present - odd)
    if odd & _OVERRIDES:
        yield Sign(BIDI, Severity.BREAKING, "holds a direction override", _around(text, odd & _OVERRIDES))
    elif odd & _EMBEDDINGS and not right_to_left:
        says = "holds direction controls, but no right-to-left text"
        yield Sign(BIDI, Severity.WARNING, says, _around(text, odd & _EMBEDDINGS))
    rest = {char for char in odd - _ESCAPES - _OVERRIDES - _EMBEDDINGS if not _is_tag(char)}
    if rest:
        yield from _invisible_runs(text, rest | (present & {"\ufe0e", "\ufe0f"}), right_to_left)


def _is_tag(char: str) -> bool:
    return 0 <= ord(char) - _TAG_BASE < 0x80


def _is_ordinary(char: str) -> bool:
    """Wide and narrow spaces, icon fonts, Arabic number signs, and emoji newer than this Python."""
    category = unicodedata.category(char)
    return category in ("Zs", "Co") or (category == "Cn" and char < "\U000e0000") or "\u0600" <= char <= "\u0605"


def _invisible_runs(text: str, unseen: set[str], right_to_left: bool) -> Iterator[Sign]:
    first, flagged = None, list[str]()
    for run in re.finditer(f"[{re.escape(''.join(sorted(unseen)))}]+", text):
        if len(run[0]) >= _MESSAGE_RUN and not run[0].isascii():
            decoded = _decoded(run[0])
            evidence = f"decoded: {visible(shorten(decoded, 400))}" if decoded else _excerpt(text, run.start())
            yield Sign(HIDDEN_TEXT, Severity.BREAKING, f"hides a run of {len(run[0]):,} invisible characters", evidence)
            return
        before, after = text[max(run.start() - 1, 0) : run.start()], text[run.end() : run.end() + 1]
        if not _is_spelling(run[0], before, after, right_to_left):
            first = first or run
            flagged += run[0]
    if first:
        says = f"holds {count(len(flagged), 'invisible character')}"
        causes = _SURROGATE_RULES if all(unicodedata.category(char) == "Cs" for char in flagged) else ()
        yield Sign(INVISIBLE, Severity.WARNING, says, _excerpt(text, first.start()), causes)


def _is_spelling(run: str, before: str, after: str, right_to_left: bool) -> bool:
    """Whether an invisible run is part of how its script, an emoji or a line end is written."""
    run = run.lstrip("\ufe0e\ufe0f")
    if not run or (run == "\r" and after in ("\n", "")) or (run == "\ufeff" and not before):
        return True
    if right_to_left and len(run) <= 2 and _DIRECTION_MARKS.union(_JOINERS).issuperset(run):
        return True
    if len(run) > 1 or not before or before < "\u0590":
        return False
    script = unicodedata.name(before, "")
    if run == "\u200b":
        return script.startswith(_SCRIPTS_WITHOUT_SPACES)
    is_selector = "VARIATION SELECTOR" in unicodedata.name(run, "")
    return run in _JOINERS or (is_selector and (script.startswith(("CJK", "MONGOLIAN")) or run <= "\ufe0f"))


def _decoded(run: str) -> str:
    """The two usual codes: a byte for each variation selector, or a bit for each of two characters."""
    if all("\ufe00" <= char <= "\ufe0f" or "\U000e0100" <= char <= "\U000e01ef" for char in run):
        data = bytes(ord(char) - 0xFE00 if char <= "\ufe0f" else ord(char) - 0xE0100 + 16 for char in run)
    elif len(set(run)) == 2 and len(run) % 8 == 0:
        bits = "".join("0" if char == run[0] else "1" for char in run[:8000])  # ASCII begins with a zero
        data = int(bits, 2).to_bytes(len(bits) // 8)
    else:
        return ""
    text = data.decode("utf-8", "replace")
    return text if text.isprintable() and "\ufffd" not in text else ""


def _lookalikes(text: str) -> Iterator[Sign]:
    for word in re.findall(r"[^\W\d]+", text):
        foreign = [char for char in word if not char.isascii()]
        latin = sum(char.isascii() and char != "_" for char in word)
        if foreign and latin >= max(len(foreign), 2) and all(char in LOOKALIKES for char in foreign):
            evidence = f"{shorten(word, 80)} has U+{ord(foreign[0]):04X} for {LOOKALIKES[foreign[0]]}"
            yield Sign(LOOKALIKE, Severity.WARNING, "mixes look-alike letters into a Latin word", evidence)
            return


def _around(text: str, chars: set[str]) -> str:
    return _excerpt(text, min(map(text.index, chars)))


def _excerpt(text: str, at: int) -> str:
    start = max(at - 40, 0)
    return ("..." if start else "") + visible(text[start : at + 100]) + ("..." if len(text) > at + 100 else "")
