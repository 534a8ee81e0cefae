"""The order of a fuzz run: reach what has not been reached, then test each tool, then wander."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import NamedTuple, TypeVar

from seatrial._behaviour.fuzz import suspicions
from seatrial._behaviour.fuzz.actions import Action, action_of, calling_order, gives_new_id, thing_of
from seatrial._behaviour.fuzz.canaries import Places
from seatrial._behaviour.fuzz.canary_calls import CanarySender, targets_in
from seatrial._behaviour.fuzz.effect import Effect
from seatrial._behaviour.fuzz.episode import Episode, NotSentError
from seatrial._behaviour.fuzz.experiments import Experiments, random_case
from seatrial._behaviour.fuzz.proofs import Prover
from seatrial._behaviour.fuzz.runner import ResettingRunner
from seatrial._behaviour.fuzz.suspects import Suspects
from seatrial._behaviour.fuzz.values import FreshValues, Tokens, with_text
from seatrial._behaviour.probe.coverage import Reach
from seatrial._behaviour.probe.observation import Observation
from seatrial._behaviour.probe.prober import Probe
from seatrial._behaviour.probe.search import Search
from seatrial._behaviour.scenarios.workspace import FOLDER, SCRATCH
from seatrial._calls.model import Case, Origin, Purpose, Source
from seatrial._calls.parameters import Role
from seatrial._calls.permissions import is_read_only
from seatrial._calls.planner import Subject

_EPISODE_CALLS = 1_000  # then all that was kept of them is let go
_PASSES = 5  # over the tools that write and have not been reached
_KEPT_FOR_PROOFS = 0.1  # of the calls
_RANDOM_STEPS = 40
_RANDOM_CALLS = 400  # on one state, since each is kept, and answers grow with the data

_Item = TypeVar("_Item")


class _Phase(NamedTuple):
    name: str
    share: float  # of the calls that are left
    run: Callable[[], None]


class Fuzzer:
    """`probe` has made no call yet. Its leave says which tools may be called."""

    def __init__(self, probe: Probe, runner: ResettingRunner, seed: int) -> None:
        self._first_probe, self._runner, self._random = probe, runner, Random(seed)
        self._pace = runner.dispatcher.pace
        self._most_calls = self._pace.most_calls or 0
        self._may_write = runner.dispatcher.leave.every_tool
        self._tokens = Tokens(self._random)
        self._subjects = {key: seen.subject for key, seen in probe.observations.items()}
        self._recipes: dict[str, Case] = {}
        self._fruitless = Counter[str]()
        self._varied: set[tuple[str, str]] = set()
        self._done: set[tuple[str, ...]] = set()  # a phase, and the tool or parameter that it has finished with
        files, scratch = probe.values.files, probe.folders.scratch
        folder = "".join(files.data_folders[:1])
        self._places = Places(
            scratch, folder, tuple(files.data_folders), runner.overlay is not None, f"{self._tokens.stem}mark"
        )
        places = {SCRATCH: scratch} | ({FOLDER: folder} if folder else {})
        self._prover = Prover(runner, probe.snapshot, self._subjects, self._tokens, places)
        self._makers: set[str] = set()  # the tools that make things, though their names do not say so
        self.slow: set[str] = set()  # tools that read, and get no more calls once they have answered
        self._episode = self._episode_on(probe)
        self.suspects = Suspects(self._prover, self._pace)
        self.reached: set[str] = set()
        self.in_vain: dict[str, Observation] = {}  # by tool that was not reached, its last tries
        self.chained: set[str] = set()  # the tools whose effects were looked at
        self.unfinished: list[str] = []  # the phases that ran out of calls

    def run(self) -> None:
        """Stops early only for Ctrl-C. What was proved by then is in `suspects`."""
        first: list[_Phase] = [
            _Phase("the tools that read", 0.4 if self._may_write else 1.0, self._test_readers),
            _Phase("reaching the tools that write", 1.0, self._reach_writers),
        ]
        resumable = [
            _Phase("the chains of calls", 0.55, self._chain),
            _Phase("the canaries", 0.6, self._send_canaries),
            _Phase("the variations", 1.0, self._vary),
        ]
        try:
            self.unfinished = [phase.name for phase in first if not self._finishes(phase)]
            # What one phase leaves of its share goes to those that were cut short.
            cut_short = [phase for phase in resumable if not self._finishes(phase)]
            self.unfinished += [phase.name for phase in cut_short if not self._finishes(phase._replace(share=1.0))]
            # Random calls find the least, so only a bound of the user's own is used up on them.
            ample = self._pace.calls / 2 / max(self._most_calls - self._pace.calls, 1)
            self._finishes(_Phase("", 1.0 if self._first_probe.settings.max_calls else min(ample, 1.0), self._wander))
        finally:
            self._count_reached()
            self.suspects.keep_the_certain()

    def _finishes(self, phase: _Phase) -> bool:
        """Run a phase and prove what it suspects. False if its calls ran out."""
        if (left := int(self._most_calls * (1 - _KEPT_FOR_PROOFS)) - self._pace.calls) < 0:
            return False
        self._pace.most_calls = self._pace.calls + max(int(left * phase.share), 1)
        with contextlib.suppress(NotSentError):
            phase.run()
        has_finished = not self._pace.is_spent
        self._collect(is_unwritten=phase.run == self._test_readers)
        self._prove()
        return has_finished

    def _left_to_do(self, phase: str, items: Iterable[_Item], key: Callable[[_Item], str]) -> Iterator[_Item]:
        """The items that a phase has not finished with. One counts as finished if calls are left after it."""
        for item in items:
            if (phase, key(item)) not in self._done:
                yield item
                if self._is_over:
                    return
                self._done.add((phase, key(item)))

    def _reached_writers(self, phase: str) -> Iterator[Subject]:
        return self._left_to_do(
            phase, (one for one in self._writers() if one.name in self._recipes), lambda one: one.name
        )

    def reach(self) -> Reach:
        probe = self._episode.probe
        tools = {name: Observation(subject) for (kind, name), subject in self._subjects.items() if kind == "tool"}
        return probe.reach({name: self.in_vain.get(name, seen) for name, seen in tools.items()}, self.reached)

    @property
    def _is_over(self) -> bool:
        return self._pace.is_spent or self._runner.gone is not None

    def _episode_on(self, probe: Probe) -> Episode:
        for folder in probe.values.files.data_folders[:1]:
            self._prover.note_folder(folder)
        values = FreshValues(probe, self._tokens, guards_working_folder=not self._runner.overlay)
        episode = Episode(probe, self._runner, values, self._tokens, self._recipes, self._fruitless)
        self._leave_out_slow(episode)
        return episode

    def _leave_out_slow(self, episode: Episode) -> None:
        self.slow |= {seen.subject.name for seen in episode.readers if seen.is_slow}
        episode.readers = [seen for seen in episode.readers if seen.subject.name not in self.slow]

    def _fresh_episode(self) -> Episode:
        """Judge the calls so far, and start again on a fresh state, with the tools that read reached."""
        self._collect()
        self._prove()
        if not self._runner.is_fresh or len(self._runner.log) > _RANDOM_CALLS:
            self._runner.reset()
        self._episode = self._episode_on(self._first_probe.renewed())
        self._begin()
        return self._episode

    def _begin(self) -> None:
        episode = self._episode
        episode.probe.begin(episode.readers)
        episode.reach_readers()
        self._leave_out_slow(episode)

    def _sound_episode(self) -> Episode:
        """The current episode, unless it has grown long or has something to prove."""
        is_spent = self.suspects.pending or len(self._runner.log) > _EPISODE_CALLS or self._episode.is_outdated
        return self._fresh_episode() if is_spent else self._episode

    def _collect(self, *, is_unwritten: bool = False) -> None:
        episode, log = self._episode, self._runner.log
        episode.probe.finish()
        self._count_reached()
        if not episode.is_outdated:
            for seen in dict.fromkeys((*episode.readers, *episode.planned.values(), *episode.probe.tools.values())):
                self.suspects.add(suspicions.of_answers(episode, seen, log, is_unwritten=is_unwritten))

    def _count_reached(self) -> None:
        episode = self._episode
        for seen in (*episode.probe.tools.values(), *episode.planned.values()):
            name = seen.subject.name
            if seen.is_reached:
                self.reached.add(name)
                self.in_vain.pop(name, None)
            elif name not in self.reached and (seen.results or name not in self.in_vain):
                self.in_vain[name] = seen

    def _prove(self) -> None:
        limit, self._pace.most_calls, calls = self._pace.most_calls, self._most_calls, self._pace.calls
        restarts, self._runner.watches_readers = self._runner.restarts, False
        self.suspects.prove()
        self._episode.is_outdated |= self._runner.restarts > restarts
        self._pace.most_calls = limit and min(limit + self._pace.calls - calls, self._most_calls)

    def _test_readers(self) -> None:
        """The probe, with an eye on the files and on the other tools' answers."""
        episode, runner = self._episode, self._runner
        if runner.watch:
            runner.watch.changes()  # what the server wrote as it started
        runner.watches_readers = True
        try:
            self._begin()
            self._vary_readers(episode)
            for seen in episode.probe.open:
                if seen in episode.readers or not self._may_write:
                    episode.probe.make_fixed_calls(seen)
                    episode.probe.confirm_faults(seen)
        finally:
            runner.watches_readers = False
            for result, files in runner.touched.items():
                self.suspects.add(suspicions.of_files(episode, result, files, runner))

    def _vary_readers(self, episode: Episode) -> None:
        while pending := [seen for seen in episode.readers if self._is_to_vary(seen)]:
            for seen in sorted(pending, key=lambda seen: calling_order(seen.subject)):
                subject = seen.subject
                self._varied.add((subject.kind, subject.name))
                watched = subject.kind == "tool" and is_read_only(subject.item)
                others = [case for case in episode.all_views() if case.name != subject.name] if watched else []
                before, made = [episode.look(case) for case in others], len(self._runner.log)
                Search([seen], episode.values, episode.probe.send).vary()
                episode.probe.send(seen, control := (seen.control or seen.results[0]).case)
                # A tool that stores its text shows it only with a new one, on a state that earlier calls have written.
                texts = [one for one in subject.signature.having(Role.TEXT) if one.is_required and watched]
                fresh = {one: Origin(self._tokens.next() + "a", Source.FRESH) for one in texts}
                if fresh and (case := subject.with_values(control, fresh, Purpose.FOLLOW_UP)):
                    episode.probe.send(seen, case)
                calls = [one for one in self._runner.log[made:] if one.succeeded]
                episode.forget_views()
                pairs = [(was, episode.look(case)) for case, was in zip(others, before, strict=True)]
                views = [episode.view(was, now) for was, now in pairs if was and now]
                if calls:
                    effect = Effect(subject, calls[-1], views, self._tokens, thing_of(subject), other_calls=calls)
                    self.suspects.add(suspicions.of_effect(effect, self._runner.log))
                    self._runner.is_fresh &= not any(effect.changed_views())
            episode.reach_readers()

    def _is_to_vary(self, seen: Observation) -> bool:
        return (
            (seen.subject.kind, seen.subject.name) not in self._varied
            and seen.subject.takes_learned_values
            and bool(seen.working)
        )

    def _writers(self) -> list[Subject]:
        writers = (subject for subject in self._subjects.values() if action_of(subject) is not Action.READ)
        ordered = sorted(writers, key=lambda one: (one.name not in self._makers, calling_order(one)))
        return ordered if self._may_write else []

    def _reach_writers(self) -> None:
        """Pass over the tools not yet reached. Each pass has a fresh state, as one call may spoil it for the rest."""
        # What had no data to show may have some once the other tools have written.
        self._varied -= {
            (one.subject.kind, one.subject.name)
            for one in self._episode.readers
            if not any(r.has_data for r in one.results)
        }
        for _ in range(_PASSES):
            known = len(self._recipes)
            if len(self._writers()) == known or self._is_over:
                return
            episode = self._fresh_episode()
            for subject in self._writers():
                if subject.name not in self._recipes or self._is_maker(subject):
                    self._reach_writer(episode, subject)
            if len(self._recipes) == known:
                self._reach_late_steps(episode)
                return

    def _reach_writer(self, episode: Episode, subject: Subject) -> None:
        if result := episode.reach(subject):
            if action_of(subject) is Action.OTHER and gives_new_id(subject, result):
                self._makers.add(subject.name)
            for view, _ in episode.views(episode.facts(result.case, result), thing_of(subject))[:4]:
                episode.look(view)
            if self._is_maker(subject):
                episode.reach_readers()

    def _reach_late_steps(self, episode: Episode) -> None:
        """Some tools work only after another has, as `approve_task` does after `finish_task`."""
        steps = [one for one in self._writers() if action_of(one) is not Action.DELETE and not self._is_maker(one)]
        for subject in sorted(steps, key=lambda one: one.name not in self._recipes):
            if any(one.name not in self._recipes for one in steps):
                episode.reach(subject)

    def _is_maker(self, subject: Subject) -> bool:
        return action_of(subject) is Action.CREATE or subject.name in self._makers

    def _filled_episode(self) -> Episode:
        """A fresh state, and one of each thing that can be made on it."""
        episode = self._fresh_episode()
        for subject in self._writers():
            if self._is_maker(subject) and subject.name in self._recipes and (result := episode.reach(subject)):
                for view, _ in episode.views(episode.facts(result.case, result), thing_of(subject))[:2]:
                    episode.look(view)
        episode.reach_readers()
        return episode

    def _send_canaries(self) -> None:
        if not self._may_write:
            return
        episode = self._filled_episode()
        bases = {
            seen.subject: seen.control.case for seen in episode.readers if seen.control and seen.subject.kind == "tool"
        }
        bases |= {subject: self._recipes[subject.name] for subject in self._writers() if subject.name in self._recipes}
        sender = CanarySender(self._runner, self._tokens, self._places)
        targets = self._left_to_do("canaries", targets_in(bases), lambda one: f"{one[0].name} {one[1].label}")
        for subject, parameter in targets:
            self.suspects.add(sender.suspicions(subject, bases[subject], parameter))

    def _chain(self) -> None:
        self._episode.is_outdated = True
        for subject in self._reached_writers("chains"):
            for is_last_try in (False, True):
                episode = self._sound_episode()
                with self._unless_held_back():
                    if self._is_ready(episode, subject) and self._judge(Experiments(episode, subject).all()):
                        self.chained.add(subject.name)
                        break
                if self._runner.overlay is None or is_last_try:
                    break
                self._filled_episode()  # an earlier experiment may have spoiled the state

    def _is_ready(self, episode: Episode, subject: Subject) -> bool:
        """Whether the tool works on this state. A delete is not tried, as its experiment makes its own thing."""
        return action_of(subject) is Action.DELETE or episode.reach(subject) is not None

    def _judge(self, effects: Iterable[Effect]) -> bool:
        """Whether any of the calls succeeded."""
        has_worked = False
        for effect in effects:
            has_worked |= effect.result.succeeded
            self.suspects.add(suspicions.of_effect(effect, self._runner.log))
        return has_worked

    @contextlib.contextmanager
    def _unless_held_back(self) -> Iterator[None]:
        """A tool that has crashed gets no more calls, and that must not end the phase."""
        try:
            yield
        except NotSentError:
            if self._is_over:
                raise

    def _vary(self) -> None:
        if not self._writers():
            return
        self._vary_readers(self._filled_episode())
        for subject in self._reached_writers("variations"):
            episode = self._sound_episode()
            if episode.reach(subject) or (self._runner.overlay and (episode := self._filled_episode()).reach(subject)):
                seen = episode.planned[subject.name]
                Search([seen], episode.values, episode.send).vary_arguments(seen)
                for case in subject.invalid:
                    episode.send(seen, case)

    def _wander(self) -> None:
        """Random calls with a few values changed, until no call is left."""
        while not self._is_over:
            episode, calls = self._fresh_episode(), self._pace.calls
            bases = [
                (seen.subject, seen.control.case)
                for seen in episode.readers
                if seen.control and seen.subject.takes_learned_values
            ]
            bases += ((one, self._recipes[one.name]) for one in self._writers() if one.name in self._recipes)
            idle = 0
            while (
                bases and idle < _RANDOM_STEPS and len(self._runner.log) <= _RANDOM_CALLS and not self.suspects.pending
            ):
                subject, base = self._random.choice(bases)
                case, before = random_case(episode, subject, base, self._random), self._pace.calls
                with self._unless_held_back():
                    if action_of(subject) is Action.READ:
                        episode.probe.send(
                            episode.probe.observations[case.kind, case.name], case, again=not self._runner.is_fresh
                        )
                    elif self._random.random() < 0.3:
                        self._judge([episode.observe(with_text(case, self._tokens.stand_in, self._tokens.next()))])
                    else:
                        episode.send(episode.planned[subject.name], case)
                idle = 0 if self._pace.calls > before else idle + 1
                if self._is_over:
                    return
            if not self._writers() or self._pace.calls == calls:
                return
