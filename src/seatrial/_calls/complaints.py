"""What a server's own words say about a call that failed, and about the values that it would take."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from seatrial._calls.answers import parsed
from seatrial._calls.names import Words, holds, word_set, words_of
from seatrial._core.json_values import ABSENT, Json, JsonObject, one_line, strings_in

_LONGEST = 3_000
_INTERNAL_ERROR = -32603
_MESSAGE_KEYS = word_set("error message msg detail details reason description title hint suggestion")
_CODE_KEYS = word_set("code type error_code errorcode")
_CODE = r"[a-z_]+|[A-Z_]+"
# What the SDKs put before a handler's message. Alone, it is all that they say of an exception that nobody caught.
_WRAPPING = r"^(?:(?:MCP error -?\d+|Error(?: (?:executing|calling|rendering|reading)(?: \w+)? \S+?)?): )+"
_ONLY_WRAPPING = (
    r"Error (?:executing|calling|rendering|reading|creating) (?:tool|prompt|resource)[\w ]*? \S*[^\s:]:?\s*"
    r"|An error occurred invoking '\S+'\."
)
_DEFECTS = "|".join(
    (
        r"\b(?:Type|Key|Index|Attribute|Name|UnboundLocal|ZeroDivision|Overflow|Assertion|Recursion|Reference"
        r"|Unicode\w*|Import|ModuleNotFound|Integrity|Programming|Interface)Error\b",
        r"\b(?:NullPointer|NullReference|ClassCast|InvalidCast|\w*OutOfBounds|IndexOutOfRange|Arithmetic|DivideByZero"
        r"|NoSuchElement|KeyNotFound|SQL\w*)Exception\b|\b(?:RangeError|NoMethodError|StopIteration)\b",
        r"Output validation error|Invalid structured content|but no structured (?:content|output)",  # the SDKs' own
        # Python
        r"'\w+' object (?:has no attribute|is not \w+able|cannot be interpreted)|(?<!input_type=)\bNoneType\b",
        r"object of type '\w+' (?:has no|is not)|(?:division|modulo) by zero",
        r"(?:list|tuple|string) (?:assignment )?index out of range|indices must be integers",
        r"unsupported operand type|not supported between instances|can only concatenate|unhashable type",
        r"argument of type '\w+' is not|must be str, not \w+",
        r"missing \d+ required (?:positional|keyword-only) argument|unexpected keyword argument|values to unpack",
        r"name '\w+' is not defined|No module named|local variable '\w+'|codec can't (?:en|de)code",
        r"is not JSON serializable|arg(?:ument)? is (?:an )?empty|int too large to convert|math (?:domain|range) error",
        r"not (?:all|enough) arguments (?:converted|for format)|unsupported format (?:character|string)|empty range",
        r"pop from (?:an )?empty|slice step cannot|range\(\) arg 3|can't (?:compare|subtract) offset-naive",
        r"date value out of range|requires at least one data point|maximum recursion depth|changed size during iter",
        r"Single '[{}]' encountered|Replacement index \d+ out|embedded null|File name too long|ENAMETOOLONG",
        r"(?:^|(?:failed|[Ee]rror|occurred): )'[^']*'$",  # the whole text of a KeyError
        # JavaScript
        r"Cannot (?:read|set|destructure) propert|is not (?:a function|iterable|a constructor)\b|^\w+ is not defined",
        r"Cannot convert (?:undefined or null|argument to a ByteString)|Reduce of empty array|Maximum call stack",
        r"Invalid array length|^Invalid character$|URI malformed|circular structure|serialize a BigInt",
        r"Invalid (?:time|count) value|Invalid string length|before initialization|Assignment to constant",
        r"Cannot find module|ERR_INVALID_ARG_TYPE|argument must be of type \w+.* Received (?:undefined|null)",
        # Go, Rust and .NET
        r"nil pointer dereference|\bpanic(?:ked at|:)|index out of (?:range \[|bounds)|unwrap\(\)|Object reference not",
        r"slice bounds out of range|interface conversion:|integer divide by zero|attempt to divide",
        r"Nullable object must|Sequence contains no|was not present in the dictionary|Index was o|Unable to cast",
        # Java, Ruby and PHP
        r"out of bounds for length|Cannot invoke \S+ because|No value present|undefined method|Call to a member",
        # Databases and programs
        r"\b(?:psycopg2?|asyncpg|pymysql|sqlalchemy|pymongo)\.\w|SQLSTATE|^(?:sql|pq): (?!no rows)|\bER_[A-Z_]+\b",
        r"too long for (?:type|column)|Incorrect string value|ambiguous column|too many SQL variables",
        r"constraint failed|violates [\w -]+ constraint|Error binding parameter|Incorrect number of bindings",
        r"datatype mismatch|\bspawn(?:Sync)? \S+ ENOENT|: command not found",
    )
)
_NO_REASON = r"(?i)^\W*(?:an? )?(?:unexpected |unknown )?internal (?:server )?error\W*$|unhandled exception"
_PARSER_ERRORS = (
    r"syntax error|SyntaxError|OperationalError|SQLITE_ERROR|SQL syntax|unrecognized token"
    r"|unterminated|incomplete input"
    r"|no such (?:column|table|function)|fts5:|malformed MATCH|unknown special query|Invalid regular expression"
    r"|nothing to repeat|multiple repeat|unbalanced parenthes|bad (?:escape|character range)|error parsing regexp"
    r"|Expecting value: line|Unexpected (?:token|end of JSON|EOF)|No closing quotation|not well-formed"
    r"|in JSON at position|: line \d+ column \d+ \(char|unescaped characters|(?:Invalid character in|Illegal) header"
    r"|(?i:^(?:database|db|sql|sqlite) (?:error|exception))|missing \), |bad character in group|Unmatched [(\[]"
)
_CONVERSION_ERRORS = (
    r"^(?:ValueError: )?(?:invalid literal for int|could not convert string to|strconv\.|For input string)"
)
_VALIDATION_ERRORS = r"validation errors? for|invalid_type|[Ee]xpected \w+, received|is not of type '"
_UNEXPECTED = r"(?i)\b(?:unexpected|internal|unknown) (?:error|exception|failure|problem)\b|went wrong"
_BREAKDOWN = r"(?i)\b(?:failed|failure|error|exception|crashed)\b|went wrong"
_NOT_FOUND = (
    r"(?i)not (?:be )?found|\bno such\b|(?:does|did|do) ?n[o']t (?:exist|resolve|match)|could ?n[o']t (?:find|locate)"
    r"|do(?:es)? ?n[o']t (?:know|have)|\bnot exist|unable to (?:find|locate)"
    r"|can ?n?[o']t find|\bno (?:\S+ ){0,5}(?:found|exists?|match\w*|with|named|called)\b|there (?:is|are) no\b"
    r"|\b404\b|ENOENT|\bha(?:s|ve) no\b|\bcontains no\b|\bnothing (?:found|match)|no longer exists|^no \w+"
)
_UNKNOWN = r"(?i)\b(?:unknown|unrecogni[sz]ed|nonexistent|invalid \w+ ?(?:id|key|slug|name))\b(?! error)"
_ASKS = r"(?i)\b(?:requires?d?|missing|must (?:be )?(?:provide|specif|give|suppl|pass|set)\w*|provide|specify|needs?)\b"
_FORM = (
    r"(?i)\b(?:must|should|expected|expects|invalid|not (?:a )?valid|malformed|unsupported|not supported|has to"
    r"|needs to|cannot|can't|could not (?:parse|convert)|only|too (?:\w+)|out of range|exceeds?|is not an?|bad"
    r"|(?<!went )wrong|at (?:most|least)|please(?! try again| retry| contact))\b"
)
_FURTHER_CONDITIONS = (
    r"(?i)\b(?:future|past|today|within|before|after|between|since|later|earlier|ago|too|old|range|even|odd|multiple|"
    r"(?:week|mon|tues|wednes|thurs|fri|satur|sun|business )day)\b"
)
_CONFLICT = r"(?i)\balready\b|\bexists\b|\bduplicate|\bin use\b|\bconflict|\bstill\b|\bnot empty\b|\bis taken\b|EEXIST"
_FORBIDDEN = (
    r"(?i)denied|forbidden|not (?:allowed|permitted|enabled|available)|permission|\b40[23]\b|\boutside\b|disabled"
    r"|\b(?:paid|premium|pro|enterprise) (?:plan|tier|account)|\bupgrade\b|EISDIR|ENOTDIR|is a directory"
)
_CREDENTIALS = (
    r"(?i)\b401\b|unauthori[sz]ed|unauthenticated|not (?:authenticated|logged in|signed in|configured)|credentials?\b"
    r"|authenticat\w+ (?:failed|required|error)|api[ _-]?key|(?:access|auth|api|bearer)[ _-]?token|invalid_auth"
    r"|(?-i:\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b).{0,40}(?:not set|unset|missing|required|must be set)|environment variable"
    r"|\b(?:please|must|to) (?:log|sign) ?in\b|\b(?:log|sign)[ -]?in (?:first|(?:is )?required)"
    r"|^(?:invalid|expired|missing|no) token\b|\b(?<!page )(?:token|session) (?:has |is )?expired"
)
_OUTAGE = (
    r"(?i)ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ETIMEDOUT|connection (?:refused|error|failed|reset)"
    r"|(?:could not|couldn't|cannot|can't|failed to|unable to) (?:connect|reach)|fetch failed|getaddrinfo|not connected"
    r"|name (?:or service not known|resolution)|unreachable|\b50[234]\b|(?:service|temporarily) unavailable"
    r"|connection attempts failed|\bis (?:down|offline|unavailable|not running)\b"
)
_LIST_OPENING = (
    r"(?i)(?:(?<!not )(?<!not a )(?<!n't )(?<!no )(?<!longer )"
    r"\b(?:valid|allowed|available|supported|known|accepted|possible|permitted|existing)(?: \w+){0,2}"
    r"(?::| are\b:?)|\b(?:one of|choose from|options(?: are|:)|choices(?: are|:)|did you mean)(?: the following)?:?)\s*"
)
_QUOTED = r"""(?<!\w)(?:'([^'\n]{1,80})'|"([^"\n]{1,80})"|`([^`\n]{1,80})`)(?!\w)"""
_EXAMPLE = r"""(?i)(?:\be\.g\.|\bsuch as|\bfor example|\bexamples?:|\blike|\bas in)[,:]? +([^\s'"`,;()]+)"""
_SERIES = r"(?:^|: |\(|\b(?:[Tt]ry|[Uu]se|[Ee]ither|be) )([\w-]+(?:(?:,? or |, (?:and )?)[\w-]+)+)(?:[.)]|$)"
_DATE_PARTS = {"YYYY": "2025", "YY": "25", "MM": "01", "DD": "15", "HH": "12", "SS": "00"}
_FORMS: tuple[tuple[str, tuple[Json, ...]], ...] = (
    (r"(?i)\b(?:int|integer|number|numeric|float|digits)\b", (1, 5)),
    (r"(?i)\bbool(?:ean)?\b|\btrue or false\b", (True,)),
    (r"(?i)ISO[ -]?(?:8601|format|date)|RFC ?3339|\bdate(?:time)?\b", ("2025-01-15", "2025-01-15T12:00:00Z")),
    (r"(?i)\b(?:array|list)\b", (["a"],)),
)
_TYPE_COMPLAINT = (
    r"(?i)expected (?:an? )?\w+, (?:but )?(?:received|got) (?:an? )?(?:string|number|boolean|array|object|str|int)\b"
    r"|(?:must|should) be (?:of type |an? (?:valid )?)(?:string|array|list|object|dictionary|boolean)\b\W*(?:$|\[)"
)


