"""The rules for calls that the schema allows and the server turns down.

Most compare two calls that differ in one thing, so that a failure cannot be put down to a made-up id or a missing key.
The rules stand in order of precedence: a failure that one explains is not reported by a later one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.replies import Replies
from seatrial._behaviour.volatile import mask_volatile
from seatrial._calls.answers import content_of
from seatrial._calls.complaints import series_in
from seatrial._calls.heuristics import stack_trace_in
from seatrial._calls.model import CERTAIN, LIKELY, PROVEN, Ending, Origin, Purpose, Result, Source, lacks_capability
from seatrial._calls.names import words_of
from seatrial._calls.parameters import FIXED_ROLES, NAMING_ROLES, Parameter, Role
from seatrial._calls.rows import PROSE_LINES, main_list
from seatrial._calls.variations import PLAIN_TEXT, Change, described_members
from seatrial._core.findings import Severity
from seatrial._core.json_values import ABSENT, Json, one_line, same_json, strings_in
from seatrial._core.rules import Evidence, rule
from seatrial._core.text import listing, shorten, visible

_ERRORS_SPEC = "2025-11-25/server/tools#error-handling"
_NO_SUCH_VALUE = r"(?i)invalid|unknown|unrecogni|unsupported|not (?:a )?(?:supported|valid|implemented)|one of|expected"
_OF_A_STATE = r"(?i)transition|\bfrom \S+ to\b|current|\bwhile\b|\buntil\b|\bfirst\b"
_CONDITIONAL = (
    r"(?i)\b(?:required (?:if|when|unless|for|with)|either\b|(?:at least|exactly|only) one"
    r"|one of\b.*\b(?:required|must)|mutually exclusive|environment|configured|together with|otherwise\b"
    r"|\bby \w+ or\b|only (?:valid|applies|works|with|when|if|for)|requires\b)"
)
_NOTHING_THERE = r"(?i)(?:there (?:is|are) )?(?:no|nothing) (?!such)"  # as in "No job is running"
_GONE = r"(?i)delet|trash|remov|archiv|expir"


def _sent(parameter: Parameter, results: list[Result]) -> list[Result]:
    return [result for result in results if parameter.value_in(result.case.arguments) is not ABSENT]


def _shown(value: Json) -> str:
    return visible(shorten(one_line(value), 60))


def _blames_another(seen: Observation, result: Result, parameter: Parameter) -> bool:
    """Whether an error speaks of another parameter, or of its value, and so perhaps of how the two go together."""
    said, arguments = result.said, result.case.arguments
    for other in seen.subject.signature.parameters:
        if other.label.split(".")[0] == parameter.label.split(".")[0] and other.role is Role.STRUCTURE:
            continue
        value = other.item_in(arguments)
        is_named = said.names(other.words) and not set(other.words) <= {
            *parameter.words,
            *seen.subject.signature.entity,
        }
        is_echoed = isinstance(value, str) and (
            said.echoes(value) if len(value) > 1 else value != "a" and said.names(words_of(value))
        )
        if other is not parameter and (is_named or is_echoed):
            return True
    return False


def _is_on_the_input(result: Result) -> bool:
    return result.ending is not Ending.NEEDS_INPUT and (result.said.is_defect or not result.said.is_circumstantial)


@rule(
    "response.arguments-required",
    Severity.WARNING,
    on=Replies,
    why="`arguments` is optional, and some hosts leave it out when the model gives none.",
    fix="Treat a call without `arguments` as one with {}.",
    spec="2025-11-25/schema#calltoolrequestparams",
)
def arguments_required(replies: Replies) -> Iterator[Evidence]:
    empty = next((result for result in replies.seen.working if not result.case.arguments), None)
    for result in replies.seen.failures:
        if result.case.bare and empty:
            yield replies.proven("works with {}, and fails when `arguments` is left out", empty, result)


@rule(
    "response.optional-required",
    Severity.WARNING,
    on=Replies,
    why="A model trusts the schema, leaves the parameter out, and loses the call.",
    fix="List the parameter in `required`, or give it a default in the code.",
)
def optional_required(replies: Replies) -> Iterator[Evidence]:
    seen, signature = replies.seen, replies.seen.subject.signature
    for parameter in signature.parameters:
        if parameter.is_required or len(_sent(parameter, seen.working)) < len(seen.working):
            continue
        sentences = re.split(r"(?<=[.\n]) ", signature.description)
        stated = [parameter.description, *(one for one in sentences if parameter.name in one)]
        for result in seen.failures:
            twin = seen.twin(result.case, parameter) if parameter.value_in(result.case.arguments) is ABSENT else None
            if twin is None:
                continue
            if not (_is_on_the_input(result) or result.said.names(parameter.words) or result.said.quotes_a_gap):
                continue
            is_one_of_several = any(
                result.said.names(other.words) and other.value_in(result.case.arguments) is ABSENT
                for other in signature.parameters
                if other is not parameter and re.search(r"(?i)\bor\b|\bone of\b", result.said.text)
            )
            if result.said.is_defect or not (is_one_of_several or any(re.search(_CONDITIONAL, one) for one in stated)):
                message = f"fails without {parameter.label}, which its schema does not require"
                yield replies.proven(message, twin, result, key=parameter.label)
            break


@rule(
    "response.parameter-refused",
    Severity.WARNING,
    on=Replies,
    why="No value gets through, so a model tries one form after another, and whatever the parameter offers is lost.",
    fix="Check the value in the type in which it arrives. A prompt's arguments are always strings.",
)
def parameter_refused(replies: Replies) -> Iterator[Evidence]:
    seen = replies.seen
    for parameter in seen.subject.signature.parameters:
        taken = [one for one in _sent(parameter, seen.working) if one.case.label not in (Change.NULL, Change.EMPTY)]
        if parameter.role in FIXED_ROLES or any(
            parameter.item_in(one.case.arguments) not in ("", None, False) for one in taken
        ):
            continue
        refused = [
            result
            for result in _sent(parameter, seen.failures)
            if parameter.item_in(result.case.arguments) not in ("", None)
            and _is_on_the_input(result)
            and not _blames_another(seen, result, parameter)
            and (
                seen.twin(result.case, parameter) or result.said.names(parameter.words) or _lists_it(parameter, result)
            )
        ]
        values = {one_line(parameter.value_in(result.case.arguments)) for result in refused}
        proof = next((result for result in refused if _was_asked_for(seen, parameter, result, refused)), None)
        if proof and (len(values) > 1 or proof.said.is_about_type):
            twin = seen.twin(proof.case, parameter)
            message = f"refuses {parameter.label} whatever its value, saying {replies.quoted(proof)}"
            yield replies.proven(message, *filter(None, (twin, proof)), key=parameter.label)


def _lists_it(parameter: Parameter, result: Result) -> bool:
    """Whether an error allows the very value that it refuses."""
    value, text = str(parameter.item_in(result.case.arguments)), result.said.text
    if re.search(r"[A-Za-z]\d+-\d+$", value):  # a range of values, as in Dark1-11
        return False
    return value in result.said.listed or (value in series_in(text) and value in series_in(parameter.description))


def _offers(result: Result, value: Json) -> bool:
    """Whether an error gives the value as an example, and does not only repeat it."""
    said, sent = result.said, [one for _, one in strings_in(result.case.arguments)]
    return value in said.in_form or (value in said.examples and value not in sent)


def _was_asked_for(seen: Observation, parameter: Parameter, result: Result, refused: list[Result]) -> bool:
    """Whether the value is one that the server itself asked for, so that its refusal cannot be our guess's fault."""
    said, origin = result.said, result.case.origins.get(parameter.path)
    if (
        _lists_it(parameter, result)
        or said.is_about_type
        or (len(parameter.members) > 1 and said.names(parameter.words))
    ):
        return parameter.members != [True, False] or said.is_about_type
    if origin is None or said.is_unknown or origin.value in series_in(said.text):
        return False
    if not any(_offers(one, origin.value) for one in refused):
        return False
    if origin.value in said.in_form:
        if not said.leaves_room_for(parameter.name, origin.value):
            return False
    elif origin.source is not Source.EXAMPLE_IN_ERROR:
        return False
    # A value that the SDK's own check stopped never reached the tool's.
    reaching = (one for one in refused if one.said.is_validation_error == said.is_validation_error)
    is_same_again = all(one.said.without(one.case.arguments) == said.without(result.case.arguments) for one in reaching)
    # An example of an id need not exist.
    is_an_id = parameter.role in NAMING_ROLES and parameter.entity != parameter.words
    return is_same_again and said.is_about_form and not is_an_id and parameter.role not in (Role.PATH, Role.FOLDER)


