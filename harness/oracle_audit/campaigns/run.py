"""Running campaigns: each one's mutants are tested and judged, and a whole run leaves evidence."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from oracle_audit.campaigns import gather
from oracle_audit.campaigns.gather import Tried
from oracle_audit.campaigns.judgement import Judge
from oracle_audit.campaigns.lanes import KEEP_GOING, LaneRun, baseline_lanes
from oracle_audit.engine.engine import Engine
from oracle_audit.engine.verdict import Outcome
from oracle_audit.errors import Exit
from oracle_audit.evidence import git
from oracle_audit.mutation.campaign import Campaign, all_campaigns, load_campaign
from oracle_audit.mutation.mutant import Mutant
from oracle_audit.mutation.named import resolve
from oracle_audit.records.claims import Claims, is_subject, read_claims
from oracle_audit.records.content import Watch
from oracle_audit.records.evidence import Evidence, MutantResult, Shelf
from oracle_audit.render.campaign import table
from oracle_audit.render.terminal import show, wrapped
from oracle_audit.render.words import some
from oracle_audit.session import Session


@dataclass(frozen=True)
class Plan:
    campaign: Campaign
    claims: Claims
    mutants: tuple[Mutant, ...]


@dataclass(frozen=True)
class Ran:
    campaign: str
    mutants: list[MutantResult]
    untested: int
    """How many of the campaign's mutants were left out or not got to."""
    evidence: Evidence | None
    note: str
    """What the run counts for."""


def run_campaigns(session: Session, names: Sequence[str] | None) -> Exit:
    """Run the named campaigns, or all of them, and show each one's table."""
    code, shown = Exit.OK, False
    for ran in campaign_runs(session, names):
        show(["", *table(ran.campaign, ran.mutants, ran.untested), wrapped(ran.note)])
        shown = True
        if any(mutant["problem"] for mutant in ran.mutants):
            code = Exit.GATE_FAILED
    if not shown:
        show(["Nothing to mutate: the options leave none of the campaigns' mutants. The gate holds."])
    return code


def campaign_runs(session: Session, names: Sequence[str] | None) -> Iterator[Ran]:
    project = session.project
    watch = Watch(project, session.commit) if git.repository_root(project.home) else None
    names = names or all_campaigns(project.root, session.settings)
    # Every campaign is checked before any test runs.
    plans = [_plan(session, name) for name in names]
    chosen = {mutant.id for mutant in session.select([mutant for plan in plans for mutant in plan.mutants])}
    for plan in plans:
        if mutants := [mutant for mutant in plan.mutants if mutant.id in chosen]:
            with session.engine((*plan.campaign.tests, *session.request.pytest_args), KEEP_GOING) as engine:
                ran = _run(session, engine, plan, mutants, watch)
            yield ran


def _plan(session: Session, name: str) -> Plan:
    campaign = load_campaign(session.project.root, session.settings, name)
    return Plan(campaign, read_claims(campaign, session.project.root), resolve(campaign, session.sources))


def _run(session: Session, engine: Engine, plan: Plan, mutants: Sequence[Mutant], watch: Watch | None) -> Ran:
    tried = _tried(session, engine, plan.campaign, mutants)
    results = [gather.mutant_result(one, session.sources) for one in tried]
    untested = len(plan.mutants) - len(tried)
    evidence = None
    if untested or any(one.verdict.outcome is Outcome.ERROR for one in tried):
        note = (
            "No evidence for a record: that takes one run with a verdict for each of the campaign's mutants."
        )
    elif watch is None:
        note = "No evidence for a record: the project is not in a git repository."
    else:
        evidence, note = _evidence(session, engine, plan, tried, results, watch)
    for lane in _failed_lanes(engine):
        note += f"\n{lane.test} failed with no mutant, on seed {lane.declaration['seed']}. Look into it."
    return Ran(plan.campaign.name, results, untested, evidence, note)


def _failed_lanes(engine: Engine) -> list[LaneRun]:
    """Only a seedless lane can fail without making the baseline red."""
    return [lane for lane in baseline_lanes(engine.baseline()) if not lane.tally["passed"]]


