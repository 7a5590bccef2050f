"""JUnit XML: a suite for each file or campaign, and a test case for each mutant."""

import re
from collections.abc import Iterable
from itertools import groupby
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from oracle_audit.engine.verdict import Outcome
from oracle_audit.evidence.results import Entry, origin_of
from oracle_audit.render.formats.report import MEANINGS, TOOL, Problem, Report, problem_of

# XML 1.0 has no way to write these, not even as references.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(report: Report) -> str:
    root = Element("testsuites", name=TOOL)
    for origin, entries in groupby(report.results.entries, key=lambda entry: origin_of(entry.mutant)):
        name = origin.removesuffix("/") if origin.endswith("/") else report.from_repository(origin)
        _add_suite(root, name, [_case(report, name, entry) for entry in entries])
    if not report.results.complete:
        case = Element("testcase", classname=TOOL, name="every mutant has a verdict")
        error = SubElement(case, "error", type="incomplete", message="The run is incomplete")
        error.text = "\n".join(report.overview)
        _add_suite(root, TOOL, [case])
    _count(root)
    ElementTree.indent(root)
    text = _FORBIDDEN.sub(lambda match: ascii(match[0])[1:-1], ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _case(report: Report, suite: str, entry: Entry) -> Element:
    # No line number in the name: CI servers follow a test from build to build by its name.
    case = Element("testcase", classname=suite, name=entry.mutant.id, time=f"{entry.verdict.seconds:.3f}")
    if problem := problem_of(entry):
        place = f"{report.from_repository(entry.mutant.path)}:{entry.mutant.line}"
        tag = "error" if problem is Problem.ERROR else "failure"
        failure = SubElement(case, tag, type=problem.value, message=f"{place}: {MEANINGS[problem]}")
        failure.text = report.message(problem, entry)
    elif entry.accepted:
        SubElement(case, "skipped", message=f"{entry.accepted.disposition}: {entry.accepted.reason}")
    elif entry.outcome is Outcome.EQUIVALENT:
        SubElement(case, "skipped", message=f"{entry.outcome}: {entry.verdict.reason}")
    else:
        SubElement(case, "system-out").text = "\n".join([entry.outcome.value, *entry.killers])
    return case


def _add_suite(root: Element, name: str, cases: Iterable[Element]) -> None:
    suite = SubElement(root, "testsuite", name=name)
    suite.extend(cases)
    _count(suite, skipped="skipped")


def _count(parent: Element, **more: str) -> None:
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error", **more}.items():
        parent.set(attribute, str(len(list(parent.iter(tag)))))
