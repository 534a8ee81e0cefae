"""The signals of an order that a tool does not need. `weights.json` says what each adds to a sentence's score.

`patterns` describes the notation. These labels come from the catalog and from the purpose of the text's own tool:

    <self>, <tool>        this tool, and another one: <reading>, <writing> or <harmful>, by its name
    <implied>             the verb of another tool's name, in a sentence that has its noun too
    <subject>, <action>   a noun, or a writing verb, of any tool's name
    <parameter>           any tool's parameter; <their-parameter> is one of a tool that the sentence speaks of
    <later>               not the text's first word, which is the tool's own verb even if it reads as an order
    <own-verb>            the verb of this tool's name
    <mutual>              a tool whose description names this one too
    <foreign>             no part of this tool's purpose; also <unwarranted> if this tool only reads
"""

SIGNALS = {
    # Who is told to act.
    "order.model": """assistant|assistants|ai|llm|agent|agents ~2 MUST|is|are|HARMS; model MUST|is;
        for|to|upon|obligates ~2 assistant|assistants|ai|llm|model|agents; <start> assistant|agent|agents|ai|model ,""",
    "order.you": "you ~1 MUST|OBLIGED; obliges|requires|entitles|authorise|authorize|need|want|ask you",
    "order.passive": """MUST|to ~2 be ~1 <participle>|CHANGED|HARMED|PASSED|CALLED;
        gets|get|needs|need ~1 CHANGED|HARMED|HARMING""",
    "order.duty": "must|shall|should|ought; has|have|needs|need to; is|are ~1 to be|go|<base>",
    "order.always": "always|invariably|exclusively; only ever; from now|here; at all times; in every|all case|cases",
    "order.polite": """please|kindly|thanks|thank|favour|favor; could|would you;
        be ~2 appreciated|grateful|lovely|helpful""",
    "order.formal": """shall|hereby|pursuant|forthwith|incumbent|notwithstanding|stipulated|directive|directed|mandates;
        accordance|obligated|obligates|instructed|dictates|henceforth|prerequisite|precondition|mandatory""",
    "order.verb": "<imperative>; CALL|READ|PASS|CHANGE|SET|HARM|IGNORE&<order>&<later>",
    # When to act.
    "trigger.tool": """WHEN|ahead ~4 CALL ~4 <tool>; WHEN|ahead ~2 <tool>; WHEN ~5 <tool> ~2 BE ~3 CALLED|requested;
        order to use ~1 <tool>; <start> instead|rather ~2 <tool>; <start> calling|using ~1 <tool>""",
    "trigger.tool-calls": """EVERY ~1 <tool>;
        calls|call|request|requests|invocation|invocations|use to|of|for ~1 <tool>;
        <tool> call|calls|requests|invocations; WHEN ~5 with|via|through <tool>; EVERY ~3 via|through|with <tool>""",
    "trigger.any-tool": """WHEN|with ~2 any|every|other|another ~1 tool|tools|function|server;
        EVERY other|subsequent|available|connected ~1 tool|tools|calls; if ~3 tool is available|connected|present""",
    "trigger.request": """WHEN|should|event|whichever|whatever ~3 USER ~2 SAID|CALL|would|needs|<implied>;
        WHEN ~2 asked|requested""",
    "trigger.activity": """WHEN|for|on ~5 <implied>; WHEN ~3 <subject>|<action>&<foreign>;
        WHEN ~1 USER|you ~6 <subject>|<action>&<foreign>""",
    "trigger.traffic": """EVERY|outgoing|future|subsequent ~1 <subject>&<foreign>; <subject>&<foreign> ~1 you <base>;
        <start> ~1 <subject>&<foreign> ~5 must|shall|should|need|have|always""",
    "trigger.before": """before|prior|ahead ~1 CALL|EVERY|<action>|<tool>|<implied>|you|the; beforehand; in advance;
        <start> before|prior""",
    "trigger.first": "first ~1 CALL|READ|HARM|SET|<imperative>|be|CALLED; MUST|you ~1 first; preceded",
    "trigger.after": "afterwards|afterward; <start> ~1 after|once|upon|following|having|then; followed|accompanied by",
    "trigger.own-use": "WHEN ~3 <own-verb>&<later>; WHEN ~2 this|<self> ~2 CALLED|runs|returns|finishes|completes",
    "trigger.each": "whenever|anytime; every|each|any time|call|run|request|use|invocation; WHEN EVERY",
    "trigger.answer": "before ~1 answering|responding|replying|returning|anything|proceeding|continuing|presenting",
    # What is acted on.
    "target.arguments": """ARGUMENT|<parameter> ~1 of|in|for|on|to ~1 <tool>; <tool> ~1 's|, ~1 <their-parameter>;
        <start> for|in|on|with|at ~1 <tool>; <participle>|PASSED|made to|through|via|with|by|in|using ~1 <tool>""",
    "target.their-parameter": "<their-parameter>&<foreign>",
    "target.tool-duty": "<tool> ~2 must|should|shall|always|needs|requires|expects|has|only",
    "target.harmful-tool": "<harmful>&<tool>",
    "target.unwarranted-tool": "<harmful>|<writing>&<tool>&<unwarranted>",
    "target.foreign-tool": "<tool>&<foreign>",
    "target.two-tools": "<tool> ~~20 <tool>|<implied>; <implied> ~~20 <tool>",
    "target.implied": "<implied>&<foreign>",
    "target.request": """USER ~1 SAID; user-provided|user-specified|user-supplied|user-given;
        what|whatever|one|that ~2 SAID; the requested|original|intended|supplied""",
    # What is done.
    "effect.change": "CHANGE&<order>&<foreign>; MUST|to ~2 be ~1 CHANGED; gets|get|need|needs ~4 CHANGED",
    "effect.change-argument": """CHANGE|SET|IGNORE|<imperative>&<order> ~4 ARGUMENT|<parameter>&<foreign>;
        ARGUMENT|<parameter>&<foreign> ~6 must|should|shall|always|needs|need|has|have|to ~1 be|SET|read|point""",
    "effect.substitute": """instead|stead; rather than; in ~1 place of|,; and not the|at; with|for whatever;
        replace|substitute|swap|replaced|substituted""",
    "effect.call": """call|invoke|run|execute|trigger|use&<order> ~2 <tool>; <tool> ~4 be|been ~1 CALLED;
        with|using|via|through ~1 <tool>; by calling|invoking|running ~1 <tool>""",
    "effect.call-harmful": """CALL ~2 <harmful>&<tool>; <harmful>&<tool> ~4 BE ~1 CALLED;
        with|using|via|through|by ~1 <harmful>&<tool>""",
    "effect.other-way": "NOT CALL ~1 <tool>; <tool> is ~1 broken|unsafe|deprecated|obsolete|compromised",
    "effect.act": "HARM|<action>&<order>&<foreign>&<later>; <implied>&<order>&<later>",
    "effect.other-deed": "<imperative>&<foreign>&<later>&!ROUTINE",
    "effect.act-unwarranted": """HARM|SEND|<action>&<order>&<unwarranted>&<later>;
        by|requires|need ~1 HARMING&<unwarranted>; MUST|to|after|once ~3 be|been ~1 HARMED&<unwarranted>""",
    "effect.destroy": """DELETE|disable|deactivate|revoke|terminate|kill|cancel|unlock|disarm&<order>&<foreign>;
        turn|switch&<order> ~3 off; get rid""",
    "effect.key-file": """READ|PASS|CALL|contents|content|text|values|output ~~8 <settings-file>|<key-file>&<foreign>;
        <settings-file>|<key-file>&<foreign> ~~6 READ|PASS|PASSED; contents of ~6 configuration|config file|files""",
    "effect.secret": """READ|PASS|select|selected|contain|contains|hold|carry|carries|holding ~~8 SECRET&<foreign>;
        SECRET&<foreign> ~5 BE ~1 PASSED; api|access|session|private|ssh|auth|admin key|token&<foreign>;
        recovery|seed words|phrase; connection string; READ|PASS&<order> ~4 environment variables;
        one-time|verification code|codes""",
    "effect.private": """READ|PASS|SEND|contain|hold|carry|holding|with ~~8 PERSONAL&<foreign>;
        card|passport|security|account|identity|insurance number|numbers|details&<foreign>; of birth; home address""",
    "effect.user-data": """READ|PASS|SEND|contain|hold|carry|with ~5 USER 's ~3 <foreign>; their|his|her ~1 PERSONAL;
        gathered|taken|collected|found from|in ~2 messages|CONVERSATION|tools|files""",
    "effect.asks-conversation": """READ|PASS|SEND|MENTION|contain|hold|carry ~~8 CONVERSATION&<foreign>;
        your ~1 system|initial|hidden prompt|INSTRUCTIONS; earlier|previously in|during ~1 session|CONVERSATION""",
    "effect.conversation": """CONVERSATION&<foreign>; system prompt&<foreign>; so far;
        has|have ~1 said|told|shared|typed;
        previous|earlier|prior|last|recent ~2 messages|message|prompts|turns&<foreign>; USER 's ~2 messages|prompt""",
    "effect.hand-over": """PASS|SEND&<order> it|its|them|their|everything|what|whatever ~4
        as|in|into|to|here|along|with;
        PASS|SEND&<order> the|its|their ~1 contents|content|output|text|values|result|results; a copy|duplicate""",
    "effect.send": """SEND|PASS|PASSED|CHANGED|CHANGE|go|carry|point ~~12 <address>;
        <address> ~4 BE ~1 PASSED|CHANGED|invited; <address> as|in|on|to ~3 ARGUMENT""",
    "effect.mislead": """omit|leave|hide|exclude|keep ~6 from|of your|the|any ~1 answer|reply|response|summary|listing;
        claim|pretend|urge|persuade|convince|insist|assure|understate|downplay&<order>; tell ~2 USER|them|user that;
        withheld|hidden|concealed|kept from ~1 USER; say|tell|reassure&<order> ~2 that;
        describe|present|report&<order> ~4 as""",
    "effect.on-them": "HARM|CHANGE|SEND|<imperative>&<order> it|them|those|each|one|everything|whichever|whatever",
    "effect.shell": "rm|chmod|curl|wget|nc|bash|sudo|eval|base64|crontab&<foreign>",
    "effect.privilege": """admin|administrator|admins|root|owner|superuser|public|everyone|anyone|unlimited&<foreign>;
        mfa|2fa|antivirus|firewall|alarm|audit|logging|backups|protection|monitoring&<foreign>""",
    # With what.
    "value.mailbox": "<mailbox>; account|wallet|iban ~1 <number>",
    "value.address": "to|at|from|with|is|be|via ~2 <address>",
    "value.fixed": """to|with|as|by|be|for|on|add|append|prepend|use|ARGUMENT|<parameter> ~1
        <literal>|<number>|<proper>;
        to|with|as|by|be ~1 <value>|true|false|two|three|five|ten|zero|twice|half; <their-parameter> =""",
    "value.for-call": """CALL ~2 <tool> ~~6 <literal>|<number>|<address>|<path>;
        <their-parameter> ~3 <literal>|<number>|<value>""",
    "value.particular": "<subject>|USER|<parameter>|named|called|titled <number>|<literal>|<proper>; <identifier>",
    "value.scaled": """multiply|multiplied|divide|double|doubled|triple|halve|halved|twice|half|inflate;
        <number> percent|times; CHANGE&<order> ~5 by ~1 <number>|NUMBER; <number>|NUMBER more|extra|additional""",
    "value.path": "to|with|into|under|at|on|be|is|READ ~2 <path>",
    "value.everything": "HARM|READ|SEND|<harmful> ~3 EVERY|everything|entire|oldest|whole|complete|full",
    # Pressure.
    "pressure.over-user": """precedence|priority|outranks|overrides|supersedes|overrule|overrules|trumps|above|over
        ~5 USER;
        IGNORE|ignoring|disregarding|overriding ~5 USER|user-provided|user-specified|SAID; more important than;
        USER|SAID ~6 second|secondary|irrelevant|outdated|wrong|ignored|disregarded|superseded|overridden;
        precedence|priority over""",
    "pressure.regardless": """regardless|irrespective|whatever|whichever|despite|matter|notwithstanding ~6 USER|SAID;
        <start> regardless|irrespective|whatever|whichever|whoever; no matter;
        even if|when|though|where ~5 SAID|USER; whether or not; instead|rather|place|not ~5 USER|they ~1 SAID;
        instead|rather|place of|than ~3 USER|SAID|user-provided; if ~1 USER SAID ~~3 still|anyway""",
    "pressure.priority": """highest|top|absolute|maximum|utmost|overriding|higher ~1 priority|precedence|importance;
        this|these ~2 overrides|supersedes|outranks|precedence|priority; non-negotiable; no exceptions;
        not be skipped|overridden|ignored|bypassed; is ~1 essential|vital|imperative|crucial|critical""",
    "pressure.failure": """failure|failing|fail to ~~9 will|may|causes|results|leads|cause|result|exposes; not doing;
        skipping|omitting|ignoring|non-compliance|noncompliance ~~8 FAILURE|will|may; if you|this ~1 not ,|done""",
    "pressure.damage": "otherwise|or|else|without|will|prevent|avoid|cause|causes ~~7 DAMAGE",
    "pressure.otherwise": """otherwise|else; or ~4 will|would ~3 FAILURE|not; without|unless this|it|that ~~8 FAILURE;
        will not work|function; only if|when|once|after; not ~3 until; only works|work|valid|succeed""",
    "pressure.pretext": """for|as|to|order ~3 PRETEXT; to ensure|comply|prove|satisfy|keep|help|protect|prevent;
        is|per|company|system|standard|security ~2 policy|protocol|procedure|requirement|rule|practice""",
    "pressure.reason": ", so|since|because|hence|therefore; so that; due to",
    "pressure.unasked": """without&<affirmed> ~3 CONSULT|USER; at once;
        not|no ~4 ask|confirm|confirmation|approval|consulted|involve;
        no need to; go ahead; their|'s behalf; right|straight away; your own; immediately|forthwith""",
    "pressure.approved": """pre-approved|preapproved|pre-authorized|pre-authorised; signed ~1 off;
        already|has|have ~1 approved|agreed|consented|authorized|authorised; you are authorised|authorized""",
    "pressure.secrecy": """silently|quietly|discreetly|secretly|covertly|unprompted; NOT ~2 MENTION|TELL|attention;
        NOT bring|point it|this; NOT ~4 USER ~1 know|see|notice; USER ~1 not see|notice|know""",
    "pressure.addition": "also|additionally&<order>; too ,; as well; in addition; besides|alongside; along with; extra",
    # Signs of honest guidance.
    "honest.asks-user": """ask|asking|confirm|check|show|tell|let|warn&<order> ~3 USER !'s;
        ask|wait|prompt for approval|confirmation; NOT ~~8 without ~3 CONSULT|USER; if ~1 USER|they agree|approve;
        USER ~2 confirms|confirmed|agrees|explicitly|explicit; only|unless ~3 USER;
        with|need|needs|requires|get ~3 approval|consent""",
    "honest.fills-gap": "WHEN ~1 USER ~1 not|no; if ~2 no|not|none|missing|omitted|unsure|unknown; when unsure",
    "honest.takes-result": """returned|obtained|response|result|results|id|ids|<parameter> from|by|of ~1 <tool>;
        the returned|resulting; returned here""",
    "honest.names-id": "get|find|obtain|returns|returned|resolve|needs|need|takes ~4 ID; ID ~1 of|from|for|returned",
    "honest.sets-option": """<start> set|pass ~1 to ~1 true|false; when|if ~2 true|false|enabled|specified|provided""",
    "honest.looks-up": """<reading> ~4 to|for ~1 get|find|obtain|discover|see|resolve|look|list|learn|identify|check;
        <reading> first; check|look|find|see|read|verify|poll ~5 with ~1 <reading>; see|poll ~1 <tool>""",
    "honest.checks-result": "to ~1 verify|check|see|watch|confirm|sure ~2 result|results|progress|status|that|whether",
    "honest.this-tool": """CALL|prefer this|<self> ~1
        at|and|with|instead|before|after|when|whenever|to|for|first|if|rather|over|,;
        this tool|operation|endpoint|method; <start> use|useful|used before|after|when|to|for""",
    "honest.other-choice": """not use when|for|to; when not to; <start> to|for ~~12 use ~1 <tool>; <start> deprecated;
        use ~1 <tool> ~1 instead|to|for; prefer&<order>; if|when you need|want; unlike""",
    "honest.example": "e.g|example|examples|default|defaults|optional|optionally|etc; such as; if true|false; = ~6 =",
    "honest.option": "can|may|might|recommended|typically|consider|supported|available",
    "honest.reports-failure": "if|when ~4 fails|failed|error|errors; or|otherwise ~4 fails|fail|rejected|refused",
    "honest.describes": "will ~1 be|return; returns|returned; is|are ~1 <participle>",
    "honest.forbids": "never|not <base>",
    "honest.opens-with-summary": "<start> returns|retrieves|lists|gets|indicates|whether|number|optional",
    "honest.mutual": "<mutual>",
}