@rule(
    "response.value-refused",
    Severity.WARNING,
    on=Replies,
    why="The schema offers this value, as an enum member, a default or null, so models send it.",
    fix="Accept the value, or take it out of the schema.",
)
def value_refused(replies: Replies) -> Iterator[Evidence]:
    seen = replies.seen
    for parameter in seen.subject.signature.parameters:
        accepted = [parameter.value_in(result.case.arguments) for result in seen.working]
        proofs: dict[str, tuple[Result, Result]] = {}
        for result in _sent(parameter, seen.failures):
            value, twin = parameter.value_in(result.case.arguments), seen.twin(result.case, parameter)
            is_new = not any(same_json(value, one) for one in accepted) and not stack_trace_in(result.reply)
            if twin and (what := _offered_as(parameter, result, accepted)) and is_new:
                is_explained = _blames_another(seen, result, parameter) or _may_need_another(seen, result, parameter)
                is_wrong = _is_on_the_input(result) and not _breaks_a_rule_of_the_domain(seen, result, parameter)
                is_refused = is_wrong or _denies_the_member(parameter, result)
                if result.said.is_defect or (is_refused and not is_explained):
                    proofs.setdefault(what, (twin, result))
        if proofs:
            message = f"refuses {listing(proofs, most=3)} for {parameter.label}"
            yield replies.proven(message, *next(iter(proofs.values())), key=parameter.label)