def _tried(session: Session, engine: Engine, campaign: Campaign, mutants: Sequence[Mutant]) -> list[Tried]:
    judge = Judge(campaign, engine.baseline())
    named = {mutant.id: mutant for mutant in campaign.mutants}
    reaching = {mutant.id: set(engine.tests_reaching(mutant)) for mutant in mutants}
    jobs = [judge.job(named[mutant.id], mutant, reaching[mutant.id]) for mutant in mutants]
    verdicts = session.run(engine, jobs, campaign.name)
    unsettled = {name for name, verdict in verdicts.items() if judge.needs_every_test(named[name], verdict)}
    if again := [replace(job, exhaustive=True) for job in jobs if job.mutant.id in unsettled]:
        verdicts |= session.run(engine, again, f"{campaign.name}, every test after a crash")
    tried = [
        Tried(mutant, verdicts[mutant.id], judge.judge(named[mutant.id], verdicts[mutant.id]))
        for mutant in mutants
        if mutant.id in verdicts
    ]
    for one in tried:
        session.judge(one.judgement.verdict, holds=not one.judgement.problem)
    return tried


def _evidence(
    session: Session,
    engine: Engine,
    plan: Plan,
    tried: list[Tried],
    results: list[MutantResult],
    watch: Watch,
) -> tuple[Evidence | None, str]:
    name, request, tests = plan.campaign.name, session.request, engine.baseline().tests
    content, edited = watch.content({*engine.inputs(), *(path for one in results for path in one["paths"])})
    if edited:
        return None, f"No evidence for a record: {some(edited)} changed during the run. Run it again."
    subject = [
        path for path in content if content[path] and path.endswith(".py") and is_subject(path, plan.claims)
    ]
    unlucky = {lane.test for lane in _failed_lanes(engine)}
    evidence = Evidence(
        campaign=name,
        head=session.commit,
        uncommitted=watch.uncommitted(content),
        versions=gather.versions(),
        seed=request.seed,
        selection=list(plan.campaign.tests),
        extra_args=list(request.pytest_args),
        addopts=os.environ.get("PYTEST_ADDOPTS", ""),
        confirmed=request.confirm,
        claims=plan.claims,
        passed=[test.id for test in tests if not test.skipped and test.id not in unlucky],
        skipped=[test.id for test in tests if test.skipped],
        flaky=dict(engine.flaky),
        lanes=[],
        mutants=results,
        ablation={},
        replay=None,
        functions=list(gather.subject_functions(engine, session.sources, subject, plan.mutants)),
        content=content,
    )
    shelf = Shelf(session.project)
    cached = request.use_cache and all(one.verdict.cached or not one.verdict.route for one in tried)
    if cached and (same := next((run for run in shelf.runs(name) if _same_run(run, evidence)), None)):
        evidence.update({"lanes": same["lanes"], "ablation": same["ablation"], "replay": same["replay"]})
    else:
        lanes = gather.measured_lanes(engine, session.sources, plan.claims)
        ablation = gather.ablation(lanes, tried, plan.claims)
        selection = evidence["selection"] + evidence["extra_args"]
        replayed = gather.direct_replay(engine, tried, session.project.root, selection)
        evidence.update({"lanes": lanes, "ablation": ablation, "replay": replayed})
    shelf.put(evidence)
    return evidence, _counts_for(evidence)


def _same_run(earlier: Evidence, now: Evidence) -> bool:
    """Whether only what is measured afterwards, and what was checked out, tell them apart."""
    aside = dict.fromkeys(("head", "uncommitted", "lanes", "ablation", "replay"))
    return all(lane["measured"] for lane in earlier["lanes"]) and {**earlier, **aside} == {**now, **aside}


def _counts_for(evidence: Evidence) -> str:
    head, uncommitted = evidence["head"], evidence["uncommitted"]
    report = ["audit", "report", "--campaign", evidence["campaign"], "--commit"]
    if uncommitted or not head:
        return (
            f"This evidence counts for no commit until these are committed: {some(uncommitted)}.\n"
            f"Then write the record: {shlex.join([*report, 'HEAD'])}"
        )
    return f"To write the record: {shlex.join([*report, head[:12]])}"
