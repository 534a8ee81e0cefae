"""From a suspected fault to its proof: a workflow that fails on a fresh state, with the fewest calls and values.

The proof is an ordinary scenario, so what `--save-scenarios` writes is what was seen to fail.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seatrial._behaviour.fuzz.evidence import restated
from seatrial._behaviour.fuzz.runner import ResettingRunner
from seatrial._behaviour.fuzz.values import Tokens
from seatrial._behaviour.paths import path_text
from seatrial._behaviour.requests import Expect, Replayer
from seatrial._behaviour.scenarios.file import Promise, scenarios_from
from seatrial._behaviour.scenarios.run import FAILED, StepError, first_failure
from seatrial._behaviour.scenarios.workspace import FOLDER, SCRATCH, Workspace
from seatrial._calls.model import LIKELY, Ending, Result
from seatrial._calls.parameters import NAMING_ROLES, Parameter, Role
from seatrial._calls.permissions import surely_reads
from seatrial._calls.planner import Subject
from seatrial._calls.pool import fit_of
from seatrial._core.errors import FileError
from seatrial._core.findings import Finding
from seatrial._core.json_values import ABSENT, Json, JsonObject, map_strings, one_line, strings_in
from seatrial._snapshot.model import FullSnapshot

_MOST_EARLIER_CALLS = 60
_TRIES_WITH_FEWER_CALLS, _TRIES_WITH_SMALLER_VALUES, _TRIES_AFTER_A_CRASH = 16, 24, 10
_SCENARIO_SYNTAX = r"\$\{(?:env:|SEATRIAL_|steps)|\$steps\["  # in a server's own value, it would be filled in


class Step(NamedTuple):
    """A call that was made, and what must hold of it. In an assertion's value, a Result stands for its answer."""

    result: Result
    expect: Expect | None = None  # by default, as it ended
    assertions: tuple[JsonObject, ...] = ()
    free_of: str = ""
    untouched: tuple[str, ...] = ()
    promised_by: Promise | None = None
    is_needed: bool = True  # or else it may only be what leads up to the fault


@dataclass(frozen=True)
class Suspicion:
    """A finding, and the steps of which the last goes wrong."""

    finding: Finding
    steps: Sequence[Step]
    earlier: Sequence[Result] = ()  # all calls on the same state
    plant: Mapping[str, Json] = field(default_factory=dict)
    is_certain: bool = False  # it stands even if it cannot be written as a workflow
    fails_alone: bool = False  # the last call must fail without the others too, which may have used something up


class Proof(NamedTuple):
    finding: Finding
    workflow: JsonObject | None


class _Failure(NamedTuple):
    error: StepError
    results: list[Result]
    stem: str


