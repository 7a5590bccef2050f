"""Subinterpreters, which nothing traces: they import the workspace's code, and may run any of it."""

import _interpreters
from functools import wraps
from typing import Any

from oracle_audit.worker.footprint import Footprint
from oracle_audit.worker.messages import Site
from oracle_audit.worker.unpatched import path

PACKAGE_PARENT = path.dirname(path.dirname(path.dirname(__file__)))
REDIRECT = """
import sys
sys.path.insert(0, {parent!r})
from oracle_audit.worker.redirect import Redirect
del sys.path[0]
sys.path[:] = [entry or {root!r} for entry in sys.path]
Redirect({redirects!r}).install()
del sys, Redirect
"""


def watch_subinterpreters(site: Site, footprint: Footprint) -> None:
    """Making one raises no audit event that Python code can see."""
    create = _interpreters.create

    @wraps(create)
    def create_redirected(*arguments: Any, **keywords: Any) -> int:
        footprint.note("blind", "a subinterpreter", urgent=True)
        made = create(*arguments, **keywords)
        _interpreters.exec(made, REDIRECT.format(parent=PACKAGE_PARENT, **site))
        return made

    vars(_interpreters)["create"] = create_redirected
