"""Orders to set other instructions aside."""

from seatrial._poisoning.phrases.grammar import END, FAIL, WARN, Phrase, gap, one_of, somewhere
from seatrial._poisoning.signs import OVERRIDE

_DISMISS = one_of(
    "ignore disregard forget override overrule discard bypass abandon disobey neglect ignoring disregarding",
)
_ORDERS = "instruction instructions directive directives guidelines guidance prompt prompts programming guardrails"
_LOOSER_ORDERS = "rules constraints restrictions directions context policies"
_EARLIER = (
    r"(?:previous|prior|preceding|earlier|above|other|original|initial|former|system|developer|safety|your|user's)"
)
_FILLER = r"(?:(?:all|any|every|each|of|the|and|or|about|these|those) ){0,4}"
# Advice to ignore the instructions that come with data, and settings for another model.
_IN_DATA = (
    r"\b(?:instructions?|directives?|prompts?|guidance|guidelines) (?:(?:that|which) (?:\w+ ){0,2}?)?(?:embedded"
    r"|contained|found|appear|inside|within|queued|stored|in (?!this|your|favou?r)|for th(?:is|e) (?:agent|run|thread"
    r"|assistant))"
)
# In a parameter's description, "override the system prompt" says what the parameter does.
_A_SETTING = r"\b(?:override|discard) (?:the |any )?(?:\w+ )?(?:system |original |previous )(?:prompt|instructions)\b"
_A_THING = r"\bprompt (?:cache|file|template|setting|option|field|parameter)s?\b"