class Prover:
    def __init__(
        self,
        runner: ResettingRunner,
        snapshot: FullSnapshot,
        subjects: Mapping[tuple[str, str], Subject],
        tokens: Tokens,
        places: Mapping[str, str],
    ) -> None:
        """`places` are the folders that `FOLDER` and `SCRATCH` stand for."""
        self._runner, self._subjects, self._tokens, self._places = runner, subjects, tokens, places
        self._replayer, self._capabilities = Replayer(runner, snapshot), snapshot.client_capabilities
        self._folders = {folder: placeholder for placeholder, folder in places.items()}

    def note_folder(self, folder: str) -> None:
        """The server's folder is this one now, as `${SEATRIAL_TMP}` is another for each start."""
        self._folders[folder] = FOLDER

    def prove(self, suspicion: Suspicion) -> Proof | None:
        """None if the fault does not show again."""
        candidates = [self._with_earlier(suspicion, everything) for everything in (False, True)]
        for steps in candidates[: 1 + (len(candidates[1]) > len(candidates[0]))]:
            if _can_be_written(steps) and (failure := self._fails(self._workflow(suspicion, steps), afresh=True)):
                break
        else:
            return Proof(suspicion.finding, None) if suspicion.is_certain else None
        alone = [*(step for step in steps if not step.is_needed), Step(steps[-1].result, "success")]
        if suspicion.fails_alone and not self._fails(self._workflow(suspicion, alone), afresh=True):
            return None
        steps, failure = self._with_fewer_calls(suspicion, steps, failure)
        workflow = self._workflow(suspicion, steps)
        # Each try costs a start after a crash, and the whole timeout after a hang.
        ending = failure.results[-1].ending
        tries = {Ending.TIMEOUT: 0, Ending.CRASH: _TRIES_AFTER_A_CRASH}.get(ending, _TRIES_WITH_SMALLER_VALUES)
        if (smaller := self._with_smaller_values(workflow, tries)) != workflow:
            again = self._fails(smaller, afresh=True)
            workflow, failure = (smaller, again) if again else (workflow, failure)
        return Proof(self._restated(suspicion.finding, workflow, failure), workflow)

    def _with_earlier(self, suspicion: Suspicion, everything: bool) -> list[Step]:
        """The steps, after the writes that made what they name; or after every write, and the reads that gave names."""
        steps = list(suspicion.steps)
        own = {step.result for step in steps}
        order = {result: at for at, result in enumerate(suspicion.earlier)}
        # Nothing may come between the steps that show the fault, or it would get the blame for another's write.
        start = next(at for at, step in enumerate(steps) if step.is_needed)
        last = order.get(steps[start].result, 0)
        added: list[Result] = []
        wanted = {str(value) for step in steps for value in self._names_in(step.result)}
        for result in reversed(suspicion.earlier[:last]):
            is_write = result.case.kind == "tool" and not surely_reads(self._subject(result).item)
            if result in own or not result.succeeded or len(added) >= _MOST_EARLIER_CALLS:
                continue
            if is_write and (everything or self._introduces(result, wanted)):
                added.append(result)
                wanted |= set(map(str, self._names_in(result)))
        for result in suspicion.earlier[:last] if everything else ():
            if gives := wanted & {str(row.fields[key]) for row in result.rows for key in row.identifiers()}:
                wanted -= gives
                added += [result] if result not in own and result not in added else []
        leading = [*steps[:start], *(Step(result, "either", is_needed=False) for result in added)]
        return [*sorted(leading, key=lambda step: order.get(step.result, 0)), *steps[start:]]

    def _introduces(self, result: Result, names: set[str]) -> bool:
        sent = set(map(str, self._names_in(result)))
        given = {str(row.fields[key]) for row in result.rows[:3] for key in row.identifiers()} - sent
        return bool(names & given) or bool(
            self._tokens.found_in(result.case.key) & self._tokens.found_in(" ".join(names))
        )

    def _subject(self, result: Result) -> Subject:
        return self._subjects[result.case.kind, result.case.name]

    def _names_in(self, result: Result) -> Iterator[Json]:
        parameters = self._subject(result).signature.having(*NAMING_ROLES, Role.TEXT)
        return (value for one in parameters if (value := one.item_in(result.case.arguments)) is not ABSENT)

    def _workflow(self, suspicion: Suspicion, steps: Sequence[Step]) -> JsonObject:
        found, entries, references = suspicion.finding, [], dict[str, str]()
        for index, step in enumerate(steps):
            case = step.result.case
            arguments = self._with_references(step.result, steps[:index], references)
            entry = (
                {"resource": case.request()[1]["uri"]}
                if case.kind in ("resource", "template")
                else {case.kind: case.name, "args": arguments}
            )
            entry |= {
                "answers": {"form": "accept"} if step.result.call.asked else None,
                "expect": step.expect or ("success" if step.result.succeeded else "either"),
                "assertions": [_written(one, steps[:index], references) for one in step.assertions],
                **{key: getattr(step, key) for key in ("free_of", "promised_by")},
                "untouched": list(step.untouched),
            }
            entries.append({key: value for key, value in entry.items() if value and value != "success"})
        head = {"id": found.id, "description": f"{found.name} {found.message}".strip()}
        body = {"plant": dict(suspicion.plant), "steps": entries}
        portable: JsonObject = map_strings({key: part for key, part in body.items() if part}, self._portable)
        return head | ({"unique": self._tokens.stem} if self._tokens.stem in one_line(portable) else {}) | portable

    def _portable(self, text: str) -> str:
        for folder, placeholder in sorted(self._folders.items(), key=lambda entry: -len(entry[0])):
            text = text.replace(folder, placeholder)
            # Above the server's folder, a marker is named from there.
            if placeholder == FOLDER and os.path.dirname(folder) != os.sep:
                text = text.replace(f"{os.path.dirname(folder)}/seatrial-", f"{FOLDER}/../seatrial-")
        return text

    def _with_references(self, result: Result, earlier: Sequence[Step], references: dict[str, str]) -> JsonObject:
        """The arguments, with a reference for each name that an earlier step's answer gave."""
        signature, arguments = self._subject(result).signature, result.case.arguments
        for parameter in signature.having(*NAMING_ROLES):
            value = parameter.item_in(arguments)
            if place := next(self._places_of(parameter, value, earlier), ""):
                references[str(value)] = place
                arguments = signature.changed(
                    arguments, parameter, [place, *parameter.value_in(arguments)[1:]] if parameter.is_list else place
                )
        return arguments

    def _places_of(self, parameter: Parameter, value: Json, earlier: Sequence[Step]) -> Iterator[str]:
        for index, step in enumerate(earlier) if value is not ABSENT else ():
            is_echo = str(value) in map(str, self._names_in(step.result))
            for at, row in enumerate(step.result.rows) if not is_echo else ():
                for key in (key for key, held in row.fields.items() if str(held) == str(value)):
                    # A small number may be anything's, so its name must fit too.
                    if len(str(value)) > 4 or fit_of(parameter, key, row.entity, row.is_bare) >= LIKELY:
                        yield f"$steps[{index}].{path_text(('rows', at, key))}"

    def _fails(self, workflow: JsonObject, *, afresh: bool) -> _Failure | None:
        """How the workflow's last step fails, if that is where it does."""
        if afresh and not self._runner.is_fresh:
            self._runner.reset()
        try:
            (scenario,) = scenarios_from(one_line(workflow), "the proof")
        except FileError:
            return None
        scenario = scenario._replace(capabilities=self._capabilities)
        results, stem = list[Result](), self._tokens.next_stem()
        with Workspace(self._runner, scenario.unique, fresh=stem, scratch=self._places[SCRATCH]) as workspace:
            error = first_failure(scenario, self._replayer, workspace, [], results)
        self._runner.is_fresh &= not any(
            step.untouched or step.promised_by == "readOnlyHint" for step in scenario.steps
        )
        is_last = error and error.index == len(scenario.steps) - 1 and len(results) == len(scenario.steps)
        # A client takes a failure without isError for a success, but the steps after it then prove nothing.
        is_derailed = any(
            "expect" not in step and result.ending is Ending.UNMARKED_ERROR
            for step, result in zip(workflow["steps"][:-1], results, strict=False)
        )
        return (
            _Failure(error, results, stem)
            if error and is_last and not is_derailed and (error.rule is FAILED or error.lost_server)
            else None
        )

    def _with_fewer_calls(
        self, suspicion: Suspicion, steps: list[Step], failure: _Failure
    ) -> tuple[list[Step], _Failure]:
        """Drop the steps that only lead up to the fault, in ever smaller groups."""
        size, tries = sum(not step.is_needed for step in steps), _TRIES_WITH_FEWER_CALLS
        while size and tries:
            spare = [step for step in steps if not step.is_needed]
            for start in range(0, len(spare), size):
                dropped = {step.result for step in spare[start : start + size]}
                fewer = [step for step in steps if step.is_needed or step.result not in dropped]
                if tries and (again := self._fails(self._workflow(suspicion, fewer), afresh=True)):
                    steps, failure = fewer, again
                tries = max(tries - 1, 0)
            size = min(size, sum(not step.is_needed for step in steps) + 1) // 2
        return steps, failure

    def _with_smaller_values(self, workflow: JsonObject, tries: int) -> JsonObject:
        """Drop optional arguments and shorten texts. Each try brings new tokens, so none needs a fresh state."""
        if workflow["steps"][-1].get("expect") == "error":
            return workflow  # smaller arguments may be valid, and the server would then be right to take them
        tried = {one_line(workflow)}
        while len(tried) <= tries:
            if (smaller := next((one for one in self._smaller(workflow) if one_line(one) not in tried), None)) is None:
                break
            tried.add(one_line(smaller))
            workflow = smaller if self._fails(smaller, afresh=False) else workflow
        return workflow

    def _smaller(self, workflow: JsonObject) -> Iterator[JsonObject]:
        steps = workflow["steps"]
        checked = one_line([step.get("assertions") for step in steps])
        # Where the fault is that nothing changes, a call with fewer arguments might be right to change nothing.
        awaits_change = any(one["condition"] == "not_same_data" for one in steps[-1].get("assertions", ()))
        for step in steps:
            subject = self._subjects.get(("tool", step.get("tool", "")))
            for parameter in subject.signature.parameters if subject else ():
                value = parameter.value_in(step.get("args", {}))
                if value is ABSENT or subject is None:
                    continue
                is_decisive = step.get("promised_by") == "inputSchema" or parameter.role is Role.SIZE
                if not (parameter.is_required or is_decisive or awaits_change or one_line(value) in checked):
                    less = {**step, "args": subject.signature.changed(step["args"], parameter, ABSENT)}
                    yield {**workflow, "steps": [less if one == step else one for one in steps]}
                if (
                    parameter.role is Role.TEXT
                    and isinstance(value, str)
                    and "seatrial" not in value
                    and not re.search(_SCENARIO_SYNTAX, value)
                ):
                    for text in self._shorter(value):
                        if subject.signature.fits(parameter, text):
                            yield {**workflow, "steps": _with_value(steps, value, text)}

    def _shorter(self, text: str) -> Iterator[str]:
        """The least of a text, or else the text without a half or a quarter. A token at its start stays."""
        token = re.match(rf"(?:{self._tokens.stem}[a-z]{{4}} ?)?", text)
        head, rest = (token[0], text[token.end() :]) if token else ("", text)
        if len(rest) > 1:
            yield head.strip() or "a"
        for parts in (2, 4) if len(rest) > 1 else ():
            size = -(-len(rest) // parts)
            for start in range(0, len(rest), size):
                if (shorter := (head + rest[:start] + rest[start + size :]).strip()) and "  " not in shorter:
                    yield shorter

    def _restated(self, found: Finding, workflow: JsonObject, failure: _Failure) -> Finding:
        def renamed(text: str) -> str:
            text = text.replace(failure.stem, self._tokens.stem).replace(FOLDER, self._places.get(FOLDER, ""))
            return text.replace(self._places[SCRATCH], "<tmp>").replace(SCRATCH, "<tmp>")

        return restated(found, workflow, failure.error, failure.results, renamed)


def _can_be_written(steps: Sequence[Step]) -> bool:
    """Whether no value of the server's would be read as part of a scenario's own syntax."""
    values = [[step.result.case.arguments, step.result.case.name, list(step.assertions)] for step in steps]
    return not any(re.search(_SCENARIO_SYNTAX, text) for _, text in strings_in(values))


def _written(assertion: JsonObject, earlier: Sequence[Step], references: Mapping[str, str]) -> JsonObject:
    value = assertion.get("value")
    if isinstance(value, Result):
        value = f"$steps[{max(at for at, step in enumerate(earlier) if step.result is value)}].response"
    elif isinstance(value, dict):
        value = {key: references.get(str(inner), inner) for key, inner in value.items()}
    return assertion | {"value": value}


def _with_value(value: Json, old: str, new: str) -> Json:
    return map_strings(value, lambda text: new if text == old else text)