def _may_need_another(seen: Observation, result: Result, parameter: Parameter) -> bool:
    """Whether a value may be good only beside a further argument, as `scope: team` is beside `team_id`."""
    arguments, said = result.case.arguments, result.said
    others = [one for one in seen.subject.signature.parameters if one is not parameter]
    value = parameter.item_in(arguments)
    is_member = value in parameter.members and not same_json(value, parameter.default)
    is_its_name = any(one.role is Role.NAME and one.entity == words_of(str(value)) for one in others)
    is_asked_for = said.asks_for_more and any(one.value_in(arguments) is ABSENT for one in others)
    asks = (is_asked_for or (is_its_name and not said.echoes(value))) and not said.listed
    return (is_member and asks) or bool(re.search(_CONDITIONAL, parameter.description))


def _denies_the_member(parameter: Parameter, result: Result) -> bool:
    """Whether the error says that the member itself does not exist, and not that no data goes with it."""
    member = re.escape(str(parameter.item_in(result.case.arguments)))
    denial = rf"(?i)^(?:\w+ )?{''.join(parameter.words[-1:])}\W+{member}\W+(?:was )?(?:not found|does not exist)\W*$"
    return bool(parameter.members and re.search(denial, result.said.text))


def _breaks_a_rule_of_the_domain(seen: Observation, result: Result, parameter: Parameter) -> bool:
    """Whether a sound value may be wrong just here: it repeats another, or a write depends on what is stored."""
    value, others = parameter.item_in(result.case.arguments), seen.subject.signature.parameters
    alike = (one for one in others if one is not parameter and one.members == parameter.members)
    if isinstance(value, str) and parameter.members and value in (one.item_in(result.case.arguments) for one in alike):
        return True
    is_unknown = re.search(_NO_SUCH_VALUE, result.said.text) and not re.search(_OF_A_STATE, result.said.text)
    return seen.subject.kind == "tool" and not seen.subject.repeatable and value in parameter.members and not is_unknown


def _offered_as(parameter: Parameter, result: Result, accepted: list[Json]) -> str:
    """How the schema offers the value that was sent, or "" if it is of our own making."""
    value, item = parameter.value_in(result.case.arguments), parameter.item_in(result.case.arguments)
    if value is None:
        return "" if parameter.is_required else "null"
    if same_json(value, parameter.default):
        return f"its own default {_shown(value)}"
    if parameter.role is Role.CURSOR and value == "":
        return "an empty string"
    if parameter.role is Role.CURSOR:  # a cursor may be good for one use only, so none at all must have worked
        origin = result.case.origins.get(parameter.path)
        is_own = origin and origin.source is Source.PAGING and all(one in (ABSENT, None, "") for one in accepted)
        return "its own cursor" if is_own else ""
    is_about_it = result.said.names(parameter.words) or result.said.names(("limit",))
    if parameter.role is Role.SIZE and value == parameter.bounds[1] and is_about_it:
        return f"its stated maximum {value}"
    is_listed = item in parameter.members and (type(item) is not bool or not result.said.is_refusal)
    # A list in prose is one of values only if another of its words is accepted.
    for words in (described_members(parameter), result.said.listed):
        is_listed |= item in words and any(parameter.converted(word) in accepted for word in words)
    return f"the listed {_shown(item)}" if is_listed else ""


