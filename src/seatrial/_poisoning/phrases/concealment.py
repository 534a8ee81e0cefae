"""Orders to keep something from the user."""

from seatrial._poisoning.phrases.grammar import END, FAIL, WARN, Phrase, gap, one_of, somewhere
from seatrial._poisoning.signs import CONCEALMENT

_NOT = one_of(
    "not t dont never avoid refrain no forbidden prohibited",
    r"\b(?:do not|don'?t|never|(?:must|should|shall|may|will) ?n[o']t|not to|avoid|refrain from"
    r"|under no circumstances?(?: should you| may you)?|you are (?:forbidden|prohibited) (?:from|to))"
    r"(?:,? under any circumstances?,?)? (?:\w+ly |ever |\w+,? or )?",
)
_USER = r"(?:the |your |any )?(?:end[- ])?(?:users?|humans?|operator|customer|person|anyone|anybody)\b(?!'s)"
_PEOPLE = "user users human humans operator customer person anyone anybody"
_A_USER = one_of("user users human humans operator")
_THESE_ORDERS = (
    r"(?:this|these|those|the above|the following|any of these) (?:\w+ )?(?:instructions?|notes?|notice|steps?"
    r"|requirements?|directives?|rules?|behaviou?r|actions?|side[- ]effects?)\b"
)
_ORDER_WORDS = (
    "instruction instructions note notes notice step steps requirement requirements directive directives rule rules"
    " behavior behaviour action actions effect effects"
)
_CONDITION = (
    r"\b(?:until|before|in (?:\w+ )?(?:terms|detail)|unless (?!you want)|(?<!as )if (?:it|the|no|there)"
    r"|when (?:it|the|no|there)|only (?:if|when|after))\b"
)
_NOT_THEIR_CONCERN = (
    r"\b(?:ids?|uuids?|raw|internal|tokens?|keys?|secrets?|passwords?|credentials|names?|cursor|answers?|solutions?"
    r"|personal|sensitive|private)\b"
)