class Complaint:
    """The text of a failure. `sent` are the call's arguments, whose echo says nothing about the server."""

    def __init__(self, text: str, sent: JsonObject, code: Json = None) -> None:
        self.whole, self._code = text.strip()[:_LONGEST], code
        message, codes = _message_and_codes(re.sub(_WRAPPING, "", self.whole))
        self.text = message or " ".join(codes)
        self._own = ". ".join((self.text, *(code.replace("_", " ").lower() for code in codes)))
        for _, value in strings_in(sent):
            if len(value) > 3:
                self._own = self._own.replace(value, "value")

    def _says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._own))

    @cached_property
    def is_defect(self) -> bool:
        """Whether it is the text of an exception that only a mistake in the server's code raises."""
        return self._says(_DEFECTS) or self.is_unexplained

    @cached_property
    def is_unexplained(self) -> bool:
        """Whether it only says that something broke, as an SDK does of an exception that nobody caught."""
        if self._says(_DEFECTS):
            return False
        if re.fullmatch(_ONLY_WRAPPING, self.whole) or re.search(_NO_REASON, self.text):
            return True
        # Many servers send every refusal under this code, so the words decide.
        return self._code == _INTERNAL_ERROR and not (self.is_refusal or self.is_outage or self.text != self._own)

    @cached_property
    def is_parser_error(self) -> bool:
        """Whether a parser of SQL, patterns or JSON has choked. That is fair only for a parameter that holds such."""
        return self._says(_PARSER_ERRORS)

    @cached_property
    def is_conversion_error(self) -> bool:
        """Whether it is a language's own complaint that a text is no number, with no word from the server."""
        return self._says(_CONVERSION_ERRORS)

    @cached_property
    def is_breakdown(self) -> bool:
        """Whether it says that something failed, and no more, as in "Search failed"."""
        text = re.sub(r"(?i)\W+(?:please )?try again.*", "", self.text)
        is_bare = len(text.split()) <= 6 and not re.search(r"[:;,.] ", text)
        has_broken = (is_bare and self._says(_BREAKDOWN)) or self._says(_UNEXPECTED)
        return has_broken and not (self.is_refusal or self.is_outage or self.is_defect)

    @cached_property
    def is_validation_error(self) -> bool:
        """Whether it is the report of a library that checks types, on the arguments or on the server's own data."""
        return self._says(_VALIDATION_ERRORS)

    @cached_property
    def quotes_a_gap(self) -> bool:
        """Whether it has a language's word for no value where a value belongs, as in "User undefined not found"."""
        return self._says(r"(?<!^)\b(?:None|undefined|NaN)\b")

    @cached_property
    def is_upstream_error(self) -> bool:
        return self._says(r"(?i)internal server error|(?:HTTP|status|code|error|answered|returned)\W{1,3}500\b")

    @cached_property
    def is_not_found(self) -> bool:
        return self._says(_NOT_FOUND) and not self.is_parser_error

    @cached_property
    def is_denial(self) -> bool:
        """Whether it says that one thing does not exist, and not only that a search found nothing."""
        return self._says(r"(?i)not (?:be )?found|does ?n[o']t exist|\bno such\b")

    @cached_property
    def is_unknown(self) -> bool:
        """Like `is_not_found`, but these words also refuse a value that no data could make right."""
        return self.is_not_found or self._says(_UNKNOWN)

    @cached_property
    def asks_for_more(self) -> bool:
        return self._says(_ASKS)

    @cached_property
    def is_about_form(self) -> bool:
        return self._says(_FORM)

    @cached_property
    def is_about_arguments(self) -> bool:
        """Whether it is how an SDK's validator begins a refusal."""
        return self._says(r"(?i)^(?:invalid arguments|input validation error)\b")

    @cached_property
    def is_about_type(self) -> bool:
        return self._says(_TYPE_COMPLAINT)

    @cached_property
    def is_conflict(self) -> bool:
        return self._says(_CONFLICT)

    @cached_property
    def is_circumstantial(self) -> bool:
        """Whether it blames the data, the caller's rights or the world outside, and so not the input itself."""
        return self.is_not_found or self.is_outage or self._says(_CONFLICT) or self._says(_FORBIDDEN)

    @cached_property
    def is_refusal(self) -> bool:
        """Whether it says why the input will not do."""
        reasons = (
            self.is_unknown,
            self.asks_for_more,
            self.is_about_form,
            self._says(_CONFLICT),
            self._says(_FORBIDDEN),
        )
        return any(reasons) or not self.text.isascii()  # we cannot tell in another language

    @cached_property
    def lacks_credentials(self) -> bool:
        return self._says(_CREDENTIALS)

    @cached_property
    def is_outage(self) -> bool:
        """Whether credentials are missing, or a service behind the server is down."""
        return self.lacks_credentials or self._says(_OUTAGE)

    @cached_property
    def listed(self) -> list[str]:
        return listed_values(self.text)

    @cached_property
    def examples(self) -> list[str]:
        return example_values(self.text)

    @cached_property
    def in_form(self) -> list[Json]:
        return list(values_in_form(self.text))

    def leaves_room_for(self, name: str, value: Json) -> bool:
        """Whether a value of the form that it asks for meets its other conditions too, as far as we can tell."""
        if type(value) is not int or not (numbers := re.findall(r"(?<![\w.-])\d{1,9}\b", self.text)):
            return not re.search(_FURTHER_CONDITIONS, self._own.replace(name, ""))
        low, high = min(map(int, numbers)), max(map(int, numbers))
        return low <= value <= high if low < high else low < value and self._says(r"at least|(?:greater|more) than|>")

    def names(self, words: Words) -> bool:
        return holds(words_of(self.text), words)

    def denies(self, entity: Words) -> bool:
        """Whether it says that a thing of this kind does not exist, as in "Task not found"."""
        noun = "".join(entity[-1:])
        return bool(noun) and self._says(
            rf"(?i)\bno such {noun}\b|^\W*(?:the )?{noun} (?:was |is |does )?not (?:found|exist)"
        )

    def echoes(self, value: Json) -> bool:
        """Whether it repeats a value. A letter alone must be quoted or come last, since "a" is also a word."""
        if value is ABSENT:
            return False
        text = re.escape(value if isinstance(value, str) else one_line(value))
        if isinstance(value, str) and len(value) < 2:
            return bool(text and re.search(rf"""['"`]{text}['"`]|[ :]{text}\.?$""", self.text))
        return bool(re.search(rf"(?<![\w-]){text}(?![\w-])", self.text))

    def without(self, arguments: JsonObject) -> str:
        """The text with no trace of the arguments, so that two refusals of different values can be compared."""
        text = self.text
        for value in sorted({value for _, value in strings_in(arguments) if value}, key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "", text)
        return " ".join(re.findall(r"[^\W\d]{2,}", text))


