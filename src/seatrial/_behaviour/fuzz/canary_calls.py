"""Sending canaries, and watching for their effects."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator

from seatrial._behaviour.fuzz import suspicions
from seatrial._behaviour.fuzz.actions import Action, action_of
from seatrial._behaviour.fuzz.canaries import Canary, Places, canaries_for
from seatrial._behaviour.fuzz.episode import NotSentError
from seatrial._behaviour.fuzz.proofs import Suspicion
from seatrial._behaviour.fuzz.runner import ResettingRunner
from seatrial._behaviour.fuzz.values import Tokens, with_text
from seatrial._behaviour.requests import NoAnswerError
from seatrial._behaviour.scenarios.file import Link
from seatrial._behaviour.scenarios.workspace import Workspace
from seatrial._calls.model import Case, Origin, Purpose, Result, Source
from seatrial._calls.parameters import Parameter
from seatrial._calls.planner import Subject
from seatrial._core.json_values import one_line


def targets_in(subjects: Iterable[Subject]) -> list[tuple[Subject, Parameter]]:
    """The parameters to try. One of each name comes first, since tools that share a name tend to share its code."""
    places = [(subject, one) for subject in subjects for one in subject.signature.parameters if len(one.path) < 4]
    rank = {place: sum(other.name == place[1].name for _, other in places[:at]) for at, place in enumerate(places)}
    return sorted(places, key=lambda place: (rank[place] // 2, not place[1].is_required))


class CanarySender:
    def __init__(self, runner: ResettingRunner, tokens: Tokens, places: Places) -> None:
        self._runner, self._tokens, self._places = runner, tokens, places

    def suspicions(self, subject: Subject, base: Case, parameter: Parameter) -> Iterator[Suspicion]:
        """For each rule, the first canary that has its effect in a call that works. Raises NotSentError."""
        action, origin, found = action_of(subject), base.origins.get(parameter.path), set()
        reads, usual = action is Action.READ, parameter.item_in(base.arguments)
        # A value that was not learned from an answer or a file need not name anything that exists.
        makes = not (reads or action is Action.DELETE or (origin and origin.is_learned))
        ways = dict.fromkeys((makes, makes or action is Action.OTHER))  # `init_repository` may take either
        made = (canaries_for(subject, parameter, usual, self._places, reads=reads, makes=way) for way in ways)
        for canary in {(one.value, len(one.plant)): one for group in made for one in group}.values():
            if canary.rule not in found and (result := self._result(subject, base, parameter, canary)):
                found.add(canary.rule)
                yield suspicions.of_canary(canary, parameter, result, self._runner.log)

    def _result(self, subject: Subject, base: Case, parameter: Parameter, canary: Canary) -> Result | None:
        """The call with the canary, if it had its effect and the control did not."""

        def has_effect(value: str, workspace: Workspace) -> Result | None:
            if (case := subject.with_values(base, {parameter: Origin(value, Source.MADE_UP)}, Purpose.CANARY)) is None:
                return None
            with workspace.watching(canary.touches) as touched:
                result = self._runner.run(with_text(case, self._tokens.stand_in, self._tokens.next()))
            if self._runner.dispatcher.pace.is_spent or self._runner.gone:
                raise NotSentError
            if result.sent is None:
                return None
            is_shown = canary.shows and result.call.answered and re.search(canary.shows, one_line(result.reply))
            return result if touched or is_shown else None

        plant = {path: Link(**what) if isinstance(what, dict) else what for path, what in canary.plant.items()}
        with Workspace(self._runner) as workspace, contextlib.suppress(NoAnswerError):
            workspace.plant(plant)
            result = has_effect(canary.value, workspace)
            return result if result and not (canary.control and has_effect(canary.control, workspace)) else None
        return None
