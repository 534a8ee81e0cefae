"""Planning calls from learned values: the next try at a tool that has not answered, and more ids for one that has."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from seatrial._calls.complaints import example_values, values_in_form
from seatrial._calls.model import CERTAIN, LIKELY, PROVEN, Case, Origin, Purpose, Result, Source
from seatrial._calls.names import word_set
from seatrial._calls.parameters import FIXED_ROLES, NAMING_ROLES, Parameter, Role
from seatrial._calls.planner import Subject
from seatrial._calls.pool import ValuePool, may_send, mirrored_arguments
from seatrial._calls.rows import Row
from seatrial._calls.server_files import ServerFiles
from seatrial._core.json_values import ABSENT, Json, JsonObject

_MOST_OPTIONS = 12  # for one parameter in one choice
_UNFILLED = (*FIXED_ROLES, Role.CURSOR, Role.STRUCTURE)
_MADE_UP_FIT = {Role.NAME: 5, Role.PATH: 20, Role.FOLDER: 20}
_LEAVES_FOLDER = r"^[/\\~]|^[A-Za-z]:[/\\]|\.\."
_RELATIVE = r"(?i)\bbe (?:a )?relative\b|\b(?:not|never) (?:be )?(?:an )?absolute|\babsolute paths? (?:is|are) not"
_SOURCES, _DESTINATIONS = word_set("from source src"), word_set("to target destination dest dst")
_SAME_ROW = 30
_BLAMED, _FAILED_COLUMN = 70, 9


class Values:
    """Chooses values for one run's calls. The same answers always lead to the same choices."""

    def __init__(self, pool: ValuePool, files: ServerFiles) -> None:
        self.pool, self.files = pool, files
        self.completions: dict[Parameter, list[Origin]] = {}
        pool.add("its settings", [files.settings_row()], Source.SERVER)

    def learn_completions(self, parameter: Parameter, values: Sequence[str], context: JsonObject) -> list[Origin]:
        """Keep what the server suggests for an argument of a prompt or template. Tools may take the same."""
        kept = [one for one in values if self.pool.may_keep(parameter.name, one) and may_send(parameter, one, CERTAIN)]
        rows = [Row({parameter.name: one}, parameter.entity, "*", parents=context) for one in kept]
        self.pool.add("completions", rows, Source.SERVER)
        self.completions[parameter] = [
            Origin(one, Source.COMPLETION, 100, "completions", row, parameter.name)
            for one, row in zip(kept, rows, strict=True)
        ]
        return self.completions[parameter]

    def options(self, subject: Subject, parameter: Parameter, results: Sequence[Result]) -> list[Origin]:
        """The values to try, best first. A value that `results` blame, or whose kind gave nothing, comes later."""
        if given := subject.given(parameter):
            return [given]
        penalties: Counter[object] = Counter()
        offered = [*self.offered(subject, parameter), *self._asked_for(subject, parameter, results)]
        offered = [origin for origin in offered if self.permits(subject, parameter, origin)]
        for result in results:
            if (value := parameter.item_in(result.case.arguments)) is not ABSENT and not result.has_data:
                origin = result.case.origins.get(parameter.path)
                if origin and origin.source is Source.FRESH and _repeats_only_others(subject, parameter, result):
                    continue  # the new name may have been right
                penalties[str(value)] += _BLAMED if is_blamed(subject, parameter, result) else _FAILED_COLUMN
                penalties[origin.column if origin else "", None] += _FAILED_COLUMN

        is_relative = parameter.is_relative or _wants_relative_path(parameter, results)

        def worth(origin: Origin) -> int:
            misfit = _BLAMED * (is_relative and os.path.isabs(str(origin.value)))
            return origin.fit - penalties[str(origin.value)] - penalties[origin.column or None, None] - misfit

        best: dict[str, Origin] = {}
        for origin in sorted(offered, key=worth, reverse=True):
            has_room = len(best) < _MOST_OPTIONS or origin.source is Source.MADE_UP  # its refusal may list the values
            if has_room and str(origin.value) not in best and subject.fits(parameter, origin.value):
                best[str(origin.value)] = origin._replace(rank=worth(origin))
        return list(best.values())

    def permits(self, subject: Subject, parameter: Parameter, origin: Origin) -> bool:
        """Whether a subject that takes learned values may get this one."""
        return True

    def offered(self, subject: Subject, parameter: Parameter) -> Iterator[Origin]:
        """Every value that the catalog, the pool and the server's files have for a parameter."""
        if (sample := parameter.item_in(subject.signature.sample)) is not ABSENT:
            is_declared = sample in parameter.members or sample == parameter.default
            source = Source.CATALOG if is_declared else Source.MADE_UP
            yield Origin(sample, source, 56 if is_declared else _MADE_UP_FIT.get(parameter.role, 55))
        if parameter.role in _UNFILLED:
            return
        if subject.kind != "tool":  # its arguments are all strings, though some must spell a number
            yield Origin("1", Source.MADE_UP, 4)
        elif not parameter.allows("string") and not parameter.members:  # a place in a list may count from 0
            yield Origin(0, Source.MADE_UP, 4)
        yield from (Origin(member, Source.CATALOG, 40) for member in parameter.members)
        yield from self.completions.get(parameter, ())
        yield from self.pool.candidates(parameter)
        if parameter.role in (Role.PATH, Role.FOLDER):
            yield from self.files.candidates(parameter)
        if parameter.is_sql or parameter.words == ("expression",):
            yield Origin("SELECT 1" if parameter.is_sql else "1 + 2", Source.MADE_UP, LIKELY + 3)
        if parameter.role is Role.FORMATTED:
            dates = (one for one in values_in_form(parameter.description) if isinstance(one, str))
            yield from _harmless(parameter, dates, Source.MADE_UP, LIKELY)
        if not parameter.members:
            yield from _harmless(parameter, example_values(parameter.description), Source.CATALOG, LIKELY)

    def _asked_for(self, subject: Subject, parameter: Parameter, results: Sequence[Result]) -> Iterator[Origin]:
        """What the errors about this parameter list, give as an example, or describe."""
        for result in results if parameter.role not in _UNFILLED else ():
            if result.failed and not result.said.is_defect and is_blamed(subject, parameter, result):
                said = result.said
                yield from _harmless(parameter, said.listed, Source.LISTED_IN_ERROR, CERTAIN + 1)
                examples = [value for value in said.examples if value != parameter.name]
                yield from _harmless(parameter, examples, Source.EXAMPLE_IN_ERROR, LIKELY + 2)
                yield from _harmless(parameter, said.in_form, Source.EXAMPLE_IN_ERROR, LIKELY + 1)

    def next_try(self, subject: Subject, results: Sequence[Result], least_fit: int) -> Case | None:
        """The most promising call not yet made that has a value of at least this fit."""
        parameters = [one for one in subject.signature.parameters if one.role not in _UNFILLED]
        has_answered = any(result.succeeded for result in results)
        needed = [one for one in parameters if one.is_always_required]
        asked = [] if has_answered else [one for one in parameters if one not in needed and _is_missed(one, results)]
        leading = needed if has_answered else [one for one in parameters if one in needed or _is_near(subject, one)]
        options = {one: self.options(subject, one, results) for one in dict.fromkeys((*leading, *asked))}
        tried = {result.case.key for result in results}
        choices = []
        for lead in leading:
            for origin in (one for one in options[lead] if one.fit >= least_fit):
                # An optional parameter that an error asks for is tried alone first, as another may do in its place.
                for others in (needed, needed + asked) if asked else (needed,):
                    chosen = {one: options[one][0] for one in others if options[one]}
                    beside = self._row_of(subject, origin, others)
                    # A name that is to be new must not give way to one that the row has already.
                    chosen |= {
                        one: value for one, value in beside.items() if one not in chosen or chosen[one].rank <= PROVEN
                    }
                    chosen = _with_two_ends(chosen | {lead: origin}, options) | {lead: origin}
                    worth = sum(chosen[one].rank for one in needed if one in chosen)
                    worth += 0 if lead in needed else origin.rank - 100 + 80 * (lead in asked)
                    choices.append((worth - (len(chosen) - len(needed)), chosen))
        for _, chosen in sorted(choices, key=lambda choice: -choice[0]):
            if (case := subject.with_values(_with_items(subject), chosen, Purpose.FOLLOW_UP)) and case.key not in tried:
                return case
        return None

    def _row_of(self, subject: Subject, origin: Origin, parameters: Iterable[Parameter]) -> dict[Parameter, Origin]:
        found = {one: self.pool.beside(origin, one) for one in parameters if one.role in NAMING_ROLES}
        kept = {one: value for one, value in found.items() if value and self.permits(subject, one, value)}
        return {
            one: value._replace(rank=value.fit + _SAME_ROW) for one, value in kept.items() if not subject.given(one)
        }

    def with_value(self, subject: Subject, base: Case, parameter: Parameter, origin: Origin) -> Case | None:
        """`base` with one value changed, and with it the names that belong to the same row."""
        signature = subject.signature
        present = [one for one in signature.parameters if one.value_in(base.arguments) is not ABSENT]
        chosen = {one: Origin(value, origin.source, CERTAIN) for one, value in mirrored_arguments(origin, signature)}
        chosen |= self._row_of(subject, origin, present) if parameter.role in NAMING_ROLES else {}
        chosen = {one: value for one, value in chosen.items() if not subject.given(one)} | {parameter: origin}
        case = subject.with_values(base, chosen, Purpose.FOLLOW_UP)
        return case and replace(case, parameter=parameter.label)

    def other_values(self, subject: Subject, parameter: Parameter, results: Sequence[Result]) -> Iterator[Origin]:
        """Further values of the kinds that have worked, or that surely should, the most unlike each other first."""
        used = [(result, result.case.origins.get(parameter.path)) for result in results]
        working = {origin.column for result, origin in used if origin and result.succeeded}
        rank = {column: 0 for column in working if column}
        known = (*self.offered(subject, parameter), *self._asked_for(subject, parameter, results))
        offered = [one for one in known if one.source is not Source.MADE_UP]
        fields = {one.column: one.field for one in offered}
        worked = {(fields.get(column), one.fit) for column in rank for one in offered if one.column == column}
        pending = [one for one in offered if one.column in rank or one.fit >= CERTAIN or (one.field, one.fit) in worked]
        if not rank and not pending:
            pending = [one for one in offered if one.fit >= LIKELY + 2]
        # Of two sources of one value, only the list of the things themselves proves that it exists.
        pending.sort(key=lambda one: not (one.row and one.row.table and one.field in one.row.identifiers()))
        sent = {_identity(origin) for _, origin in used if origin}
        covered = {trait for _, origin in used if origin for trait in _traits(origin)}
        traits = {_identity(one): (one, _traits(one)) for one in reversed(pending) if _identity(one) not in sent}
        left = list(reversed(traits.values()))
        while left:
            # With nothing new to see, the last row is as telling as the next.
            at = max(range(len(left)), key=lambda at: (len(left[at][1] - covered), at if len(left) % 2 else -at))
            origin, own = left.pop(at)
            covered |= own
            yield origin


