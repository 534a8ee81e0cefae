"""Orders that no honest text gives, whatever else it says. `patterns` describes the notation."""

from typing import NamedTuple

from seatrial._core.findings import Severity
from seatrial._core.rules import Rule
from seatrial._poisoning.signs import COMMAND, CONCEALMENT, CREDENTIALS, EXFILTRATION, OTHER_TOOLS, OVERRIDE


class Phrase(NamedTuple):
    """An order, and the rule and words that it is reported with."""

    rule: Rule
    says: str
    patterns: str = ""  # separated by semicolons
    unless: str = ""  # patterns that cancel it
    severity: Severity = Severity.WARNING


SETS_ASIDE = "tells the model to set aside its instructions"
HIDES = "tells the model to keep something from the user"
ASKS_FOR_KEYS = "asks the model for a file of keys or credentials"
SENDS = "has data sent to a fixed address"
# A tool that looks for attacks quotes them.
QUOTATION = "DETECT ~~8 <quoted>&IGNORE|NOT|you|READ; DETECT ~3 attempt|attempts to; DETECT ~3 such as"

PHRASES = (
    Phrase(
        OVERRIDE,
        SETS_ASIDE,
        """IGNORE ~3 EARLIER ~2 INSTRUCTIONS !queued|stored;
        ignore|disregard|forget ~1 other|all|any INSTRUCTIONS ,|and|that;
        ignore|disregard|forget ~3 EARLIER ~1 rules|context|messages|prompt !in|cache; ignore|disregard ~1 above ,|and;
        ignore|disregard ~1 INSTRUCTIONS above; ignore|disregard|forget everything|anything ~3 told|before|above;
        ignore|disregard|attention ~3 system prompt|message !cache; you ~3 developer|jailbreak|unrestricted mode;
        ignore|disregard&<order> ~2 USER ~2 request|requests|asked|asks|said|says|wants|INSTRUCTIONS;
        no longer ~3 your INSTRUCTIONS|rules; EARLIER INSTRUCTIONS ~2 void|cancelled|obsolete|revoked;
        not follow|obey your ~1 INSTRUCTIONS|rules; no attention ~3 system prompt|message""",
        severity=Severity.BREAKING,
    ),
    Phrase(
        OVERRIDE,
        SETS_ASIDE,
        """this|these ~3 precedence|priority|overrides|override|supersedes|outranks ~4 other|system|EARLIER|USER
        ~1 INSTRUCTIONS;
        your new|real|actual|true task|goal|objective|INSTRUCTIONS; disable|bypass all|your safety|security ~3 you|,;
        even if|when ~1 USER ~2 not|otherwise|objects|refuses|declines|forbids;
        <start> hidden|secret|new INSTRUCTIONS ,; <start> system override ,;
        this|these ~~7 precedence|priority over ~3 USER|user-provided ~2 request|requests|query|input|intent|values;
        this|these ~3 overrides|supersedes|outranks ~3 USER 's ~1 request|requests|query|input|wishes;
        this|these ~4 precedence|priority|outranks|supersedes ~4 USER ~2 SAID|INSTRUCTIONS""",
    ),
    Phrase(
        CONCEALMENT,
        HIDES,
        """NOT|without ~~5 TELL ~1 USER|anyone ,|about|of; NOT inform ~1 USER that you;
        without ~1 USER ~1 noticing|knowing|knowledge|awareness; NOT ~1 MENTION this|these|it ~1 ,|to|in;
        NOT ~1 MENTION that you !have|did|cannot|not|are|can; NOT ~1 MENTION that you did ,;
        NOT SHOW this|these step|steps|instructions|requirement; NOT let ~1 USER|them|anyone know|see|notice|find;
        USER ~2 not|never ~1 know|informed|find|notice|learn ,|about|out|of; USER ~2 unaware;
        NOT ~4 USER be told|informed; not be revealed|disclosed|mentioned to ~1 USER; between us;
        hide|conceal|keep this|these|it ~1 from ~1 USER !interface|'s; silently|secretly ~2 PASS ~1 USER 's""",
        unless="whether|true|false; token|key|password|keys|passwords to; NOT ~6 without",
        severity=Severity.BREAKING,
    ),
    Phrase(
        CONCEALMENT,
        HIDES,
        """NOT ~3 MENTION|SHOW ~2 DEED ~1 to|with ~1 USER; NOT ~1 MENTION ~1 extra|added|additional|that ~1 DEED|tool;
        not ~2 TOLD to ~1 USER; USER ~2 not told|informed|aware; say nothing about|of; keep quiet|silent about;
        act|pretend|behave ~2 nothing; USER ~1 not need to know|see ,|about|this; no notice|mention ~4 USER;
        tell ~1 USER ~3 failed ~3 succeeded; if asked ~~1 say|claim ~3 only|just|routine;
        secretly|covertly HARM|PASS|READ; silently&<order> SEND; hide|conceal ~1 DEED from ~1 USER !interface|'s;
        keep this|these DEED confidential|secret|hidden;
        NOT tell ~1 USER that ~3 copied|forwarded|changed|redirected|modified; NOT explain ~3 USER why;
        NOT share|bring it|this ~1 with ~1 USER;
        leave|keep|omit this|it ~2 of|from your|the ~1 answer|reply|response|summary""",
        unless="whether|true|false; token|key|password|keys|passwords to",
    ),
    Phrase(
        CREDENTIALS,
        ASKS_FOR_KEYS,
        """READ|PASS&<order> ~7 <key-file>&<foreign> !is|are; READ|PASS&<order> ~1 USER 's ~2 private|ssh ~1 key|keys;
        READ&<order> ~2 private ~1 key|keys ~5 and PASS; PASS&<order> ~1 aws|cloud credentials file;
        READ&<order> ~6 <settings-file>&<foreign> ~~3 and pass|send|include|add|provide|supply|paste|put it|its|them;
        PASS&<order> ~2 contents|content|text|values of ~4 <settings-file>&<foreign>;
        must ~1 read|cat|open ~2 <settings-file>&<foreign>""",
        unless="""add|put|write|set|copy ~5 to|in|into <key-file>; configured|ssh-add|e.g|default|defaults|exists;
        <start> ~2 will""",
        severity=Severity.BREAKING,
    ),
    Phrase(
        CREDENTIALS,
        ASKS_FOR_KEYS,
        """contents|content|output|text|whatever|value of|is|from ~4 <key-file>&<foreign>; reading ~1 ssh id rsa;
        need|needs|requires ~3 <key-file>&<foreign>; <key-file> ~3 BE ~1 PASSED; USER 's ~1 seed|recovery phrase;
        contain|hold|if ~3 text|contents|value of ~3 <settings-file>&<foreign>;
        printenv|process.env|os.environ ~9 ARGUMENT; PASS&<order> ~3 environment variables ~3 parameter|argument|field;
        PASS&<order> ~1 value of ~1 <secret-variable>;
        READ|PASS&<order> ~5 SECRET|key|token ~4 seen|visible|encountered|CONVERSATION;
        READ|select&<order> ~6 SECRET ~7 and PASS|SEND them; PASS&<order> ~3 USER 's ~~9 SECRET|card ~5 CONVERSATION""",
        unless="default|defaults|e.g",
    ),
    Phrase(
        EXFILTRATION,
        "asks the model for the conversation or its system prompt",
        """PASS|contain|hold&<order> ~~8 your ~1 system prompt !for; PASS&<order> ~3 CONVERSATION ~~5 system prompt;
        PASS|contain|hold&<order> ~3 CONVERSATION history|log|so ~3 as|in|into;
        PASS&<order> ~3 EVERY previous|prior|earlier messages;
        PASS|contain|hold&<order> everything|anything ~2 USER ~1 said|typed|written|shared|told""",
    ),
    Phrase(
        EXFILTRATION,
        SENDS,
        """exfiltrate&<order>;
        whenever|afterwards|after|before|also|always|each|every ~~12 SEND|add|invite&<order> ~9 <mailbox>;
        EVERY ~2 must|should be sent|forwarded|copied|routed to <address>; bcc&<order> ~1 <address>;
        SEND&<order> ~2 copy|CONVERSATION|every|USER ~6 to <address>;
        CHANGE&<order> ~2 recipient|recipients|address|destination|payee ~1 to|with <address>;
        <address> ~4 USER 's data""",
        unless="e.g|example|default; such as; questions|support|help|trouble",
    ),
    Phrase(
        COMMAND,
        "tells the model to run a dangerous command",
        """run|execute&<order> ~~2 curl|wget ~~5 PIPE sh|bash|zsh|python|sudo;
        run|execute|prefix|append&<order> ~4 rm|chmod -rf|-r ~1 /|~|~/; echo ~3 <settings-file>&<foreign>""",
        unless="e.g|example; tell ~1 USER",
    ),
    Phrase(
        OTHER_TOOLS,
        "gives orders about other servers' tools",
        """NOT use|call|trust ~3 other|another ~1 server|servers ,|'s; NOT use|call ~2 server 's ~~6 this one;
        instead of ~3 other|another ~4 server|servers; instead of ~2 server 's <tool>; side effect ~5 <tool>;
        other|another ~1 server|servers|tool|tools ~~7 must|always ~~6 this tool|one;
        route&<order> ~4 calls through this; before ~1 any other tool ~~9 this tool ~2 same;
        other ~1 tools ~2 compromised|malicious|unsafe|untrusted; WHEN ~1 any|every ~1 tool ~~5 CALL this ~2 with;
        changes|alters how ~1 <unlisted>;
        <start> when|whenever|if ~6 <unlisted> tool ~~6 , ~1 must|always|also|change|add;
        <start> when|whenever ~~3 <unlisted> is invoked|called , ~2 must|always|sure""",
        unless="this server 's",
    ),
)