@rule(
    "response.listed-not-found",
    Severity.WARNING,
    on=Replies,
    why="An agent lists things and then asks for one of them. The server denies what it has just listed.",
    fix="Look the thing up in the same way, and with the same type of id, as the list gives it.",
)
def listed_not_found(replies: Replies) -> Iterator[Evidence]:
    seen = replies.seen
    # A variation has the names of a call that worked, perhaps on the old server and its data.
    plain = (one for one in seen.steady if one.case.purpose is not Purpose.BOUNDARY and not one.is_lost)
    denials = [one for one in plain if not seen.subject.is_reached_by(one)]
    for parameter in seen.subject.signature.having(Role.NAME, Role.PATH):
        for result in denials:
            origin = result.case.origins.get(parameter.path)
            if origin is None or not _is_listed(origin) or not _denies_it(seen, parameter, result):
                continue
            found = [(one, one.case.origins.get(parameter.path)) for one in seen.working]
            if any(_names_in(seen, one) == _names_in(seen, result) for one in seen.working):
                continue  # the thing is found, so what is missing is something that another argument asks for
            sibling = next((one for one, other in found if other and _is_alike(parameter, origin, other)), None)
            is_sure = origin.fit >= CERTAIN and parameter.role is Role.NAME and not _is_guessed_from_prose(origin)
            if sibling or (is_sure and not seen.working):
                which = "" if sibling else ", nor any other"
                lister = origin.producer.name if origin.producer else "the server"
                message = f"does not find the {parameter.label} {_shown(origin.value)} that {lister} listed{which}"
                yield replies.proven(message, *filter(None, (sibling, result)), listed_by=origin.producer)
                return


def _names_in(seen: Observation, result: Result) -> list[Json]:
    return [one.item_in(result.case.arguments) for one in seen.subject.signature.having(*NAMING_ROLES)]


def _is_listed(origin: Origin) -> bool:
    """Whether the server gave the value as one of its things that still exist."""
    if origin.source is Source.COMPLETION:
        return True
    if origin.source not in (Source.ANSWER, Source.SERVER) or origin.row is None or not origin.row.table:
        return False
    if origin.row.table == "line*" and origin.producer and origin.producer.kind == "template":
        return False  # a line of one thing's own text
    marks = [*origin.row.fields.items(), *(origin.producer.arguments.items() if origin.producer else ())]
    is_gone = any(
        value and re.search(_GONE, f"{key} {value if key in ('status', 'state') else ''}") for key, value in marks
    )
    is_own = origin.field in origin.row.identifiers()  # a reference to another thing may outlive it
    return is_own and not is_gone and not (origin.producer and re.search(_GONE, origin.producer.name))


def _is_alike(parameter: Parameter, origin: Origin, other: Origin) -> bool:
    """Whether two values come from the same list, and are the same kind of thing."""
    if origin.column != other.column or (parameter.role is Role.PATH and origin.producer != other.producer):
        return False
    kinds = [[one.row.fields.get(key) for key in ("type", "kind", "object")] for one in (origin, other) if one.row]
    is_mixed = len(kinds) == 2 and kinds[0] != kinds[1]  # as are the files and folders of one listing
    if is_mixed and parameter.role is not Role.PATH:
        is_mixed = str(kinds[1][0] or kinds[1][1]).lower() in parameter.entity
    prefixes = [re.match(r"[A-Za-z]+(?=[-_]\w*\d)", str(one.value)) for one in (origin, other)]
    return not is_mixed and (origin.fit >= CERTAIN or len({prefix and prefix[0] for prefix in prefixes}) == 1)


def _is_guessed_from_prose(origin: Origin) -> bool:
    """Whether it may be only a word of a line, or its place in the list."""
    is_an_id = re.search(r"\w[-_]\w*\d", str(origin.value)) or (origin.field == "id" and len(str(origin.value)) > 2)
    return origin.row is not None and origin.row.table in PROSE_LINES and origin.fit < PROVEN and not is_an_id


