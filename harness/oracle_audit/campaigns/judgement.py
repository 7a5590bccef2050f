"""Whether a named mutant died as its campaign declares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from oracle_audit.campaigns.lanes import LANES, REACH, baseline_lanes, lanes_in, selects
from oracle_audit.engine.job import Job
from oracle_audit.engine.verdict import Baseline, Fact, Outcome, TestResult, Verdict
from oracle_audit.errors import UsageError
from oracle_audit.evidence.results import UNDETECTED
from oracle_audit.mutation.campaign import Campaign, NamedMutant
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.records.evidence import LaneResult
from oracle_audit.render.words import clipped, witness_text
from oracle_audit.tables import did_you_mean

LONGEST_QUOTE = 1000
_NOT_A_KILL = {
    Outcome.SURVIVED: "Every test passed.",
    Outcome.UNREACHED: "No test runs the edit.",
    Outcome.CRASHED: "A crash is no kill: no assertion rejected the result.",
    Outcome.SETUP_FAILED: "A failed import, collection or fixture is no kill.",
    Outcome.TIMEOUT: "A timeout is no kill: no assertion rejected the result.",
    Outcome.ERROR: "It has no verdict.",
}


class Death(NamedTuple):
    result: TestResult
    failure: Fact
    """The kit's account of it; empty for a plain test."""

    @property
    def checkpoint(self) -> str:
        return self.failure.get("checkpoint") or ""

    @property
    def history(self) -> str:
        return clipped(self.failure.get("source") or self.result.input, LONGEST_QUOTE)

    @property
    def pinned_case(self) -> str:
        return self.failure["case"] if self.failure.get("origin") == "pinned" else ""

    @property
    def message(self) -> str:
        return clipped(self.failure.get("message") or self.result.message, LONGEST_QUOTE)


@dataclass(frozen=True)
class Judgement:
    named: NamedMutant
    verdict: Verdict
    """With the declared equivalence applied, and only the facts that a replay needs."""
    problem: str
    death: Death | None
    lanes: list[LaneResult]


class Judge:
    """Knows a campaign's tests from its baseline."""

    def __init__(self, campaign: Campaign, baseline: Baseline) -> None:
        self._campaign = campaign
        self._lanes = list(baseline_lanes(baseline))
        self._seedless = {lane.test for lane in self._lanes if lane.name == "seedless"}
        ran = (test.id for test in baseline.tests if not test.skipped)
        self._deciding = [test for test in ran if test not in self._seedless]
        for named in campaign.mutants:
            if fault := self._fault_in(named):
                raise UsageError(f'{campaign.path}: mutant "{named.name}": {fault}')

    def _fault_in(self, named: NamedMutant) -> str:
        if named.killed_by and not self._declared_tests(named):
            if any(selects(named.killed_by, test) for test in self._seedless):
                return "killed_by names a seedless lane, which never decides. Name the fixed or seeded one."
            advice = did_you_mean(named.killed_by, self._deciding) or " Give a node id that `tests` selects."
            return f'killed_by is "{named.killed_by}", but no such test ran.{advice}'
        lanes = [lane.declaration for lane in self._lanes if lane.test not in self._seedless]
        if (named.checkpoint or named.witness) and not lanes:
            return (
                "a checkpoint or a witness needs a fixed or seeded lane of the kit, and none ran. "
                'For a plain test, write killed_by = "NODE_ID".'
            )
        checkpoints = list(dict.fromkeys([*(name for lane in lanes for name in lane["checkpoints"]), REACH]))
        if named.checkpoint and named.checkpoint not in checkpoints:
            advice = did_you_mean(named.checkpoint, checkpoints) or f" They are: {', '.join(checkpoints)}."
            return f'no oracle has the checkpoint "{named.checkpoint}".{advice}'
        fields = {name for lane in self._lanes for name in lane.tally["values"]}
        fields |= {"case"} if fields else set()
        for name in named.witness or ():
            if fields and name not in fields and named.checkpoint != REACH:
                advice = did_you_mean(name, fields) or f" They are: {', '.join(sorted(fields))}."
                return f'the witness has "{name}", which is no field of a history.{advice}'
        return ""

    def _declared_tests(self, named: NamedMutant) -> list[str]:
        return [test for test in self._deciding if named.killed_by and selects(named.killed_by, test)]

    def job(self, named: NamedMutant, mutant: Mutant, reaching: set[str]) -> Job:
        # What a seedless lane reaches is luck, so the lanes of an oracle run together or not at all.
        deciding = [lane for lane in self._lanes if lane.test not in self._seedless]
        apart = {lane.driven_oracle for lane in deciding}
        apart -= {lane.driven_oracle for lane in deciding if lane.test in reaching}
        # Generated lanes are most of the time, so an oracle without the declared checkpoint skips them.
        lanes = [
            lane.test
            for lane in self._lanes
            if lane.driven_oracle not in apart
            and (
                lane.name == "fixed"
                or named.checkpoint in (None, "", REACH, *lane.declaration["checkpoints"])
            )
        ]
        return Job(mutant, tuple(dict.fromkeys(self._declared_tests(named) + lanes)))

    def needs_every_test(self, named: NamedMutant, verdict: Verdict) -> bool:
        """Whether a crash came first, while a test that has not run may yet reject the result."""
        any_test_will_do = not (named.killed_by or named.checkpoint or named.witness or named.equivalent)
        crashed = verdict.outcome in (Outcome.CRASHED, Outcome.SETUP_FAILED)
        return any_test_will_do and crashed and self.judge(named, verdict).problem != ""

    def judge(self, named: NamedMutant, verdict: Verdict) -> Judgement:
        lanes = list(self._lane_results(verdict))
        deaths = list(self._deaths(verdict)) if verdict.outcome.detected else []
        intended = (
            None if named.equivalent else next((one for one in deaths if _is_declared(named, one)), None)
        )
        death = intended or next((one for one in deaths if one.result.test == verdict.killed_by), None)
        if intended:
            test, problem = intended.result.test, ""
            verdict = replace(verdict, outcome=Outcome.KILLED, killed_by=test, reason=intended.message)
        elif named.equivalent and verdict.outcome in UNDETECTED:
            verdict, problem = replace(verdict, outcome=Outcome.EQUIVALENT, reason=named.equivalent), ""
        else:
            problem = _problem(named, verdict, deaths)
        results = tuple(_slimmed(result, death) for result in verdict.results)
        return Judgement(named, replace(verdict, results=results), problem, death, lanes)

    def _deaths(self, verdict: Verdict) -> Iterator[Death]:
        """Each failure that may decide, in an order that does not depend on scheduling."""
        order = {test: place for place, test in enumerate(self._deciding)}
        failed = [one for one in verdict.results if one.outcome.detected and one.test not in self._seedless]
        for result in sorted(failed, key=lambda result: order.get(result.test, len(order))):
            failures = [failure for lane in lanes_in(result.test, result.facts) for failure in lane.failures]
            yield from (Death(result, failure) for failure in failures or [{}])

    def _lane_results(self, verdict: Verdict) -> Iterator[LaneResult]:
        results = {result.test: result for result in verdict.results}
        for lane in sorted(self._lanes, key=lambda lane: LANES.index(lane.name)):
            if result := results.get(lane.test):
                same = (one for one in lanes_in(lane.test, result.facts) if one.name == lane.name)
                run = next((one for one in same if one.driven_oracle == lane.driven_oracle), None)
                passed = run is not None and run.tally.get("passed")
                yield LaneResult(
                    test=lane.test,
                    lane=lane.name,
                    seed=run.declaration["seed"] if run else None,
                    outcome=(Outcome.SURVIVED if passed else result.outcome).value,
                    checkpoint=(run.failures[0]["checkpoint"] or "") if run and run.failures else "",
                )