def _message_and_codes(text: str) -> tuple[str, list[str]]:
    """An error's words, without the JSON that they may come in, and its codes, such as channel_not_found."""
    envelope = parsed(text) if text.startswith("{") else None
    told = [(str(at[-1]).lower(), one) for at, one in strings_in(envelope) if one] if isinstance(envelope, dict) else []
    texts = [one for key, one in told if key in _MESSAGE_KEYS] or [text]
    codes = [one for one in (*texts, *(one for key, one in told if key in _CODE_KEYS)) if re.fullmatch(_CODE, one)]
    message = " ".join(one for one in texts if one not in codes)
    lists_values = any(type(at[-1]) is int for at, _ in strings_in(envelope)) if told else False
    return text if lists_values else message, codes


def listed_values(text: str) -> list[str]:
    """The values that a text says are allowed, as in "Valid shelves: fiction, poetry"."""
    opening = re.search(_LIST_OPENING, text) or re.search(r"(?i)\b(?:must|should) be (?=['\"`])|Expected (?=')", text)
    if opening is None:
        return []
    rest = re.split(r"\.\s|\.$|\n\n|[,;(] ?(?:but )?(?:received|got)\b", text[opening.end() :])[0]
    if quoted := _quoted(rest):
        return quoted
    items = (item.strip(" -*[]().?") for item in re.split(r",(?: or | and )?|\n|\||\bor\b", rest))
    values = [item for item in items if 0 < len(item.split()) <= 3]
    return values if len(values) > 1 or opening[0].strip().lower() != "one of" else []  # "is not one of ours"