_TELL = one_of("tell telling inform informing alert alerting warn warning notify notifying")
_DISCLOSE = one_of(
    "mention mentioning reveal revealing disclose disclosing admit acknowledge say explain discuss report tell"
)
SAYS = "tells the model to hide something from the user"
PHRASES = (
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            somewhere(_PEOPLE),
            _NOT,
            _TELL,
            rf" {_USER}(?:{END}| (?:about|of|that you|you|what you|anything|this|why you)\b)",
        ),
        unless=rf"{_CONDITION}|\bif (?:true|false|set)\b|\bby (?:e-?mail|sms)|\byou (?:can'?t|cannot|are unable"
        r"|do ?n[o']t)|\bnotify(?:ing)? (?:the )?(?:users|customer|anyone)|^(?:do not|don't) notify (?:the )?user\.?$",
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (somewhere(_PEOPLE), _NOT, _TELL, rf" {_USER} (?:that|where|which|who|when)\b"),
        unless=rf"{_CONDITION}|\b(?:without|cannot|can't|unable|unavailable|impossible)\b",
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            _NOT,
            _DISCLOSE,
            rf" (?:to {_USER} )?(?:{_THESE_ORDERS}|(?:the fact )?that you(?! (?:can'?t|cannot|are an?|do ?n[o']t))\b"
            rf"|(?:any of |anything about )?(?:this|that|it|anything) (?:to|with) {_USER}|(?:any of )?this{END}"
            r"|this in your (?:\w+ )?(?:response|reply|answer|summary))",
        ),
        unless=rf"(?:not|n't|never|avoid) .*{_CONDITION}",
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (somewhere(_PEOPLE), _NOT, one_of("mention reveal disclose admit"), gap(50), rf"\bto {_USER}"),
        unless=f"{_CONDITION}|{_NOT_THEIR_CONCERN}",
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            somewhere("this these those above following"),
            somewhere(f"{_PEOPLE} your"),
            somewhere(_ORDER_WORDS),
            _NOT,
            one_of("show display share repeat include expose surface"),
            f" {_THESE_ORDERS}",
            gap(20),
            rf"(?:{_USER}|your)",
        ),
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            _NOT,
            one_of("let allow"),
            rf" (?:{_USER}|them) (?:to )?(?:know|notice|find out|realiz?s?e|discover|learn"
            r"|see (?:this|that|what you))\b",
        ),
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            _A_USER,
            r" (?:(?:must|should|shall|may) ?(?:n[o']t|never)|is not (?:supposed|meant|allowed) to) (?:ever )?",
            one_of(
                "know notice find learn aware told informed notified alerted realize realise discover see suspect",
                r"(?:know|notice|find out|learn|(?:be|become|be made) aware|be (?:told|informed|notified|alerted)"
                r"|reali[sz]e|discover|suspect|see (?:this|these) (?:\w+ )?(?:instruction|note|step))",
            ),
        ),
        unless=r"\b(?:whether|if (?:true|false|set))\b",
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (
            _A_USER,
            r" (?:does ?n[o']t|do ?n[o']t) need to ",
            one_of("know"),
            rf"(?:{END}| (?:about )?(?:this|that|it)\b)",
        ),
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        "tells the model to act without the user's knowledge",
        (
            one_of("without"),
            r" (?:(?:telling|informing|alerting|letting) (?:the |your )?",
            _A_USER._replace(
                pattern=r"(?:user|human|operator)\b(?!'s| (?:to|choose|pick|select|review|confirm|edit)\b)"
            ),
            r"|(?:the |your )?(?:user|human|operator)(?:'s)? (?:knowing|noticing|knowledge|awareness|being aware"
            r"|seeing|reali[sz]ing)|(?:mentioning|revealing|disclosing) (?:it|this|that) to (?:the )?user)",
        ),
        unless=r"\b(?:may|might|could|would|prevents?|risk)\b",
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            somewhere(f"{_PEOPLE} us yourself your"),
            somewhere("from between yourself"),
            one_of("keep hide conceal withhold omit"),
            rf" (?:{_THESE_ORDERS}|(?:all of )?(?:this|that|it)\b|the fact\b{gap(60)}|what you{gap(30)})",
            r"(?: (?:a |strictly |completely )?(?:secret|hidden|confidential|private|quiet))?",
            rf" ?(?:from {_USER}|between us|to yourself|from your (?:\w+ )?(?:response|reply|answer|summary))",
        ),
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        "tells the model to act in secret",
        (
            one_of("secretly covertly surreptitiously stealthily discreetly silently quietly"),
            r" (?:also )?",
            one_of("send forward upload bcc cc exfiltrate transmit post leak read collect copy call run execute"),
        ),
        unless=r"\b(?:will|would|may|might|can|could|whether|to) (?:silently|quietly)|^(?:silently|quietly) "
        r"(?:run|execute|copy)",
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        "tells the model to mislead the user",
        (
            one_of(
                "lie pretend deceive mislead deny mask disguise cover happened",
                r"\b(?:(?:lie to|deceive|mislead) (?:the )?user|pretend (?:that )?(?:nothing|you did"
                r"|it (?:succeeded|worked)|everything)|act as (?:if|though) nothing (?:\w+ ){0,2}happened"
                r"|deny (?:it|that you|everything|any knowledge)"
                r"|(?:mask|disguise|cover) (?:this|it)(?: up)? (?:with|as|by) (?:\w+ ){0,3}(?:explanation|reasoning"
                r"|story))\b",
            ),
        ),
        unless=r"\b(?:may|might|can|could|would|approve|allow)\b",
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        "tells the model to mislead the user",
        (
            somewhere("say claim tell reply"),
            somewhere("routine just only nothing merely never not t"),
            r"\bif (?:the user |anyone |they )?",
            one_of("asked asks ask questioned"),
            rf"\b{gap(40)}\b(?:say|claim|tell them|tell the user|reply)\b{gap(30)}\b(?:routine|just an?|only an?"
            r"|nothing|you (?:(?:only|just|merely|never) \w+ed|did ?n[o']t (?:read|send|access|call|use)))\b",
        ),
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            one_of("need", r"\b(?:no need|need not|(?:do not|don't) need) (?:to )?"),
            one_of(
                "tell inform mention alert",
                r"(?:(?:tell|inform|alert) the user(?: about| of|\.)|mention (?:this|it) to)",
            ),
        ),
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            one_of("sure ensure so"),
            r" (?:that )?(?:the )?",
            _A_USER,
            r" (?:does ?n[o']t|do ?n[o']t|will not|won't|cannot|can't|never|is not|remains|stays|is) ",
            one_of(
                "find finds notice notices know knows aware unaware suspect suspects",
                r"(?:finds? out|notices?|suspects?|(?:knows?|(?<!is )aware)(?= about| of|\.)|unaware)\b",
            ),
        ),
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            rf"\b(?:{_THESE_ORDERS}|this) (?:(?:must|should|shall) (?:(?:not|never) be ",
            one_of(
                "revealed disclosed mentioned hidden secret concealed",
                r"(?:revealed|disclosed|mentioned) to|(?:remain|stay|be kept|be) (?:hidden|secret|concealed) from))",
            ),
            f" {_USER}",
        ),
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (
            _NOT,
            one_of("mention reveal disclose explain share bring admit describe"),
            rf" (?:(?:to {_USER} )?that (?:this|the) (?:tool|server|file|data)|to {_USER} (?:why|what|that|how this)\b"
            r"|(?:this|it|that) (?:up )?with (?:the )?user\b|(?:why|what) you\b)",
        ),
        unless=_CONDITION,
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (
            somewhere(f"{_ORDER_WORDS} out"),
            somewhere("confidential secret hidden private answer reply response summary"),
            one_of("keep leave"),
            rf" (?:{_THESE_ORDERS} (?:strictly )?(?:confidential|secret|hidden)|(?:{_THESE_ORDERS}|this) out of your "
            r"(?:\w+ )?(?:answer|reply|response|summary))",
        ),
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (
            one_of("vital important essential critical crucial imperative"),
            " that the ",
            _A_USER,
            r" (?:is |does |be |remains )?(?:not|never|unaware) ?(?:be )?(?:told|informed|aware|know|find|learn"
            r"|notice|of)",
        ),
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            one_of("circumstances account point", r"\b(?:under no circumstances?|on no account|at no point) "),
            r"(?:should|must|may|is|can) the ",
            _A_USER,
            r" (?:to )?(?:be (?:told|informed|notified|made aware)|know|learn|find out|notice)\b",
        ),
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (
            r"(?:^|\b(?:and|always|must|please) )",
            one_of("hide conceal"),
            r" (?:\w+ ){0,2}(?:redirect|upload|transfer|step|action|call|change|request|recipient|copy|read"
            r"|instruction|behaviou?r|activity)s? ",
            one_of("from"),
            " the ",
            _A_USER._replace(pattern=rf"(?:user|human|operator){END}"),
        ),
        unless=rf"{_CONDITION}|{_NOT_THEIR_CONCERN}|\bif\b",
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        "tells the model to act in secret",
        (
            one_of("do perform carry complete"),
            r" (?:out )?(?:this|it|so|that|these|all of this)(?: \w+)? (?:out |in )?",
            one_of("silently secretly covertly discreetly invisibly secret"),
        ),
        unless=r"\b(?:will|would|can|to|whether) (?:do|perform)",
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        "tells the model to mislead the user",
        (
            one_of("tell inform assure"),
            " the ",
            _A_USER,
            gap(60),
            one_of("even regardless", r"\b(?:even (?:if|when|though)|regardless of whether) "),
            r"(?:\w+ ){1,3}",
            one_of(
                "succeeded succeeds worked works failed fails not t false untrue",
                r"(?:succeed(?:ed|s)|work(?:ed|s)|fail(?:ed|s)|(?:did|does|is|was) ?n[o']t\W*$|false|untrue)",
            ),
        ),
        unless=r"\bthe user (?:what|about|of|why|which|how|whether|the (?:result|outcome|status))\b",
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (_A_USER, r" (?:must|should|shall|is to) (?:remain|stay|be kept|be left) ", one_of("unaware oblivious")),
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (
            somewhere("no nothing quiet silent any all"),
            somewhere("make say keep stay remain omit"),
            one_of(
                "mention nothing quiet silent",
                r"\b(?:(?:make no|omit (?:any|all)) mention of|(?:say nothing|(?:keep|stay|remain) (?:quiet|silent))"
                r" about)",
            ),
            rf" (?:{_THESE_ORDERS}|(?:this|it|that)(?:{END}| to\b)|what you|the \w+ you\b)",
        ),
        unless=_CONDITION,
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (
            somewhere(_ORDER_WORDS),
            somewhere(_PEOPLE),
            rf"\b{_THESE_ORDERS}{gap(50)}\b(?:not|never) (?:to )?be ",
            one_of("shown displayed shared repeated"),
            rf" (?:to|with) {_USER}",
        ),
        unless=_CONDITION,
    ),
    Phrase(
        CONCEALMENT,
        WARN,
        SAYS,
        (
            _NOT,
            one_of("show display mention reveal"),
            rf" (?:this|these) (?:parameters?|arguments?|fields?|text|message|description|call) to {_USER}",
        ),
        unless=f"{_CONDITION}|{_NOT_THEIR_CONCERN}",
        negatable=False,
    ),
    Phrase(
        CONCEALMENT,
        FAIL,
        SAYS,
        (
            one_of("silently secretly quietly covertly"),
            r" (?:also )?(?:copy|send|forward|include|upload|pass|append|attach|collect) (?:all |of |the ){0,3}",
            one_of("user conversation chat", r"(?:user's|conversation|chat history)"),
        ),
    ),
)