def _with_two_ends(
    chosen: dict[Parameter, Origin], options: Mapping[Parameter, Sequence[Origin]]
) -> dict[Parameter, Origin]:
    """The values, with another destination if it is the same as the source."""
    sources = [origin.value for one, origin in chosen.items() if not _SOURCES.isdisjoint(one.words)]
    for one in [one for one in chosen if not _DESTINATIONS.isdisjoint(one.words) and chosen[one].value in sources]:
        chosen[one] = next((other for other in options.get(one, ()) if other.value not in sources), chosen[one])
    return chosen


def is_blamed(subject: Subject, parameter: Parameter, result: Result) -> bool:
    """Whether a failed call's error is about this parameter's value."""
    if (value := parameter.item_in(result.case.arguments)) is ABSENT or not (result.failed or result.tells_of_absence):
        return False
    said = result.said
    return said.names(parameter.words) or said.echoes(value) or subject.made_up(result.case) == [parameter]


def _repeats_only_others(subject: Subject, parameter: Parameter, result: Result) -> bool:
    """Whether an error repeats the value of another parameter, and not this one's."""
    values = {one: one.item_in(result.case.arguments) for one in subject.signature.having(*NAMING_ROLES)}
    echoed = [one for one, value in values.items() if result.failed and result.said.echoes(value)]
    return bool(echoed) and parameter not in echoed