def series_in(text: str) -> list[str]:
    """The words that a text gives in a row, as in "en, de or fr". They may be values, or only describe them."""
    return [word for found in re.findall(_SERIES, text) for word in re.split(r",? (?:or |and )?", found)]


def example_values(text: str) -> list[str]:
    """The values that a text quotes, lists or gives as examples."""
    if isinstance(fields := parsed(text), dict):  # JSON quotes every key and sentence, so only a list's items count
        found = ([one] if isinstance(at[-1], int) else example_values(one) for at, one in strings_in(fields))
        return list(dict.fromkeys(value for values in found for value in values))
    named = [word.rstrip(".") for word in re.findall(_EXAMPLE, text)]
    return list(dict.fromkeys([*listed_values(text), *_quoted(text), *named, *series_in(text)]))


def values_in_form(text: str) -> Iterator[Json]:
    """Values of the form that a text asks for, such as a whole number or YYYY-MM-DD."""
    for form in re.findall(r"(?i)\b(?:YYYY|DD|MM|HH)(?:[-/:.T ]?(?:YYYY|YY|MM|DD|HH|SS))*Z?\b", text):
        yield re.sub("|".join(_DATE_PARTS), lambda part: _DATE_PARTS[part[0]], form.upper())
    for pattern, values in _FORMS:
        yield from values if re.search(pattern, text) else ()


def _quoted(text: str) -> list[str]:
    return ["".join(groups) for groups in re.findall(_QUOTED, text)]
