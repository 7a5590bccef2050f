"""Under any schedule of faults, each attempt makes exactly the calls and waits that the step law allows, and
a fair drain then leaves the view equal to the source.

Convergence alone proves little, because the drain repairs most wrong decisions. So every attempt is compared
call by call, with its logical time, before anything is said about the end.

The source is docs/subjects/delivery.md. I/O is memory and attempts never overlap: nothing here is a claim
about a real broker, database, timer or process.
"""

import json
from dataclasses import replace
from random import Random

from hypothesis import strategies as st

from oracle.delivery.endings import ending_of
from oracle.delivery.schedule_model import OUTCOMES, World
from oracle.delivery.schedules import SCHEDULES, first, relay, schedule, view
from oracle_audit.kit import AtLeast, Grammar, Oracle
from subjects.delivery.sim.generate import generate
from subjects.delivery.sim.simulation import Simulation
from subjects.delivery.sim.trace import Fault, Step, Trace

READ, WRITE = ("commit", "abort"), tuple(OUTCOMES)
LEGAL = {
    "relay": {"pending": READ, "publish": WRITE, "receipt-write": WRITE, "receipt-read": READ},
    "view": {"view-write": WRITE, "view-read": READ},
}
HISTORIES = ("valid", "conflict")
CORPUS = {f"seed {seed}, {kind}": generate(seed, kind) for seed in range(1, 17) for kind in HISTORIES}


def tangled(seed, history, drain):
    """The simulator's generator faults one operation in one way. Mix faults freely in half of its steps."""
    random, trace = Random(seed), generate(seed, history)

    def tangle(step):
        faults = (
            Fault(operation, call, random.choice(outcomes), random.randrange(300))
            for operation, outcomes in LEGAL.get(step.actor, {}).items()
            for call in range(1, 10 if operation.endswith("read") else 4)
            if random.random() < 0.6
        )
        return replace(step, faults=tuple(faults)) if random.random() < 0.5 else step

    return replace(trace, steps=tuple(map(tangle, trace.steps)), drain=drain)


def has_illegal_fault(trace):
    return any(
        fault.outcome not in LEGAL.get(step.actor, {}).get(fault.operation, ())
        for step in trace.steps
        for fault in step.faults
    )


grammar = Grammar(
    Trace,
    """A history is a whole trace. Its `records` decide what is delivered, and whether a key is blocked.
    Its `steps` choose who acts, on which partition, and what becomes of each call. Without `drain` it ends
    wherever the steps leave it. The fixed lane runs the named schedules and the 32 runs of the corpus.""",
    strategy=st.builds(tangled, st.integers(0, 2**32), st.sampled_from(HISTORIES), st.booleans()),
    pinned=SCHEDULES | CORPUS,
    exclude={"an actor faults only its own calls, and a read only commits or aborts": has_illegal_fault},
    near_misses=[schedule(relay(first("pending", "crash-after"))), schedule(view(first("publish", "abort")))],
)


def model(trace):
    """Play the steps on counters and lists, taking each step's calls from the table of moves."""
    world = World(trace)
    for step in trace.steps:
        yield "attempt", world.attempt(step.actor, step.partition, step.faults, step.offset)
    yield "before-drain", world.boundary()
    yield "drain", world.drain() if trace.drain else []
    yield "output", [stream.output for stream in world.streams]
    yield "view", world.view()
    yield "verdict", {"failure": None, "logical_ms": world.now_ms} | world.boundary()


def driver(trace, run):
    """Run the trace in the simulator, which calls the real Stepper. Read the report, the log and the view."""
    simulation = Simulation(trace)
    report = simulation.run()
    seen = [attempt_seen(attempt) for attempt in report.attempts]
    for event in report.events:
        call = event.operation, event.call, event.outcome, event.applied, event.observation, event.at_ms
        seen[event.attempt]["events"].append(call)
    drain = [each for each, attempt in zip(seen, report.attempts, strict=True) if attempt.recovery]

    for step, attempt in zip(trace.steps, seen, strict=False):
        yield "attempt", attempt
        run.reach(attempt["ending"], *(f"{event[0]} {event[2]}" for event in attempt["events"] if event[2]))
        if attempt["ending"] == "redelivered" and step.offset > 0:
            run.reach("redelivered a later offset")
        if attempt["ending"] == "completed" and step.partition > 0:
            run.reach("completed on a second partition")
    yield "before-drain", report.before_drain and boundary_seen(report.before_drain)
    yield "drain", drain
    yield "output", [[json.loads(row.data) for row in each.published] for each in simulation.partitions]
    yield "view", {id: row.version for each in simulation.partitions for id, row in each.view.rows.items()}
    ending = {"failure": report.failure, "logical_ms": report.logical_ms, "verdict": report.verdict}
    yield "verdict", boundary_seen(report.boundary) | ending
    run.reach(report.verdict)


def attempt_seen(attempt):
    return {
        "actor": attempt.step.actor,
        "partition": attempt.step.partition,
        "events": [],
        "ending": f"{attempt.result}, {ending_of(attempt.error)}" if attempt.error else attempt.result,
        "faults_used": attempt.faults_used,
    }


def boundary_seen(boundary):
    return {
        "verdict": boundary.verdict,
        "ends": [(ends.pending, ends.output_end, ends.view_next) for ends in boundary.partitions],
        "blocked": boundary.blocked,
        "conflicts": list(map(vars, boundary.conflicts)),
        "rejections": list(map(vars, boundary.rejections)),
    }


PAIRS = [f"{call} {outcome}" for calls in LEGAL.values() for call in calls for outcome in calls[call]]
ENDINGS = [
    "idle",
    "completed",
    "parked",
    "resumed",
    "redelivered",
    "retired, cancelled",
    "retired, exhausted",
]
CRASH = relay(first("publish", "crash-before"))

test_schedule = Oracle(
    "delivery-schedule",
    contract=__doc__,
    grammar=grammar,
    model=model,
    driver=driver,
    checkpoints={
        "attempt": "Each scheduled attempt: its calls and waits with their times, and how it ended.",
        "before-drain": "Where each partition stands when the schedule ends, before any repair.",
        "drain": "The attempts of the fair drain, in order.",
        "output": "Every envelope in the published bytes, in order, with duplicates.",
        "view": "The version of every row that the view holds, tombstones included.",
        "verdict": "The final verdict, its diagnostics and the logical time.",
    },
    reach=dict.fromkeys(
        [*PAIRS, *ENDINGS, "redelivered a later offset", "completed on a second partition"], 1
    )
    | dict.fromkeys(["retired, unresolved", "INCOMPLETE"], 1)
    | dict.fromkeys(["PASS", "BLOCKED", "PASS_WITH_EXCLUSIONS"], AtLeast(fixed=1)),
    distinguishes={
        "a retired role": (schedule(CRASH, relay()), schedule(CRASH, Step("resume-relay"), relay())),
        "a write that took effect": (
            SCHEDULES["view unknown, committed"],
            SCHEDULES["view unknown, aborted"],
        ),
    },
    budget=28,
    seed=17,
).lanes()
