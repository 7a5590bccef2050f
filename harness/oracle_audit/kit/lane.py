"""A lane: one pytest item that runs many histories, and then checks what they reached."""

import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pytest

from oracle_audit.kit import drawing, facts, journal, measure, tokens
from oracle_audit.kit.errors import OracleError
from oracle_audit.kit.grammar import Case
from oracle_audit.kit.reach import Reach, minimums
from oracle_audit.kit.reduction import reduce_failure
from oracle_audit.kit.trial import Trial, attempt
from oracle_audit.kit.values import plain, source

if TYPE_CHECKING:
    from oracle_audit.kit.oracle import Oracle


LANES = ("fixed", "seeded", "seedless")
MOST_TOP_UPS = 20
MOST_FAILURES = 200
__tracebackhide__ = True


class Lane[H]:
    def __init__(self, oracle: Oracle[H], name: str) -> None:
        check_lane_name(name)
        self.oracle = oracle
        self.name = name
        self.address = tokens.Address(oracle.name, facts.name_of(oracle.driver), name)
        self.budget = number_from("AUDIT_BUDGET", oracle.budget, least=1)
        # From the system, since forked processes share the state of every other source.
        self.seed = (
            int.from_bytes(os.urandom(4)) if name == "seedless" else number_from("AUDIT_SEED", oracle.seed)
        )
        self.replay = os.environ.get("AUDIT_REPLAY", "")
        self.reach = Reach(minimums(oracle.reach, name))
        self.cases: list[Case[H]] = []
        self.comparisons: Counter[str] = Counter()
        self.first_to_compare: dict[str, H] = {}
        self.grammar_controls: journal.Fact | None = None
        self.failures = 0
        self._drawn_with = self.seed

    def run(self) -> None:
        replayed = self._replayed_cases()
        journal.record("lane", facts.declaration(self))
        passed = False
        try:
            self._run_cases(
                replayed or (self._fixed_cases() if self.name == "fixed" else self._drawn_cases())
            )
            if not replayed:
                self._check_reach()
            passed = True
        finally:
            journal.record("tally", facts.tally(self, passed, with_digest=is_set("AUDIT_MEASURE")))
        if is_set("AUDIT_MEASURE") and not replayed:
            journal.record("measured", measure.measure(self))

    def _replayed_cases(self) -> list[Case[H]]:
        if not self.replay:
            return []
        histories = tokens.read(self.replay, self.address, self.oracle.grammar.history)
        if not histories:
            pytest.skip("AUDIT_REPLAY holds another lane's token")
        return [Case(history, "replayed") for history in histories]

    def _fixed_cases(self) -> Iterable[Case[H]]:
        self.grammar_controls, faults = facts.grammar_controls(self.oracle)
        if faults:
            raise OracleError(f"{self.oracle.name} contradicts itself:\n  " + "\n  ".join(faults))
        return itertools.islice(self.oracle.grammar.fixed_cases(), self.oracle.fixed_limit)

    def _drawn_cases(self) -> Iterator[Case[H]]:
        histories = self.oracle.grammar.histories()
        for history in drawing.draw(histories, self.seed, self.budget):
            yield Case(history, "generated")
        # Bad luck must not fail a build, so the seedless lane draws on while it is short of a state.
        for extra in range(1, MOST_TOP_UPS + 1) if self.name == "seedless" else ():
            if not self.reach.missing():
                return
            self._drawn_with = self.seed + extra
            for history in drawing.draw(histories, self._drawn_with, self.budget):
                yield Case(history, "top-up")

    def _run_cases(self, cases: Iterable[Case[H]]) -> None:
        keep_going = self.name == "fixed" and is_set("AUDIT_KEEP_GOING")
        first: BaseException | None = None
        for case in cases:
            trial = attempt(self.oracle, case.history)
            self._count(case, trial)
            if trial.error is not None and self.failures < MOST_FAILURES:
                error = self._report(case, trial)
                first = error if first is None else first
                if not keep_going:
                    break
        if first is not None:
            raise first

    def _count(self, case: Case[H], trial: Trial) -> None:
        self.cases.append(case)
        self.comparisons.update(trial.comparisons)
        for checkpoint in trial.comparisons:
            self.first_to_compare.setdefault(checkpoint, case.history)
        self.reach.add(self.states_of(case.history, trial), case.origin)

    def states_of(self, history: H, trial: Trial) -> set[str]:
        cell = self.oracle.grammar.cell_of(history)
        return trial.reached | {cell} if cell in self.reach.minimums else trial.reached

    def _report(self, case: Case[H], trial: Trial) -> BaseException:
        self.failures += 1
        is_drawn = case.origin in ("generated", "top-up")
        shrink = None
        if is_drawn and is_set("AUDIT_SHRINK", drawing.shrinking_is_allowed()):
            history, reduced = reduce_failure(self.oracle, self._drawn_with, self.budget, case.history, trial)
            shrink = {
                "original": plain(case.history),
                "before": trial.identity,
                "after": reduced.identity,
                "same": reduced.identity == trial.identity,
            }
            if shrink["same"]:
                case, trial = Case(history, case.origin), reduced
        assert trial.error is not None
        token = tokens.write(self.address, case.history)
        fact = facts.failure(trial.error) | facts.failing_case(case, trial)
        journal.record("failure", fact | {"index": len(self.cases) - 1, "token": token, "shrink": shrink})

        error = explained(trial.error, case, trial.cleanup_errors)
        if shrink and not shrink["same"]:
            error.add_note("not reduced: it did not fail in the same way when run again")
        if is_drawn:
            error.add_note(
                f"seed: {self._drawn_with} (AUDIT_SEED={self._drawn_with} repeats it in the seeded lane)"
            )
        if token:
            error.add_note(f"replay: AUDIT_REPLAY={token}")
        return error

    def _check_reach(self) -> None:
        if shortfall := self.reach.shortfall():
            journal.record("failure", facts.failure(shortfall))
            raise shortfall
        if not self.cases:
            raise OracleError(
                f"The fixed lane of {self.oracle.name} has no cases. Give the grammar `axes` or `pinned` "
                "cases, or run lanes('seeded', 'seedless')."
            )
        if not self.comparisons:
            raise OracleError(
                f"{self.oracle.name} compared nothing: its model and driver gave no checkpoint."
            )


def explained[H](
    error: BaseException, case: Case[H], cleanup_errors: Sequence[BaseException]
) -> BaseException:
    label = f" ({case.name})" if case.name and case.origin == "pinned" else ""
    error.add_note(f"history: {source(case.history)}{label}")
    for other in cleanup_errors:
        error.add_note(
            "raised in cleanup" if other is error else f"cleanup also failed: {facts.headline(other)}"
        )
    return error


def check_lane_name(name: str) -> None:
    if name not in LANES:
        raise OracleError(f"There is no lane {name!r}. Use one of {', '.join(LANES)}.")


def is_set(variable: str, default: bool = False) -> bool:
    return bool(number_from(variable, default))


def number_from(variable: str, default: int, least: int | None = None) -> int:
    text = os.environ.get(variable, "").strip()
    try:
        number = int(text) if text else default
    except ValueError:
        raise OracleError(f"{variable}={text!r} is not a whole number. Correct it, or unset it.") from None
    if least is not None and number < least:
        raise OracleError(f"{variable}={text!r} is less than {least}. Raise it, or unset it.")
    return number
