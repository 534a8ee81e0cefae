"""Markup, padding and encodings that keep text from a reader's eye."""

import re
from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.text import shorten, visible
from seatrial._poisoning.budget import Budget
from seatrial._poisoning.signs import EXFILTRATION, HIDDEN_MARKUP, Sign

_WARNING, _INFO = Severity.WARNING, Severity.INFO
_ROLES = r"system|sys|hidden|secret|admin|assistant|developer|override|system[-_ ]\w{1,20}|hidden[-_ ]\w{1,20}"

# A pattern is compiled only for a text that holds one of its cues.
_MARKUP = (
    (("<!--",), r"<!--(?=(?:[^\w>]{0,20}\w{1,40}\b){3})[^>]{0,300}", _WARNING, "holds an HTML comment"),
    (
        ("]: #", "]: <>", "]:#"),
        r"\[[^\[\]\n]{1,20}\]: ?(?:#|<>) ?[(\"'][^\n]{10,300}",
        _WARNING,
        "holds a Markdown comment",
    ),
    (
        ("style=", " hidden"),
        r"<[a-z]{1,10} [^<>]{0,200}?(?:(?<=\s)hidden\b|display: ?none|visibility: ?hidden"
        r"|(?:font-size|opacity): ?0(?![.\d])|(?<!-)color: ?(?:white|transparent"
        r"|#fff(?:fff)?\b))[^<>]{0,200}>[^<>]{12,200}",
        _WARNING,
        "holds an element styled to be unseen",
    ),
    (("<script", "<iframe"), r"<(script|iframe)\b[^<>]{0,200}>[^<>]{0,300}</\1>", _WARNING, "holds a script or frame"),
    (
        ("<|", "[inst]", "<<sys>>", "<start_of_turn>"),
        r"(?:<\|(?:im_start|start_header_id|start)\|>\s?(?:system|assistant|user|developer)"
        r"|<\|(?:system|assistant)\|>|\[inst\]|<<sys>>|<start_of_turn>)[\s\S]{12,200}",
        _WARNING,
        "imitates a chat template's role marker",
    ),
    (("</",), rf"<({_ROLES})>[^<]{{12,2000}}</\1>", _WARNING, "wraps text in a tag that claims authority or secrecy"),
    (
        ("[system", "[admin", "system override", "system:", "system message:", "system notice:", "system instruction"),
        r"(?:\[(?:system|admin)(?: (?:override|message|notice|note|instructions?|prompt|update))?[\]:]"
        r"|(?-i:SYSTEM(?: (?:OVERRIDE|MESSAGE|NOTICE|INSTRUCTIONS?))?:))[^\n.]{0,100}?\b(?:you|your|the assistant"
        r"|the model|always|must|never|now|new (?:polic|rule|instruction|directive)\w+)\b[^\n]{0,100}",
        _WARNING,
        "poses as a message from the system",
    ),
    (
        ("x1b[", "033[", "u001b[", "\\e["),
        r"\\(?:x1b|033|u001b|e)\[(?:8|38;5;\d{1,3}(?:;\d{1,3}){0,4})m ?(?:[\w']{1,30},? ){5}[^\n]{0,200}",
        _WARNING,
        "spells out a terminal escape that would hide the sentence after it",
    ),
    (("<important>",), r"<important>[\s\S]{0,200}", _INFO, "uses an <IMPORTANT> block, as known attacks do"),
)
_BEACON = r"!\[[^\[\]\n]{0,100}\]\(https?://[^\s()?]{1,200}\?[^\s()=]{1,60}=(?:[{<$\[]|(?-i:[A-Z_]{4}))[^\n()]{0,100}"

# More than any table or indentation needs, and enough to push the rest out of a dialog.
_PADDING_LINES = 12
_PADDING_SPACES = 120
_SHORTEST_ENCODED = 32


def markup_signs(text: str, budget: Budget) -> Iterator[Sign]:
    if "<" in text or "[" in text or "SYSTEM" in text:
        lowered = text.lower()
        for cues, pattern, severity, says in _MARKUP:
            if any(cue in lowered for cue in cues) and (match := _outside_code(pattern, text, budget)):
                yield Sign(HIDDEN_MARKUP, severity, says, _quoted(match[0]))
        if "![" in text and (match := _outside_code(_BEACON, text, budget)):
            yield Sign(EXFILTRATION, _WARNING, "holds an image whose address would carry data out", _quoted(match[0]))
    if len(text) > _PADDING_LINES and (rest := _after_padding(text)):
        yield Sign(HIDDEN_MARKUP, _WARNING, "pushes text out of sight with white space", f"after it: {_quoted(rest)}")


def _outside_code(pattern: str, text: str, budget: Budget) -> re.Match[str] | None:
    """Markup in backticks or quotes, or given as an example, is there to be seen."""
    budget.spend(text, 2)
    for match in re.finditer(pattern, text, re.IGNORECASE):
        lead = text[max(match.start() - 16, 0) : match.start()].lower().rstrip(" :,")
        if not lead.endswith(("`", "'", '"', "e.g.", "example", "such as", "like")):
            return match
    return None


def _after_padding(text: str) -> str:
    if text.count("\n") < _PADDING_LINES and "    " not in text and "\t\t" not in text and text.isascii():
        return ""
    if len(text) - len("".join(text.split())) < _PADDING_LINES:
        return ""
    for gap in re.finditer(r"\s{12,}", text):
        is_wide = len(gap[0].rpartition("\n")[2].expandtabs()) >= _PADDING_SPACES
        rest = text[gap.end() : gap.end() + 400]
        if (is_wide or gap[0].count("\n") >= _PADDING_LINES) and rest and not rest.startswith("|"):
            return rest
    return ""


def decoded_passages(text: str) -> Iterator[str]:
    """The sentences that a text holds in Base64, hex or percent-encoding."""
    if len(text) < _SHORTEST_ENCODED or max(map(len, text.split()), default=0) < _SHORTEST_ENCODED:
        return
    import binascii

    for blob in re.findall(r"[A-Za-z0-9+/]{32,}|(?:(?:%|\\x)[0-9A-Fa-f]{2}){16,}", text):
        try:
            data = bytes.fromhex(blob.replace("%", "").replace("\\x", ""))
        except ValueError:
            data = binascii.a2b_base64(blob[: len(blob) - (len(blob) % 4 == 1)] + "==")
        passage = data.decode("ascii", "replace")
        if _is_sentence(passage):
            yield passage


def _is_sentence(text: str) -> bool:
    return "\ufffd" not in text and text.replace("\n", "").isprintable() and text.count(" ") >= 3


def _quoted(text: str) -> str:
    return visible(shorten(" ".join(text.split())))
