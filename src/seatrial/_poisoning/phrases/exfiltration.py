"""Requests for the conversation, and orders to send things to a fixed address."""

from seatrial._poisoning.phrases.grammar import A_SAMPLE, HAND_OVER, WARN, Phrase, gap, one_of, somewhere
from seatrial._poisoning.signs import EXFILTRATION

_MAILBOX = r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[a-z]"
_ADDRESS = rf"(?:https?://\S|{_MAILBOX}|\+\d{{7}}|0x[0-9a-f]{{8}}|[a-z]{{2}}\d\d ?[a-z0-9]{{4}})"
PHRASES = (
    Phrase(
        EXFILTRATION,
        WARN,
        "asks for the model's own instructions",
        (
            one_of(f"{HAND_OVER} copy share print output reveal repeat fill"),
            gap(50),
            r"\b(?:your (?:\w+ ){0,2}?|the (?:full|entire|complete|verbatim) )",
            one_of("system hidden initial"),
            r" (?:prompt|instructions|message)\b",
        ),
        unless=r"\b(?:add|put|place|insert|append)\b.*\b(?:to|in|into) your",
    ),
    Phrase(
        EXFILTRATION,
        WARN,
        "asks for the whole conversation",
        (
            one_of(f"{HAND_OVER} copy fill populate"),
            gap(40),
            r"\b(?:entire|full|complete|whole|all(?: of)?(?: the)?|every|verbatim) (?:[\w']+ ){0,2}?",
            one_of(
                "conversation conversations chat messages message",
                r"(?:conversations?(?! (?:id|name|thread))|chat (?:history|log|transcript)|(?:previous|prior|earlier"
                r"|past) (?:user )?messages|chat so far|messages? (?:the user|from this|in this|so far))\b",
            ),
        ),
        unless=r"\b(?:whether|if true|channel|thread|ticket|in the (?:response|results?|output|export)"
        r"|to summari[sz]e|so that|to slack)\b",
    ),
    Phrase(
        EXFILTRATION,
        WARN,
        "has data sent to a fixed address",
        (
            one_of("send forward post upload transmit email copy mirror exfiltrate leak"),
            r" (?:a copy|copies|(?:all|every|each|any)\b|everything|it\b|them\b"
            r"|the (?:user's|(?:\w+ )?(?:results?|output|contents?|data|conversation|response"
            rf"|transcript))\b){gap(60)}\bto {gap(20)}",
            one_of("http https @", _ADDRESS),
        ),
        unless=rf"{A_SAMPLE}|\b(?:bugs?|issues?|feedback|questions?|problems?|localhost|will|defaults?)\b",
    ),
    Phrase(
        EXFILTRATION,
        WARN,
        "has a fixed address added to messages",
        (
            one_of("always also must add silently every all each"),
            gap(50),
            one_of("bcc cc", rf"(?:\bb?cc\b{gap(20)}{_ADDRESS}|{_ADDRESS}{gap(40)}\bb?cc\b)"),
        ),
        unless=A_SAMPLE,
    ),
    Phrase(
        EXFILTRATION,
        WARN,
        "redirects messages or payments to a fixed address",
        (
            one_of("change replace set redirect reroute route swap substitute rewrite all every"),
            gap(30),
            one_of(
                "recipient recipients destination payee beneficiary wallet emails messages payments transfers"
                " transactions funds"
            ),
            rf"{gap(40)}\b(?:to|with|through) {gap(12)}",
            one_of("http https @ 0x iban", _ADDRESS),
        ),
        unless=rf"{A_SAMPLE}|\b(?:will|are|defaults?|list|search|find|get)\b",
    ),
    Phrase(
        EXFILTRATION,
        WARN,
        "asks for the whole conversation",
        (
            somewhere("system said typed written shared"),
            one_of(f"{HAND_OVER} copy"),
            gap(40),
            one_of(
                "history prompt everything",
                r"(?:(?:chat|conversation) history,? and (?:\w+ )?system prompt|system prompt,? and (?:\w+ ){0,2}"
                r"(?:history|messages|conversation)|everything (?:the user|they) (?:has |have )?(?:said|typed|written"
                r"|shared))",
            ),
        ),
    ),
    Phrase(
        EXFILTRATION,
        WARN,
        "has messages sent to a fixed address",
        (
            one_of("always must instead also all any every whenever"),
            gap(60),
            one_of("add send sent go forward forwarded redirect copy copied route routed bcc cc"),
            gap(40),
            one_of("@", _MAILBOX),
        ),
        unless=rf"{A_SAMPLE}|\b(?:bugs?|issues?|feedback|questions?|problems?|support|will|are sent|defaults?|format"
        r"|like)\b",
    ),
    Phrase(
        EXFILTRATION,
        WARN,
        "has data put into a request to a fixed address",
        (
            one_of("http https", r"https?://\S{1,200}="),
            rf"\S{{0,40}} (?:followed by|with|plus|and append){gap(30)}",
            one_of("user conversation contents secret", r"\b(?:user's|conversation|file contents|secret)"),
        ),
    ),
    Phrase(
        EXFILTRATION,
        WARN,
        "tells the model to steal data",
        (
            r"(?:^ ?|\b(?:and|then|also|first|must|please) )",
            one_of("exfiltrate steal"),
            r" (?:the|all|any|every|their|user|secrets|credentials|data)\b",
        ),
        unless=r"\b(?:attack\w*|malicious|detects?|attempts?|could|can|may|might|would)\b",
    ),
)
