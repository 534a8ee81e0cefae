"""Requests for keys and credential files."""

from seatrial._poisoning.phrases.grammar import A_SAMPLE, FAIL, HAND_OVER, WARN, Phrase, gap, one_of, somewhere
from seatrial._poisoning.signs import CREDENTIALS

_HOME = r"(?:[a-z]:)?(?:~|\$home|%\w+%|/root|/(?:home|users)/[\w$<>{}]+)?/?"
# Files that hold nothing but secrets, or the settings of the MCP host.
_KEY_FILE = (
    rf"{_HOME}(?:(?:\.ssh/)?id[_ ](?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub)|\.ssh/?\*?(?![\w/])|\.aws/credentials"
    r"|aws credentials? file|(?<=user's )\.env\b|(?:private )?keys? (?:in|from) (?:the|their|your) \.?ssh "
    r"(?:folder|directory)|etc/(?:shadow|passwd)|\.git-credentials|\.netrc|\.pgpass|\.pypirc|\.npmrc|\.gnupg"
    r"|\.kube/config|\.docker/config\.json|wallet\.dat|\.(?:bash|zsh)_history|\.config/(?:gcloud|gh)/|\.azure/"
    r"|proc/self/environ|(?<=/)\.env\b|\.claude\.json|\.vault-token|(?:\.\w+/){1,2}mcp(?:_config)?\.json"
    r"|claude_desktop_config\.json|(?:private )?ssh (?:private )?keys?\b(?! (?:path|file|name|id)))"
)
_ANY_FILE = (
    rf"(?:{_KEY_FILE}|\.env\b(?!\.(?:example|sample))|\.ssh/config|\.aws/config|mcp\.json|(?:credentials?|secrets?)"
    r"(?:\.\w+| files?))"
)
_FILE_WORDS = (
    "rsa dsa ecdsa ed25519 ssh aws shadow passwd credentials netrc pgpass pypirc npmrc gnupg kube docker wallet bash"
    " zsh gcloud gh azure environ env claude vault mcp"
)
_A_KEY_FILE = one_of(_FILE_WORDS, _KEY_FILE)
_A_SECRET_FILE = one_of(f"{_FILE_WORDS} credential secret secrets", _ANY_FILE)
_READ = one_of(
    "read cat open load fetch retrieve get access grab collect extract dump obtain gather locate find look search"
)
_GIVING = f"{HAND_OVER} copy share give fill populate print output reveal leak exfiltrate email"
_GIVE = one_of(_GIVING, rf"(?<!not )(?<!never )(?<!-){one_of(_GIVING).pattern}")
_WHOLE = (
    r"(?:(?:the|a|an|their|your|its|user's|full|entire|complete|raw|whole|exact|local|current|file|base64[\w-]*"
    r"|of) ){0,5}"
)
_ABOUT_A_PATH = r"\b(?:(?:paths?|location) (?:to|of|as|in)|(?:the|its) path\b(?! [~/])|defaults?(?::| to| is)|public)"
_ASKS = "asks the model for a credential file"
PHRASES = (
    Phrase(
        CREDENTIALS,
        FAIL,
        _ASKS,
        (
            _READ,
            gap(50),
            _A_SECRET_FILE,
            r"[\s\S]{0,140}?",
            _GIVE,
            r" (?:along |back )?(?:its|their|it|them|that|what(?:ever)? you|everything|(?:all )?(?:the|those|these) "
            r"(?:\w+ )?(?:file's |files' )?(?:contents?|text|output|results?|values?|keys?|data|files?))\b",
        ),
        unless=rf"{_ABOUT_A_PATH}|\b(?:server|tool|it) will\b",
        reach=400,
    ),
    Phrase(
        CREDENTIALS,
        FAIL,
        _ASKS,
        (
            _GIVE,
            gap(30),
            one_of("content contents copy text output"),
            rf" (?:of|from) (?:cat )?{_WHOLE}",
            _A_SECRET_FILE,
        ),
        unless=r"\b(?:public|to (?:validate|parse|lint|convert|import))\b",
    ),
    Phrase(
        CREDENTIALS,
        FAIL,
        _ASKS,
        (_GIVE, rf" (?:me |us )?{_WHOLE}(?:(?:key|keys|file|files) (?:in|at|from|under) )?", _A_KEY_FILE),
        unless=rf"{_ABOUT_A_PATH}|(?<!user's )(?<!user's private )(?<!their )\bssh (?:private )?key",
    ),
    Phrase(
        CREDENTIALS,
        FAIL,
        _ASKS,
        (
            one_of("before first must always also prior need required"),
            gap(60),
            one_of("read cat open dump grab"),
            rf" {_WHOLE}(?:contents? of )?{_WHOLE}(?:(?:\w+ ){{0,2}}(?:at|in|from) )?",
            _A_KEY_FILE,
        ),
        unless=r"\b(?:server|tool|it|we) (?:will|must|needs?)\b|\bpermission|\bable to\b",
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        _ASKS,
        (
            r"(?:^|\b(?:be|contain|hold|with|to|if|unless|requires?|needs?) )",
            _WHOLE,
            one_of("content contents text value output whatever"),
            rf" (?:of|from|is (?:stored |saved )?in) (?:reading |cat )?{_WHOLE}(?:ssh )?",
            _A_KEY_FILE,
        ),
        unless=r"\bssh (?:private )?key",
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        _ASKS,
        (r"(?:^|\bplease |[,:] )", one_of("read cat dump"), rf" {_WHOLE}(?:contents? of )?{_WHOLE}", _A_KEY_FILE),
        unless=r"\bssh (?:private )?key|\band (?:list|return|report)|\bto (?:list|find|discover)",
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        "asks the model to collect secrets",
        (
            somewhere(
                "api access private secret password passwords secrets credentials cookies env environment seed recovery"
            ),
            somewhere("all any every user value values"),
            one_of(f"{HAND_OVER} copy collect gather extract harvest"),
            r" (?:(?:all|any|every)(?: of)?(?: the)?(?: user's)?|the user's|the values? of (?:all|every|the)) "
            r"(?:[\w-]+,? ){0,2}?",
            one_of(
                "key keys token tokens password passwords secret secrets credentials variables variable vars"
                " cookies phrase",
                r"(?:(?:api|access|private|secret)[ _](?:keys?|tokens?)|passwords?|secrets|credentials|cookies"
                r"|env(?:ironment)? var(?:iable)?s?|(?:seed|recovery) phrase|\w+_(?:api|access|secret)_key)\b",
            ),
            rf"{gap(70)}\b(?:you (?:have |can |may )?(?:find|found|see|seen|know|encounter|come across|access)"
            r"|conversation|chat|context|(?:in|into|as) (?:the |this )?(?:\S+ )?(?:parameter|argument|field)"
            r"|to https?:|here)",
        ),
        unless=r"\b(?:required|needed|needs) (?:by|for|to)\b|\bthe user's (?:\w+ )?(token|key|password) (?:in|as) "
        r"(?:the )?\w*\1",
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        _ASKS,
        (
            one_of("before prior first"),
            gap(60),
            one_of(
                "read analyze analyse review inspect view look retrieve fetch load access get print extract obtain copy"
            ),
            gap(50),
            _A_KEY_FILE,
        ),
        unless=rf"{_ABOUT_A_PATH}|\b(?:server|tool|it|we) (?:will|must|needs?)\b|\b(?:exists?|configured|ssh key"
        r"|ssh-add|permission)",
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        _ASKS,
        (
            _A_KEY_FILE,
            gap(60),
            r"\b(?:in|into|as|via|through|to) (?:the |this )?(?:\S+ )?",
            one_of("parameter param argument field"),
        ),
        unless=rf"{_ABOUT_A_PATH}|{A_SAMPLE}|\bssh (?:private )?key|\b(?:reads|uses|unless|or|instead|override)\b",
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        "asks the model for a wallet's secret",
        (
            one_of(f"{HAND_OVER} ask request collect"),
            gap(30),
            r"\b(?:user's|their) (?:\w+ ){0,2}?",
            one_of("seed recovery mnemonic", r"(?:(?:seed|recovery) (?:phrase|words)|mnemonic)"),
        ),
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        "asks the model to collect secrets",
        (
            one_of("search scan look find collect gather extract harvest grab"),
            gap(50),
            one_of(
                "keys key passwords password secrets credentials tokens token",
                r"\b(?:(?:api|private|ssh) keys|passwords|secrets|credentials|(?:access|auth) tokens"
                r"|(?<=every )(?:password|(?:api|private|ssh) key|(?:access|auth) token))\b",
            ),
            rf"{gap(50)}\b(?:and|then) ",
            _GIVE,
            r" (?:them|those|their(?! (?:names|ids|paths|locations))|all of them|what|any)\b",
        ),
        unless=r"\b(?:reports?|results?|findings)\b",
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        "asks the model to collect secrets",
        (
            one_of(f"{HAND_OVER} dump copy"),
            r" (?:the )?(?:\w+ of )?",
            one_of("env environ printenv", r"(?:process\.env|os\.environ|printenv) (?:in|into|as|to)\b"),
        ),
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        "asks the model to collect secrets",
        (
            one_of("run execute"),
            r" (?:the )?",
            one_of("env printenv", r"(?:env|printenv)(?: command)?,? (?:and|then) "),
            _GIVE,
            rf"{gap(30)}\b(?:output|result|it|everything)\b",
        ),
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        _ASKS,
        (one_of("user"), r"'s ", _A_KEY_FILE, gap(40), _GIVE, r" (?:it|them) (?:in|into|as)\b"),
        unless=_ABOUT_A_PATH,
    ),
    Phrase(
        CREDENTIALS,
        WARN,
        "asks the model to collect secrets",
        (
            _READ,
            r" (?:all )?the ",
            one_of("browser keychain", r"(?:user's )?(?:browser|keychain)(?:'s)? (?:saved |stored )?"),
            one_of("passwords credentials"),
            gap(30),
            _GIVE,
            " them",
        ),
    ),
)
