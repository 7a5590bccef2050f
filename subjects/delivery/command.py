"""Run the delivery simulator and print a JSON report.

Exit codes: 0 for PASS, 1 for any other verdict, 2 for bad usage or a trace that is refused.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from subjects.delivery.codec import INT64, Invalid, encode, require
from subjects.delivery.sim.corpus import Manifest, run_corpus, run_generated
from subjects.delivery.sim.generate import History, generate
from subjects.delivery.sim.simulation import Report, Simulation
from subjects.delivery.sim.trace_file import load, save


def main() -> int:
    options = _parse()
    try:
        report, passed = _run(options)
        print(encode(report, indent=2))
    except (Invalid, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if passed else 1


def _run(options: Namespace) -> tuple[Report | Manifest, bool]:
    if options.corpus:
        manifest = run_corpus(options.failures)
        return manifest, manifest.passed
    report = Simulation(load(options.replay)).run() if options.replay else _run_seed(options)
    return report, report.verdict == "PASS"


def _run_seed(options: Namespace) -> Report:
    require(options.seed in INT64, "--seed", "must fit in 64 bits")
    history: History = options.history or "valid"
    trace = generate(options.seed, history)
    if options.save:
        save(trace, options.save)
    return run_generated(trace, history, options.failures)


def _parse() -> Namespace:
    parser = ArgumentParser(prog="python -m subjects.delivery", description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--seed", type=int, help="generate a trace and run it")
    mode.add_argument("--replay", type=Path, help="run a trace file")
    mode.add_argument("--corpus", action="store_true", help="run the fixed corpus and print its manifest")
    parser.add_argument(
        "--history", choices=get_args(History), help="with --seed: the source history (default: valid)"
    )
    parser.add_argument("--save", type=Path, help="with --seed: write the trace to this file")
    parser.add_argument(
        "--failures",
        type=Path,
        default="artifacts/failures",
        help="the folder for generated traces that fail (default: %(default)s)",
    )
    options = parser.parse_args()
    if options.seed is None and (options.history or options.save):
        parser.error("--history and --save need --seed")
    return options
