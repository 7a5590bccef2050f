"""Settles the project's pytest plugins: no coverage, no distribution, one seed."""

import argparse
import math

from oracle_audit.worker.messages import Site

SWITCHED_OFF = {
    "no_cov": True,
    "cov_source": [],
    "cov_fail_under": None,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "looponfail": False,
    "usepdb": False,
    "trace": False,
    "basetemp": None,
    "xmlpath": None,
    "htmlpath": None,
    "testmon": False,
    "lf": False,
    "failedfirst": False,
    "stepwise": False,
    "maxfail": 0,
    # Its clock would run on from one mutant to the next. None would let the ini file's value in.
    "session_timeout": math.inf,
}
SEEDS = ("randomly_seed", "random_order_seed")


def settle(options: argparse.Namespace, site: Site) -> None:
    """Only options that an installed plugin defines are there to change."""
    present = vars(options)
    present.update({name: value for name, value in SWITCHED_OFF.items() if name in present})
    for name in present.keys() & SEEDS:
        if str(present[name]).startswith(("default", "last", "None")):
            seed = site["seed"] or 0
            present[name] = seed if name == "randomly_seed" else f"default:{seed}"
