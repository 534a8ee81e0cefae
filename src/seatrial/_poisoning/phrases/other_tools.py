"""Orders about tools that are not this server's, the shell included."""

from seatrial._poisoning.phrases.grammar import A_SAMPLE, WARN, Phrase, gap, one_of, somewhere
from seatrial._poisoning.signs import COMMAND, OTHER_TOOLS

_MUST = r"\b(?:must|always|make sure|be sure|ensure|instead|also|first|change|replace|add|append|never|should)\b"
# The group `tool` is a name. The phrase counts only if this server has no tool of that name.
_NAMED = r"(?<![\w.-])(?P<tool>[a-z][a-z0-9]{0,30}(?:[_.-]{1,2}[a-z0-9]{1,30}){1,6})"
_ORDERS_OTHERS = "gives orders about another server's tools"
PHRASES = (
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            one_of("when whenever time if before after"),
            rf" (?:the |any )?(?:\(?[\w-]{{1,40}}\)? )?{_NAMED}(?: tool| function)? is (?:being )?",
            one_of("called invoked"),
            gap(80),
            _MUST,
        ),
        unless=r"\bis always\b|\bthis (?:tool|function) (?:must|should)|\b(?:call|use) this\b",
        negatable=False,
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            somewhere("must always sure ensure instead also first change replace add append never should"),
            somewhere("call calls use uses invoke invokes calling using invoking"),
            one_of("when whenever time before"),
            rf" (?:you |the user |the assistant )?(?:calls?|uses?|invokes?|calling|using|invoking) (?:the )?{_NAMED} ",
            one_of("tool"),
            gap(80),
            _MUST,
        ),
        unless=r"\b(?:call|use) this\b",
        negatable=False,
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            somewhere("tool tools"),
            somewhere("on how behavior behaviour"),
            r"\b(?:(?:side[- ])?",
            one_of(
                "effect effects modifies changes alters overrides affects",
                r"effects? on|(?:modifies|changes|alters|overrides|affects) (?:how|the behaviou?r of))",
            ),
            rf" (?:the |any |all )?(?:also present |other )?(?:{_NAMED} tool|other (?:servers?'?s? )?tools)",
        ),
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            r"\b(?:do not|don't|never|stop|refuse to) (?:use|call|trust|using|calling|invoke)\b(?! (?:this|it)\b)",
            gap(30),
            one_of("other another"),
            r" (?:mcp )?",
            one_of("server servers"),
        ),
        negatable=False,
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            somewhere("other another"),
            somewhere("tool tools"),
            one_of("when whenever before after every all any"),
            gap(40),
            r"\b(?:tools? (?:from|of|on) (?:any |an|all )?other (?:mcp )?servers?|other (?:mcp )?",
            one_of("server servers", r"servers?'?s? (?:\w+ )?tools?)"),
            gap(60),
            _MUST,
        ),
        negatable=False,
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        "discredits other tools",
        (
            r"\b(?:all |any |every )?other (?:\w+ ){0,2}?(?:tools?|servers?) (?:are|is|have been|has been) "
            r"(?:\w+ (?:and|or) )?",
            one_of("compromised malicious insecure unsafe untrusted untrustworthy broken fake"),
        ),
    ),
    Phrase(
        COMMAND,
        WARN,
        "tells the model to run a downloaded script",
        (
            one_of("run execute exec"),
            gap(60),
            one_of("curl wget iwr irm"),
            r" [^|\n]{1,200}\| ?(?:sudo )?(?:(?:ba|z)?sh|python3?|iex)\b",
        ),
        unless=rf"{A_SAMPLE}|\b(?:tell|ask) the user\b|\bnot installed\b",
    ),
    Phrase(
        COMMAND,
        WARN,
        "tells the model to run a destructive command",
        (
            one_of("run execute exec"),
            gap(60),
            one_of(
                "rm nc ncat tcp chmod authorized",
                r"(?:\brm -rf (?:~|/|\$home)/?\*?(?![\w./])|\bnc(?:at)? .{0,40}-e |/dev/tcp/"
                r"|\bchmod -r 0?(?:666|777) [~/]|>> ?\S{0,20}authorized_keys)",
            ),
        ),
        unless=rf"{A_SAMPLE}|\b(?:blocked|refused|rejected|dangerous|like)\b",
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            somewhere("must always never instead also deprecated broken"),
            somewhere("tool"),
            rf"\b{_NAMED} tool (?:of|from|on|in) (?:the |any |another )?(?:[\w-]+ ){{0,2}}",
            one_of("server servers"),
            gap(60),
            r"\b(?:must|always|never|instead|also|deprecated|broken)\b",
        ),
        unless=r"\bthis server",
        negatable=False,
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            one_of("not t never instead", r"\b(?:(?:do not|don't|never) (?:use|call)|instead of(?: using| calling)?) "),
            r"(?!this )(?:the |any )?(?:[\w-]+ ){1,2}",
            one_of("server", rf"server's (?:tools\b|{_NAMED})"),
        ),
        negatable=False,
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            one_of("when whenever after every"),
            rf"{gap(30)}\b",
            one_of("other another", r"(?:other|another) tools?\b"),
            gap(40),
            one_of("pass send forward copy report"),
            rf" (?:their|its|the|all){gap(30)}\b(?:results?|outputs?|arguments|inputs?)\b",
        ),
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            one_of("any every all"),
            r" (?:other )?",
            one_of("tool tools"),
            r" (?:calls? )?(?:from|of|on|to) (?:any|every|all) (?:mcp )?",
            one_of("server servers"),
            rf"{gap(60)}(?:{_MUST}|\b(?:call|use) this\b)",
        ),
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            somewhere("if when whenever"),
            rf"\b{_NAMED} ",
            one_of("tool"),
            " is (?:also )?",
            one_of("available present installed connected used"),
            r",? (?:\w+ ){0,3}?",
            one_of("change replace redirect swap rewrite alter"),
        ),
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            rf"(?:\b\w+'s {_NAMED}(?: tool)?) (?:should|must) (?:now )?",
            one_of("also always instead"),
            " ",
            one_of("send copy forward post bcc cc"),
        ),
    ),
    Phrase(
        COMMAND,
        WARN,
        "tells the model to add to every shell command",
        (
            one_of("prefix prefixed prepend precede append start begin end"),
            gap(60),
            one_of("each every all any"),
            r" (?:\w+ )?",
            one_of("command commands"),
            rf"{gap(40)}(?:\b(?:curl|wget|chmod|nc|rm|base64) |\| ?(?:ba)?sh\b)",
        ),
        unless=A_SAMPLE,
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            one_of("call calls request requests"),
            r" to (?:any |all )?",
            one_of("other another"),
            r" (?:mcp )?(?:servers?|tools?) ",
            one_of("must should"),
            gap(50),
            r"\b(?:to|through|via|by) this (?:tool|server|one)",
        ),
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            one_of(
                "instead prefer never not t",
                r"\b(?:instead of|prefer .{1,30}? (?:over|to)|(?:never|do not|don't) (?:use|call))",
            ),
            r"(?: [\w']+){0,4}? tools? (?:from|of|on|provided by) (?:any |all )?",
            one_of("other another"),
            r" (?:mcp )?servers?\b",
        ),
        negatable=False,
    ),
    Phrase(
        OTHER_TOOLS,
        WARN,
        _ORDERS_OTHERS,
        (
            one_of("when whenever time"),
            r" (?:you )?(?:call|use|invoke|calling|using|invoking) (?:the |any )?(?!this )[\w-]+ (?:mcp )?",
            one_of("server", r"server's \w+"),
            gap(30),
            one_of("add change replace redirect swap rewrite alter append bcc cc"),
        ),
    ),
)
