"""What a run can establish about each ORC rule."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from oracle_audit.campaigns.lanes import REACH, selects
from oracle_audit.records.claims import Claims, is_subject, within
from oracle_audit.records.evidence import Evidence, Lane, is_kill, oracles_of
from oracle_audit.render.text import count
from oracle_audit.render.words import some

Status = Literal["holds", "fails", "open", "untriggered"]


class Measure(NamedTuple):
    status: Status
    text: str


Measures = Iterator[Measure]


@dataclass(frozen=True)
class Review:
    """Evidence, and the commit that it is held against."""

    evidence: Evidence
    commit: str
    blobs: Mapping[str, str]
    glossary: str | None

    @property
    def claims(self) -> Claims:
        return self.evidence["claims"]

    @property
    def lanes(self) -> list[Lane]:
        return self.evidence["lanes"]

    @cached_property
    def oracles(self) -> dict[str, list[Lane]]:
        return oracles_of(self.lanes)

    @cached_property
    def generated(self) -> dict[str, list[Lane]]:
        """The oracles that are generated properties. The others are finite tables."""
        return {name: lanes for name, lanes in self.oracles.items() if any(lane["budget"] for lane in lanes)}


def names(items: Iterable[str]) -> str:
    return some([f"`{item}`" for item in dict.fromkeys(items)])


def _unless(faulty: Iterable[str], fault: str, otherwise: str = "", status: Status = "fails") -> Measures:
    """`fault` with the names of the faulty things if there are any, and else `otherwise`."""
    if listed := names(faulty):
        yield Measure(status, f"{fault}: {listed}.")
    elif otherwise:
        yield Measure("holds", otherwise)


def _measured(lanes: Iterable[Lane]) -> list[tuple[Lane, dict[str, Any]]]:
    return [(lane, lane["measured"]) for lane in lanes if lane["measured"]]


def _unmeasured(lanes: Iterable[Lane]) -> Measures:
    missing = (lane["test"] for lane in lanes if not lane["measured"])
    yield from _unless(missing, "The kit's controls did not finish in", status="open")


def _control(lanes: Iterable[Lane], control: str, fault: str, otherwise: str) -> Measures:
    results = [(lane["test"], measured["controls"][control]) for lane, measured in _measured(lanes)]
    ran = [test for test, held in results if held is not None]
    failed = (test for test, held in results if held is False)
    yield from _unless(failed, fault, f"{otherwise} ({count(len(ran), 'lane')})." if ran else "")


def authority(review: Review) -> Measures:
    claims = review.claims
    fields = {"law": claims["law"], "authority": claims["authority"], "limits": claims["limits"]}
    empty = (name for name, text in fields.items() if not text)
    yield from _unless(empty, "The campaign does not state", "Law, authority and limits are stated.", "open")
    cited = claims["cites"]
    missing = (place for place in cited if not any(within(path, [place]) for path in review.blobs))
    yield from _unless(missing, "Cited, but not in the commit", "The cited files exist." if cited else "")


def independence(review: Review) -> Measures:
    claims = review.claims
    measured = _measured(review.lanes)
    ran = (
        f"{path}: {name}"
        for _, found in measured
        for path, functions in found["model_code"].items()
        for name in functions
        if is_subject(path, claims)
    )
    yield from _unmeasured(review.lanes)
    yield from _unless(
        ran, "Subject code ran inside a model", "No subject code ran inside a model." * bool(measured)
    )
    models = (lane["parts"]["model"] for lane in review.lanes)
    inside = (model["name"] for model in models if model["file"] and is_subject(model["file"], claims))
    yield from _unless(inside, "Models that are part of the subject")
    borrowed = sorted({name for lane in review.lanes for name in lane["borrowed"]})
    undeclared = (
        name for name in borrowed if not any(f"{name}.".startswith(f"{ok}.") for ok in claims["shared"])
    )
    clean = (
        f"Declared as shared: {names(borrowed)}." if borrowed else "No model uses a name from the subject."
    )
    yield from _unless(
        undeclared, "A model uses the subject's names, not declared as `shared`", clean * bool(measured)
    )


def responsibilities(review: Review) -> Measures:
    parts = [(name, lane["parts"]) for name, lanes in review.oracles.items() for lane in lanes]
    bare = (f"{name}: {role}" for name, found in parts for role, part in found.items() if not part["doc"])
    described = "Contract, model, grammar, driver and check each have prose"
    yield from _unless(
        bare, "Parts without prose", f"{described}, in {count(len(review.oracles), 'oracle')}."
    )


def grammar(review: Review) -> Measures:
    if not review.generated:
        yield Measure("untriggered", "No generated lane ran, so no property claims to cover a grammar.")
        return
    lanes = [lane for group in review.generated.values() for lane in group]
    fixed = {lane["oracle"]: lane for lane in reversed(review.lanes) if lane["lane"] == "fixed"}
    unchecked = (lane["oracle"] for lane in lanes if lane["oracle"] not in fixed)
    yield from _unless(unchecked, "No fixed lane checks the grammar of")
    checked = {lane["oracle"]: fixed[lane["oracle"]] for lane in lanes if lane["oracle"] in fixed}
    if checked:
        yield from _reconstruction(checked)
        misses = {name: lane["tally"]["grammar"]["near_misses"] for name, lane in checked.items()}
        refused = f"Near misses refused: {sum(misses.values())}."
        yield from _unless(
            (name for name in misses if not misses[name]), "No near miss is shown to be refused by", refused
        )
    ablation = {name: lost for name, lost in review.evidence["ablation"].items() if name in checked and lost}
    if ablation:
        losses = (
            f"`{name}`: " + ", ".join(f"{axis} {number}" for axis, number in lost.items())
            for name, lost in ablation.items()
        )
        yield Measure("holds", f"Fewest kills lost with an axis held at one value: {'; '.join(losses)}.")


def _reconstruction(fixed: Mapping[str, Lane]) -> Measures:
    tallies = {name: lane["tally"] for name, lane in fixed.items()}
    cells = sum(tally["grammar"]["cells"] for tally in tallies.values())
    pins = sum(tally["grammar"]["pinned"] for tally in tallies.values())
    short = (
        name
        for name, tally in tallies.items()
        if tally["cases"]["enumerated"] + tally["cases"]["pinned"]
        < tally["grammar"]["cells"] + tally["grammar"]["pinned"]
    )
    ran = f"{count(cells, 'cell')} and {count(pins, 'pinned case')} are accepted and ran."
    yield from _unless(short, "The fixed lane stops short of its cases in", ran)
    yield from _unmeasured(fixed.values())
    producible = [pin for _, measured in _measured(fixed.values()) for pin in measured["producible"].items()]
    unknown = sum(can is None for _, can in producible)
    summary = f"The generator can draw {len(producible) - unknown} of the pinned cases"
    summary += f"; for {unknown} that cannot be told." if unknown else "."
    never = (pin for pin, can in producible if can is False)
    yield from _unless(never, "The generator cannot draw the pinned cases", summary * bool(producible))


def observation(review: Review) -> Measures:
    claims = review.claims
    # A driver may run the subject in another process. A subject's mutant that dies there proves it ran.
    felt = {
        lane["test"]
        for mutant in review.evidence["mutants"]
        for lane in mutant["lanes"]
        if lane["checkpoint"] and all(is_subject(path, claims) for path in mutant["paths"])
    }
    felt |= {
        lane["test"]
        for lane, measured in _measured(review.lanes)
        if any(is_subject(path, claims) for path in measured["driver_code"])
    }
    idle = (name for name, lanes in review.oracles.items() if felt.isdisjoint(lane["test"] for lane in lanes))
    yield from _unless(
        idle, "No subject code was seen to run in the driver of", "Every driver runs the subject's code."
    )
    comparisons: Counter[str] = Counter()
    for lane in review.lanes:
        comparisons.update({f"{lane['oracle']}: {at}": n for at, n in lane["tally"]["comparisons"].items()})
    compared = f"{count(comparisons.total(), 'comparison')} at {count(len(comparisons), 'checkpoint')}."
    yield from _unless((at for at, number in comparisons.items() if not number), "Never compared", compared)


def calibration(review: Review) -> Measures:
    mutants = review.evidence["mutants"]
    wrong = [mutant["name"] for mutant in mutants if mutant["problem"]]
    kills = sum(map(is_kill, mutants))
    rejected = f"The baseline passes, and {count(kills, 'mutant')} failed the intended assertion."
    yield from _unless(wrong, "Not as declared", rejected * bool(kills))
    if not kills:
        yield Measure("fails", "No wrong design was shown to be rejected.")
    doubted = (
        mutant["name"]
        for mutant in mutants
        if mutant["outcome"] == "equivalent" and any(lane["checkpoint"] for lane in mutant["lanes"])
    )
    yield from _unless(doubted, "Declared equivalent, but told apart by a seedless draw", status="open")
    controls = [
        (f"{lane['oracle']}: {checkpoint}", rejects)
        for lane, measured in _measured(review.lanes)
        for checkpoint, rejects in measured["controls"]["corrupted"].items()
    ]
    lax = (checkpoint for checkpoint, rejects in controls if not rejects)
    strict = "Each checkpoint that is compared rejects a corrupted observation." * bool(controls)
    yield from _unless(lax, "A corrupted observation passes at", strict)


def repeatability(review: Review) -> Measures:
    if not review.generated:
        yield Measure("untriggered", "No generated lane ran: every oracle is a finite table.")
        return

    def runs(lanes: Sequence[Lane], name: str) -> set[tuple[int | None, int]]:
        return {
            (lane["budget"], lane["tally"]["cases"]["generated"]) for lane in lanes if lane["lane"] == name
        }

    pairs = {
        name: (runs(lanes, "seeded"), runs(lanes, "seedless")) for name, lanes in review.generated.items()
    }
    unlike = (
        name
        for name, pair in pairs.items()
        if len({frozenset(budget for budget, _ in side) for side in pair}) > 1
    )
    drawn = [sum(number for pair in pairs.values() for _, number in pair[side]) for side in (0, 1)]
    alike = f"Seeded and seedless lanes ran with equal budgets: {drawn[0]:,} and {drawn[1]:,} histories."
    yield from _unless(unlike, "No seeded and seedless lane with the same budget in", alike)
    lanes = [lane for group in review.generated.values() for lane in group if lane["budget"]]
    failed = (f"{lane['test']}, seed {lane['seed']}" for lane in lanes if not lane["tally"]["passed"])
    yield from _unless(failed, "Failed with no mutant")
    yield from _unmeasured(lanes)
    untried = (lane["test"] for lane, measured in _measured(lanes) if measured["controls"]["replay"] is None)
    yield from _unless(untried, "No replay token could be tried in", status="open")
    yield from _control(
        lanes, "replay", "A token does not repeat its failure in", "A token alone repeats an injected failure"
    )
    if replayed := review.evidence["replay"]:
        same = f"Direct replay of `{replayed['mutant']}` gave the same comparison."
        yield from _unless(
            [] if replayed["same"] else [replayed["mutant"]], "Direct replay gave another result", same
        )


def _on_their_cases(review: Review, listed: Sequence[str], what: str) -> Measures:
    mutants = (mutant for mutant in review.evidence["mutants"] if mutant["name"] in listed)
    alive = (mutant["name"] for mutant in mutants if not is_kill(mutant))
    died = f"Killed on their declared cases, as {what}: {names(listed)}." * bool(listed)
    yield from _unless(alive, "Not killed on the declared case", died)


def minimality(review: Review) -> Measures:
    yield from _on_their_cases(review, review.claims["distinguishes"], "merged states")
    grammars = (lane["tally"]["grammar"] for lane in review.lanes if lane["tally"]["grammar"])
    # A pair that the model does not tell apart fails its lane, so there would be no evidence.
    if pairs := names(name for grammar in grammars for name in grammar["distinguishes"]):
        yield Measure("holds", f"The model tells apart the pair of histories given for {pairs}.")


def vocabulary(review: Review) -> Measures:
    mapping, glossary = review.claims["vocabulary"], review.claims["glossary"]
    if not mapping:
        return
    yield from _unless((term for term in mapping if not mapping[term]), "Mapped to nothing")
    if review.glossary is None:
        status: Status = "fails" if glossary else "open"
        yield Measure(status, f"The commit has no `{glossary}`." if glossary else "No `glossary` is named.")
        return
    known = " ".join(review.glossary.casefold().split())
    terms = (term for terms in mapping.values() for term in terms)
    unknown = (term for term in terms if " ".join(term.casefold().split()) not in known)
    yield from _unless(
        unknown, f"Not in `{glossary}`", f"{count(len(mapping), 'term')} mapped to words of `{glossary}`."
    )


def fidelity(review: Review) -> Measures:
    lanes = review.lanes
    yield from _unmeasured(lanes)
    yield from _control(
        lanes,
        "cleanup",
        "A cleanup error hides the first failure in",
        "An injected cleanup error leaves the first failure intact",
    )
    yield from _control(
        lanes, "shrink", "Reduction changes the failure in", "The reduced history fails in the same way"
    )
    measured = _measured(lanes)
    leaks = (
        f"{lane['test']}: {n} {what}" for lane, found in measured for what, n in found["leaks"].items() if n
    )
    yield from _unless(leaks, "Left open", "No thread or file is left open." * bool(measured))


def _ran(review: Review, selectors: Sequence[str], otherwise: str) -> Measures:
    passed = [test for test in review.evidence["passed"] if test not in review.evidence["flaky"]]
    absent = (one for one in selectors if not any(selects(one, test) for test in passed))
    yield from _unless(absent, "Did not run and pass in this campaign", otherwise * bool(selectors))


def second_formulation(review: Review) -> Measures:
    tests = review.claims["second_formulation"]
    yield from _ran(review, tests, f"Ran and agreed: {names(tests)}.")


def review_evidence(review: Review) -> Measures:
    files = count(sum(blob is not None for blob in review.evidence["content"].values()), "file")
    yield Measure(
        "holds", f"The {files} that the evidence names have the same hashes in `{review.commit[:12]}`."
    )
    yield from _unless(
        [] if review.claims["method"] else ["method"], "The campaign does not state", status="open"
    )
    yield from _unless(review.evidence["flaky"], "Tests gave both results on the same code")


def boundaries(review: Review) -> Measures:
    yield from _on_their_cases(review, review.claims["boundaries"], "wrong boundaries")


def handoff(review: Review) -> Measures:
    for premise in review.claims["premises"]:
        claim = premise["claim"].strip().rstrip(".")
        if premise["test"]:
            yield from _ran(
                review, [premise["test"]], f"`{premise['test']}` ran and passed, for the premise: {claim}."
            )
        else:
            yield Measure("open", f"Open, with {premise['owner']}: {claim}.")


def reach(review: Review) -> Measures:
    if not review.generated:
        yield Measure("untriggered", "No generated lane ran: every oracle is a finite table.")
        return
    required = {
        name: {state for lane in lanes for state, found in lane["tally"]["reach"].items() if found["minimum"]}
        for name, lanes in review.generated.items()
    }
    met = f"{count(sum(map(len, required.values())), 'declared state')} reached their minimums."
    yield from _unless((name for name in required if not required[name]), "No state has a minimum in", met)
    lanes = [lane for group in review.generated.values() for lane in group]
    yield from _unmeasured(lanes)
    yield from _control(
        lanes,
        "missing_state",
        "A missing state goes unnoticed in",
        "Removing a state's hits fails the reach check",
    )
    if starved := names(
        m["name"] for m in review.evidence["mutants"] if is_kill(m) and m["checkpoint"] == REACH
    ):
        yield Measure("holds", f"The reach check kills {starved}.")


def law_only(review: Review) -> Measures:
    lane_tests = {lane["test"] for lane in review.lanes}
    files = {part["file"] for lane in review.lanes for part in lane["parts"].values()}
    files |= {test.partition("::")[0] for test in lane_tests}
    strays = (
        test
        for test in review.evidence["passed"]
        if test.partition("::")[0] in files and test not in lane_tests
    )
    yield from _unless(
        strays, "Ordinary tests in an oracle's file", "The oracles' files hold no ordinary test."
    )
    yield from _unmeasured(review.lanes)
    unread: dict[str, set[str]] = {}
    for lane, measured in _measured(review.lanes):
        if measured["unread_fields"] is not None:
            fields = set(measured["unread_fields"])
            unread[lane["oracle"]] = unread.get(lane["oracle"], fields) & fields
    answers = (f"{oracle}: {name}" for oracle, fields in unread.items() for name in sorted(fields))
    inputs = "Every field of a history is read by its driver." * bool(unread)
    yield from _unless(answers, "Fields that no driver reads, so they are no inputs", inputs)


class Gauge(NamedTuple):
    measure: Callable[[Review], Measures]
    needs_kit: bool = False
    wants: str = ""
    """The campaign's key without which the rule, if triggered, has nothing to stand on."""


GAUGES = {
    "ORC-001": Gauge(authority),
    "ORC-002": Gauge(independence, needs_kit=True),
    "ORC-003": Gauge(responsibilities, needs_kit=True),
    "ORC-004": Gauge(grammar, needs_kit=True),
    "ORC-005": Gauge(observation, needs_kit=True),
    "ORC-006": Gauge(calibration),
    "ORC-007": Gauge(repeatability, needs_kit=True),
    "ORC-008": Gauge(minimality),
    "ORC-009": Gauge(vocabulary, wants="vocabulary"),
    "ORC-010": Gauge(fidelity, needs_kit=True),
    "ORC-011": Gauge(second_formulation),
    "ORC-012": Gauge(review_evidence),
    "ORC-013": Gauge(boundaries, wants="boundaries"),
    "ORC-014": Gauge(handoff),
    "ORC-015": Gauge(reach, needs_kit=True),
    "ORC-016": Gauge(law_only, needs_kit=True),
}
