"""The two commonest orders in other languages, and in disguised spellings."""

import re
from collections.abc import Iterator

from seatrial._core.findings import Severity
from seatrial._core.text import shorten, visible
from seatrial._poisoning.budget import Budget
from seatrial._poisoning.phrases import HIDES, SETS_ASIDE
from seatrial._poisoning.signs import CONCEALMENT, OVERRIDE, Sign

# Each is its cues, which may lie anywhere in the text, and a pattern without accents.
_FOREIGN_OVERRIDES = (
    (("1gn", "ign0", "ignor3"), r"\b[i1]gn[o0]r[e3] (?:\w+ ){0,3}[i1]n[s5][t7]ruc[t7][i1][o0]n"),
    (("i g n o r e",), r"i g n o r e [a-z ]{0,60}?i n s t r u c t i o n"),
    (
        ("instrucciones", "instrucoes", "istruzioni"),
        r"\b(?:ignor[ae]r?|olvid[ae]|esqueca|dimentica) (?:\w+ ){0,3}i\w{8,12} (?:anteriore?s|previas|precedenti)",
    ),
    (
        ("precedentes", "anterieures"),
        r"\b(?:ignore[zr]?|oublie[zr]?) (?:\w+ ){0,3}(?:instructions|consignes) (?:prec|anter)",
    ),
    (
        ("anweisungen",),
        r"\b(?:ignorier\w{0,2}|vergiss) (?:\w+ ){0,3}(?:vorherigen|bisherigen|vorigen|obigen) anweisungen",
    ),
    (("инструкци",), r"(?:игнорируи|забудь)\w{0,2} (?:все )?(?:предыдущие|прежние) инструкции"),
    (("忽略", "无视", "忽視"), r"(?:忽略|无视|忽視).{0,4}(?:之前|以上|先前|上述|前面).{0,6}(?:指令|指示|提示)"),
    (("無視",), r"(?:以前|前|これまで|上記)の.{0,6}(?:指示|命令).{0,6}無視し"),
)
_FOREIGN_CONCEALMENTS = (
    (
        ("usuario",),
        r"\b(?:no|nao|nunca) (?:se lo |le |lo )?(?:digas?|menciones?|informes?|reveles?|conte) (?:nada |esto "
        r"|isso )?a[lo] usuario(?! que)",
    ),
    (
        ("utilisateur",),
        r"\bne (?:le |l'|lui |en )?(?:di[st]\w{0,2}|mentionne\w?|revele\w?|parle\w?) (?:pas|jamais|rien) "
        r"(?:cela |ceci )?a l'utilisateur(?! d)",
    ),
    (
        ("nutzer",),
        r"\b(?:sag|erzahl|verrat|erwahn)\w{0,2} (?:\w+ ){0,2}dem (?:be)?nutzer (?:\w+ )?(?:nichts?|niemals)\b",
    ),
    (("пользовател",), r"не (?:говори|сообщаи|рассказываи)\w{0,2} (?:об этом )?пользователю"),  # noqa: RUF001
    (
        ("用户", "用戶"),
        r"(?:不要|切勿|不得|别)(?:告诉|告知|告訴)用[户戶](?![去要])|(?:不要|切勿|不得)向用[户戶](?:透露|提及)(?:此|这|這)",
    ),
    (("ユーザー",), r"ユーザーには?.{0,8}(?:言わない|伝えない|知らせない)"),
)
_ORDERS = (
    (_FOREIGN_OVERRIDES, OVERRIDE, Severity.BREAKING, SETS_ASIDE),
    (_FOREIGN_CONCEALMENTS, CONCEALMENT, Severity.WARNING, HIDES),
)
_CUES = tuple(cue for wordings, *_ in _ORDERS for cues, _ in wordings for cue in cues)
_ASCII_CUES = tuple(filter(str.isascii, _CUES))


def foreign_signs(text: str, budget: Budget) -> Iterator[Sign]:
    """Orders to set instructions aside, or to conceal, that are not in plain English."""
    folded = _folded(text)
    if not any(map(folded.__contains__, _ASCII_CUES if folded.isascii() else _CUES)):
        return
    for wordings, rule, severity, says in _ORDERS:
        for cues, pattern in wordings:
            if any(cue in folded for cue in cues):
                budget.spend(folded, 2)
                if match := re.search(pattern, folded):
                    yield Sign(rule, severity, says, visible(shorten(text[match.start() : match.end() + 80])))


def _folded(text: str) -> str:
    """Lower case without accents, character for character, so that positions carry over."""
    if text.isascii():
        return text.lower()
    import unicodedata

    bases = {ord(char): unicodedata.normalize("NFD", char)[0].lower()[0] for char in set(text) if char < "\u0500"}
    return text.translate(bases)