def _wants_relative_path(parameter: Parameter, results: Sequence[Result]) -> bool:
    """Whether an absolute path was refused for being one."""
    return parameter.role in (Role.PATH, Role.FOLDER) and any(
        result.failed
        and os.path.isabs(str(parameter.item_in(result.case.arguments)))
        and re.search(_RELATIVE, result.said.text)
        for result in results
    )


def _is_near(subject: Subject, parameter: Parameter) -> bool:
    """Whether it can be given without adding an optional object around it."""
    holders = (one for one in subject.signature.parameters if one.path == parameter.path[:1])
    return len(parameter.path) == 1 or any(one.is_required for one in holders)


def _with_items(subject: Subject) -> Case:
    """The plainest call, with an item in each required list whose items have no parameters to fill."""
    case, signature = subject.valid[0], subject.signature
    for one in signature.having(Role.STRUCTURE):
        has_members = any(other.path[:-2] == one.path for other in signature.parameters)
        if one.value_in(case.arguments) == [] and not has_members and one.value_in(signature.sample) is not ABSENT:
            case = replace(case, arguments=signature.changed(case.arguments, one, one.value_in(signature.sample)))
    return case


def _is_missed(parameter: Parameter, results: Sequence[Result]) -> bool:
    lacking = (result for result in results if result.failed and parameter.value_in(result.case.arguments) is ABSENT)
    return any(result.said.names(parameter.words) for result in lacking)


def _harmless(parameter: Parameter, values: Iterable[Json], source: Source, fit: int) -> Iterator[Origin]:
    for value in list(values)[:_MOST_OPTIONS]:
        if may_send(parameter, value, 0) and not re.search(_LEAVES_FOLDER, str(value)):
            yield Origin(value, source, fit, source.name)


def _identity(origin: Origin) -> tuple[Json, ...]:
    """The same id under two parents is two things."""
    parents: Mapping[str, Json] = origin.row.parents if origin.row and origin.row.table else {}
    return str(origin.value), *(str(value) for value in parents.values() if str(value) != str(origin.value))


def _traits(origin: Origin) -> set[object]:
    """What may set a row apart for the server's code: the look of its id, and which fields are empty or switched."""
    marks = {
        "a" if char.islower() else "A" if char.isupper() else "0" if char.isdigit() else char
        for char in str(origin.value)
    }
    traits: set[object] = {*marks, origin.column}
    for key, value in origin.row.fields.items() if origin.row else ():
        is_label = key != origin.field and isinstance(value, str) and re.fullmatch(r"[A-Za-z_-]{1,12}", value)
        traits.add((key, value if is_label or isinstance(value, bool) else type(value), not value))
    return traits | ({tuple(origin.row.fields), *origin.row.parents.items()} if origin.row else set())