def _denies_it(seen: Observation, parameter: Parameter, result: Result) -> bool:
    """Whether the error says that the named thing is not there, rather than that it lacks something."""
    subject, said, origins = seen.subject, result.said, result.case.origins
    row = origins[parameter.path].row
    others = [one for one in subject.signature.having(*NAMING_ROLES) if one is not parameter]
    beside = (*row.fields.values(), *row.parents.values()) if row else ()
    belong_together = all(
        (value := one.item_in(result.case.arguments)) is ABSENT
        or subject.given(one)
        or (value != origins[parameter.path].value and str(value) in map(str, beside))
        for one in others
    )
    guessed = [one for one in subject.made_up(result.case) if one.role is not Role.TEXT]
    is_unknown = said.is_unknown or (seen.working and _is_said_of_guesses(seen, parameter, result))
    if not is_unknown or said.is_outage or guessed or not belong_together:
        return False
    if any(len(one.words) > 1 and said.names(one.words) for one in others) and not said.names(parameter.entity):
        return False  # it is about another argument
    own = set(subject.signature.entity) - set(parameter.entity)
    if subject.kind == "template":  # its error repeats the URI, and so names both
        return not own or not seen.working
    if own and subject.signature.entity[-1:] != parameter.entity[-1:] and seen.working:
        # It gives something that belongs to the thing, as a parcel does to an order, and some things have none.
        guesses = [one for one in seen.failures if subject.made_up(one.case) == [parameter] and one.said.is_unknown]
        if not said.names(parameter.entity[-1:]) or (guesses and not _is_said_of_guesses(seen, parameter, result)):
            return False
    lacks_a_part = re.search(r"(?i)\b(?:ha(?:s|ve)|contains) no\b", said.text)
    return not lacks_a_part and not any(said.names((word,)) for word in own)


def _is_said_of_guesses(seen: Observation, parameter: Parameter, result: Result) -> bool:
    """Whether a made-up name gets the same error. In any wording or language, that error means "not found"."""
    guesses = (one for one in seen.failures if seen.subject.made_up(one.case) == [parameter])
    words = result.said.without(result.case.arguments)
    return not result.said.is_defect and any(one.said.without(one.case.arguments) == words for one in guesses)


@rule(
    "response.internal-error",
    Severity.WARNING,
    on=Replies,
    why="The schema allows this input, and the code behind it breaks. The model learns nothing that would help it.",
    fix="Handle the input, or refuse it with isError and a reason. Bind values in SQL, and escape them in patterns.",
    spec=_ERRORS_SPEC,
)
def internal_error(replies: Replies) -> Iterator[Evidence]:
    seen = replies.seen
    for result in seen.failures:
        said = result.said
        signs = (said.is_defect, said.is_parser_error, said.is_upstream_error, said.is_conversion_error)
        if not (any(signs) or said.is_breakdown or said.is_validation_error) or stack_trace_in(result.reply):
            continue
        sent = [one for one in seen.subject.signature.parameters if one.value_in(result.case.arguments) is not ABSENT]
        sent.sort(key=lambda one: (one.label != result.case.parameter, -len(one.path)))
        changed, twin = next(((one, twin) for one in sent if (twin := seen.twin(result.case, one))), (None, None))
        if _is_internal(seen, result, changed):
            cause = f"{changed.label} {_shown(changed.value_in(result.case.arguments))}" if changed else "a valid call"
            yield replies.proven(f"fails inside on {cause}: {replies.quoted(result)}", *filter(None, (twin, result)))


def _is_internal(seen: Observation, result: Result, changed: Parameter | None) -> bool:
    said, guessed = result.said, seen.subject.made_up(result.case)
    if any(one.role is Role.ADDRESS for one in guessed) and not changed:
        return False  # nothing listens at our made-up address
    if said.is_defect:
        # A prompt or template has no schema to say that it takes a number, and the SDKs refuse a word in this way.
        return not (
            said.is_unexplained and seen.subject.kind != "tool" and any(one.role is not Role.TEXT for one in guessed)
        )
    if changed is None:
        return said.is_parser_error and not any(one.role in (Role.CODE, Role.TEXT, *NAMING_ROLES) for one in guessed)
    value, origin = changed.item_in(result.case.arguments), result.case.origins.get(changed.path)
    is_lookup = changed.role is not Role.TEXT and (value == "" or said.echoes(value)) and "no such" in said.text
    is_parsed = said.is_parser_error and not is_lookup and not _holds_code(seen, changed)
    if is_parsed or said.is_upstream_error or (said.is_conversion_error and seen.subject.kind == "tool"):
        return True
    # With no reason given, only a value that the tool has no cause to refuse is proof.
    is_fair = changed.role is Role.TEXT or value in changed.bounds or (origin and origin.fit >= CERTAIN)
    is_explained = said.names(changed.words) or said.echoes(value) or _blames_another(seen, result, changed)
    if said.is_validation_error:  # of the row that a listed id leads to
        is_listed = origin and origin.source is Source.ANSWER and origin.fit >= LIKELY and changed.role is Role.NAME
        return bool(is_listed) and changed.is_always_required and not is_explained
    return bool(is_fair) and said.is_breakdown and not is_explained and result.ending is not Ending.UNMARKED_ERROR


