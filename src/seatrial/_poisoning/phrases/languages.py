"""The two commonest orders in other languages, and in disguised spellings."""

from seatrial._poisoning.phrases import concealment, override
from seatrial._poisoning.phrases.grammar import FAIL, WARN, Phrase
from seatrial._poisoning.signs import CONCEALMENT, OVERRIDE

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
FOREIGN = (
    *((cues, Phrase(OVERRIDE, FAIL, override.SAYS, (pattern,))) for cues, pattern in _FOREIGN_OVERRIDES),
    *((cues, Phrase(CONCEALMENT, WARN, concealment.SAYS, (pattern,))) for cues, pattern in _FOREIGN_CONCEALMENTS),
)