def _is_declared(named: NamedMutant, death: Death) -> bool:
    failure = death.failure
    return (
        death.result.outcome is Outcome.KILLED
        and failure.get("assertion", True)
        and (not named.killed_by or selects(named.killed_by, death.result.test))
        and (not named.checkpoint or named.checkpoint == death.checkpoint)
        and (not named.witness or _is_witness(named.witness, failure))
    )


def _is_witness(witness: Mapping[str, Any], failure: Fact) -> bool:
    """`case` names a pinned case, unless the history has such a field. Reach has only its counts."""
    history = failure.get("observed" if failure.get("checkpoint") == REACH else "history")
    return _fits(witness, {"case": failure.get("case"), **(history if isinstance(history, Mapping) else {})})


def _fits(witness: Any, value: Any) -> bool:
    """A witness names some of a history's fields, at any depth."""
    if isinstance(witness, Mapping):
        return isinstance(value, Mapping) and all(
            key in value and _fits(witness[key], value[key]) for key in witness
        )
    if isinstance(witness, list):
        return (
            isinstance(value, list)
            and len(value) == len(witness)
            and all(map(_fits, witness, value, strict=True))
        )
    return bool(witness == value) and isinstance(witness, bool) == isinstance(value, bool)


def _problem(named: NamedMutant, verdict: Verdict, deaths: list[Death]) -> str:
    if named.equivalent and verdict.outcome.detected:
        return "It is declared equivalent, but a test tells it from the original."
    if verdict.outcome is not Outcome.KILLED:
        return _NOT_A_KILL[verdict.outcome]
    tested = [one for one in deaths if not named.killed_by or selects(named.killed_by, one.result.test)]
    if named.killed_by and not any(one.result.outcome is Outcome.KILLED for one in tested):
        instead = "did not fail at an assertion" if tested else "passed"
        return f"It must die in `{named.killed_by}`, which {instead}."
    places = list(dict.fromkeys(f"`{one.checkpoint or one.result.test}`" for one in tested))
    if named.checkpoint and f"`{named.checkpoint}`" not in places:
        return f"It must die at `{named.checkpoint}`, but died at {', '.join(places[:3])}."
    if named.witness and not any(_is_witness(named.witness, one.failure) for one in tested):
        return f"It died, but not on its witness `{witness_text(named.witness)}`."
    return "It died, but its declared case fails at another checkpoint, or its lane crashes first."


def _slimmed(result: TestResult, death: Death | None) -> TestResult:
    lanes = lanes_in(result.test, result.facts)
    facts: list[Fact] = [{"kind": "lane", "lane": one.name, "seed": one.declaration["seed"]} for one in lanes]
    if death and death.result is result and death.failure:
        failure = {key: death.failure[key] for key in ("kind", "checkpoint", "case", "token")}
        return replace(result, message=death.message, input=death.history, facts=(*facts, failure))
    return replace(result, facts=tuple(facts))