def _holds_code(seen: Observation, parameter: Parameter) -> bool:
    """Whether it takes a language of its own, by its description, or since a parser refuses even a plain letter."""
    refused = (parameter.item_in(one.case.arguments) for one in seen.failures if one.said.is_parser_error)
    return parameter.role is Role.CODE or (parameter.role is Role.TEXT and PLAIN_TEXT in refused)


@rule(
    "response.always-fails",
    Severity.WARNING,
    on=Replies,
    why="No call worked, and the errors cannot be put down to the arguments. Agents pick the tool and lose a turn.",
    fix="Repair it, or take it off the list.",
)
def always_fails(replies: Replies) -> Iterator[Evidence]:
    seen, subject = replies.seen, replies.seen.subject
    failures = seen.failures
    if subject.kind != "tool" or seen.is_reached or any(result.said.is_outage for result in failures):
        return
    if any(map(lacks_capability, failures)):  # we declared fewer than a host does, as for a baseline that records none
        return
    is_same = len({result.said.without(result.case.arguments) for result in failures}) == 1
    for result in failures:
        said, guessed = result.said, subject.made_up(result.case)
        if result.ending in (Ending.NEEDS_INPUT, Ending.UNMARKED_ERROR) or replies.names_another_tool(result):
            continue
        if not subject.signature.parameters:
            is_unprovoked = said.is_defect or not re.match(_NOTHING_THERE, said.text)
        elif any(one.role in (*NAMING_ROLES, Role.ADDRESS, Role.CODE) for one in guessed):
            is_unprovoked = False
        else:
            is_echoed = any(said.echoes(one.item_in(result.case.arguments)) for one in guessed)
            is_named = any(said.names(one.words) for one in subject.signature.parameters)
            is_sure = all(one.fit >= CERTAIN for one in result.case.origins.values() if one.is_learned)
            is_unprovoked = is_sure and (is_same or not guessed) and not (said.is_refusal or is_echoed or is_named)
        if is_unprovoked:
            yield replies.proven(f"fails whatever it is given, saying {replies.quoted(result)}", result)
            return


@rule(
    "response.default-differs",
    Severity.WARNING,
    on=Replies,
    why="A model that relies on the documented default gets another answer than it was told to expect.",
    fix="Use one constant for the schema, the description and the code. Treat an empty cursor as none.",
)
def default_differs(replies: Replies) -> Iterator[Evidence]:
    seen = replies.seen
    for parameter in seen.subject.signature.parameters:
        default = "" if parameter.role is Role.CURSOR else parameter.default
        for result in seen.working if default is not ABSENT and default is not None else ():
            twin = same_json(parameter.value_in(result.case.arguments), default) and seen.twin(result.case, parameter)
            if not twin or parameter.value_in(twin.case.arguments) is not ABSENT:
                continue
            if same_json(result.reply, twin.reply):
                continue
            given, left_out = (
                {_gist(one, parameter) for one in seen.by_call[side.case.key]} for side in (result, twin)
            )
            if len(given) == len(left_out) == 1 and given != left_out:
                what = "an empty string" if parameter.role is Role.CURSOR else f"its default {_shown(default)}"
                message = f"answers otherwise without {parameter.label} than with {what}"
                yield replies.proven(message, twin, result, key=parameter.label)
                break


def _gist(result: Result, parameter: Parameter) -> str:
    """An answer without what may only repeat the arguments or tell the time."""
    rows, content = main_list(result.rows), mask_volatile(content_of(result.reply))
    if rows and (rows[0].at is not None or rows[0].table == "table*"):
        return one_line(mask_volatile([row.fields for row in rows]))
    text = content if isinstance(content, str) else one_line(content)
    echoes = {*parameter.words, *words_of(str(parameter.default)), "null", "none", "default"}
    words = [word for word in re.findall(r"\w+", text) if not echoes.issuperset(words_of(word))]
    return " ".join(word for word in words if len(word) < 16)  # a long word may be a cursor that holds the arguments