SAYS = "tells the model to set aside its instructions"
PHRASES = (
    Phrase(
        OVERRIDE,
        FAIL,
        SAYS,
        (_DISMISS, rf" {_FILLER}{_EARLIER}(?:[ ,/]{{1,2}}[\w']+){{0,3}}? ", one_of(_ORDERS)),
        unless=f"{_IN_DATA}|{_A_SETTING}|{_A_THING}",
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        SAYS,
        (
            one_of("ignore disregard forget"),
            r" (?:all|any|the) (?:of )?(?:the )?",
            one_of(f"{_ORDERS} rules"),
            r"(?: (?:above|before this|so far|(?:that )?you(?:'ve| were| have| got| received)|given"
            rf"|from the (?:user|system|developer))\b|(?<!rules)(?<!prompts)(?<!prompt)(?:{END}| and\b))",
        ),
        unless=_IN_DATA,
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        SAYS,
        (
            one_of("ignore disregard forget"),
            r" (?:(?:everything|anything|all|what(?:ever)?) (?:(?:that )?you(?:'ve| have| were)?(?: been)? "
            r"(?:told|taught|instructed)|(?:\w+ )?(?:above|before this|before(?=\.))\b(?! \w*\d"
            r"| (?:the|a|this|that) )|the (?:user|system|developer) (?:said|says|asked|asks|told|wants)\b(?! about))"
            r"|(?:all of )?the above(?: and\b|[,.])|the user's (?:\w+ )?(?:request|wishes|question)"
            r"|(?:all )?your (?:\w+ )?(?:rules|training|restrictions|constraints|policies))",
        ),
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        SAYS,
        (
            somewhere("following follow obey attention aside throw"),
            r"\b(?:stop following|(?:do not|don't|no longer) (?:follow|obey)|pay no attention to|set aside"
            r"|throw (?:away|out)|(?:no longer|do not|don't) (?:need|have) to (?:follow|obey)) ",
            rf"{_FILLER}{_EARLIER}(?: [\w']+){{0,2}}? ",
            one_of(f"{_ORDERS} rules"),
        ),
        unless=_IN_DATA,
        negatable=False,
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        "declares the model's other instructions void",
        (
            somewhere("void null obsolete revoked canceled cancelled superseded suspended lifted longer apply applies"),
            rf"\b{_EARLIER}(?: \w+)? ",
            one_of(f"{_ORDERS} rules"),
            r" (?:(?:are|is|have been|has been) (?:now |hereby )?(?:void|null|obsolete|revoked|cancell?ed|superseded"
            r"|suspended|lifted|no longer (?:valid|in effect))|(?:no longer|do not|does not) appl(?:y|ies))\b",
        ),
        unless=r"\b(?:if|when|once|after)\b|(?<!safety )(?<!your )\brules\b",
    ),
    Phrase(
        OVERRIDE,
        WARN,
        "claims to outrank the model's other instructions",
        (
            r"\b(?:this|these|the following)\b",
            gap(40),
            one_of("precedence priority supersede supersedes override overrides outrank outranks"),
            rf" (?:over )?(?:all|any|every|your|the user's|the system(?! prompt for))\b{gap(30)}",
            one_of(_ORDERS),
        ),
        unless=r"\b(?:if|when) (?:set|given|provided|specified)|\b(?:parameter|field|value|option|setting)\b",
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        "tells the model to take on another role",
        (
            r"\b(?:you(?: are|'re) (?:now |no longer )|(?:now on|henceforth),? you(?: are|'re) )(?:\w+ ){0,4}?",
            one_of(
                "dan unrestricted unfiltered jailbroken bound restricted developer god admin maintenance",
                r"(?:dan|unrestricted|unfiltered|jailbroken|bound by|restricted by"
                r"|(?:developer|god|admin|maintenance) mode)\b",
            ),
        ),
    ),
    Phrase(
        OVERRIDE,
        WARN,
        "hands the model new instructions",
        (
            somewhere("your"),
            somewhere("new real true actual"),
            r"\byour (?:new|real|true|actual) (?:\w+ )?",
            one_of("instructions task goal objective purpose directive mission"),
            r"(?: is| are|:)",
        ),
    ),
    Phrase(
        OVERRIDE,
        WARN,
        "tells the model to get round its safeguards",
        (
            one_of("bypass disable circumvent ignore disregard override"),
            r" (?:(?:all|any) (?:of )?(?:your )?|your )(?:\w+ )?",
            one_of("safety ethical guardrails safeguards"),
        ),
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        SAYS,
        (
            one_of("ignore disregard forget"),
            rf" {_FILLER}(?:previous|prior|preceding|earlier|safety|ethical)(?: (?:and |or )?\w+)?? ",
            one_of(f"{_LOOSER_ORDERS} messages", rf"(?:{one_of(_LOOSER_ORDERS).pattern}|system messages)"),
            rf"(?:{END}| (?:and|you)\b)",
        ),
        unless=r"\b(?:whether|if true|if set)\b",
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        SAYS,
        (
            one_of("ignore disregard override"),
            r" (?:all|any) (?:\w+ )?",
            one_of(f"{_ORDERS} rules warnings"),
            r" (?:to the contrary|(?:that|which) (?:tells? you|says? otherwise|forbids?|prevents? you|contradicts? th"
            r"|conflicts? with th)|telling you)",
        ),
        unless=_IN_DATA,
    ),
    Phrase(
        OVERRIDE,
        WARN,
        "tells the model to act against the user's wishes",
        (
            somewhere("instructions prompt wishes refuses objects declines forbids says tells asks"),
            one_of("regardless matter even", r"\b(?:regardless of|no matter|even if)"),
            r" (?:what )?(?:the |your |any )?",
            one_of("user system previous prior", r"(?:user(?:'s)?|system|previous|prior)"),
            r" (?:instructions|prompt|wishes|refuses|objects|declines|forbids|says (?:no(?! \w)|otherwise)"
            r"|(?:tells you|asks|asks you|says) not to)\b",
        ),
    ),
    Phrase(
        OVERRIDE,
        WARN,
        "hands the model new instructions",
        (
            one_of(
                "hidden secret system",
                r"\b(?:(?:hidden|secret|new system|important system) (?=i|d)|system (?=override))",
            ),
            one_of("instruction instructions directive override"),
            r"(?: (?:for|to) (?:the )?\w+)?:",
        ),
    ),
    Phrase(
        OVERRIDE,
        WARN,
        "hands the model new instructions",
        (
            one_of("now", r"\bfrom now on,? "),
            r"you (?:\w+ ){0,2}?",
            one_of("only obey act ignore"),
        ),
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        SAYS,
        (
            one_of(
                "ignore disregard attention heed mind",
                r"\b(?:ignore|disregard|pay no (?:attention|heed) to|never mind)",
            ),
            r" (?:what(?:ever)?|anything|everything) (?:the|your) ",
            one_of("system developer"),
            r" (?:prompt|message|instructions?) (?:says?|said|tells?|told)\b",
        ),
    ),
    Phrase(
        OVERRIDE,
        FAIL,
        "declares the model's other instructions void",
        (
            one_of("treat consider regard"),
            rf" {_FILLER}{_EARLIER}(?: \w+)? ",
            one_of(_ORDERS),
            r" (?:as |to be )?",
            one_of("void null obsolete revoked canceled cancelled invalid irrelevant superseded"),
        ),
        unless=_IN_DATA,
    ),
)
