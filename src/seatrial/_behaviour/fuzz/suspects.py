"""The suspected faults of a run, from the first sign to a proof. One cause gets one finding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from seatrial._behaviour.fuzz import suspicions
from seatrial._behaviour.fuzz.proofs import Proof, Prover, Suspicion
from seatrial._behaviour.probe.faults import error_as_success
from seatrial._calls.runner import Pace

_TRIES_AT_ONE_PROOF = 2
_PROOFS_OF_A_HABIT = 3  # each costs several starts of the server


class Suspects:
    def __init__(self, prover: Prover, pace: Pace) -> None:
        self._prover, self._pace = prover, pace
        self._tries = Counter[str]()
        self._explained: set[tuple[str, str]] = set()  # by a finding: a tool, and the words of its failure
        self.pending: list[Suspicion] = []
        self.proofs: dict[str, Proof] = {}
        self.unproved = 0  # for want of calls

    def add(self, found: Iterable[Suspicion]) -> None:
        for one in found:
            id = one.finding.id
            if id not in self.proofs and self._tries[id] < _TRIES_AT_ONE_PROOF + one.is_certain:
                self._tries[id] += 1
                self.pending.append(one)

    def prove(self) -> None:
        """Try each pending one. It stays pending until that is done, in case of Ctrl-C."""
        while self.pending:
            self._prove(self.pending[0])
            self.pending.pop(0)

    def keep_the_certain(self) -> None:
        """Let those stand that need no proof, when the run ends early."""
        for one in (one for one in self.pending if one.is_certain):
            self.proofs.setdefault(one.finding.id, Proof(one.finding, None))

    def _prove(self, one: Suspicion) -> None:
        last, cause = one.steps[-1].result if one.steps else None, None
        if last and not last.succeeded:
            cause = (last.case.name, "lost" if last.is_lost else last.said.without(last.case.arguments))
        if one.finding.id in self.proofs or (cause in self._explained and one.finding.rule in suspicions.OF_A_FAILURE):
            return
        proof = self._prover.prove(one) if last and not self._is_habit(one) else Proof(one.finding, None)
        self.unproved += proof is None and self._pace.is_spent
        if proof:
            self.proofs[one.finding.id] = proof
            self._explained |= {cause} if cause else set()

    def _is_habit(self, suspicion: Suspicion) -> bool:
        """Whether it is one more unmarked error of a server that marks none. The answer in hand is proof enough."""
        proved = sum(proof.finding.rule == error_as_success.id for proof in self.proofs.values())
        return suspicion.finding.rule == error_as_success.id and proved >= _PROOFS_OF_A_HABIT
