"""A verdict for each ORC rule, from what was measured and what was attested. Nothing passes by default."""

from typing import Literal, TypedDict

from oracle_audit.records.claims import stamp
from oracle_audit.records.measures import GAUGES, Measure, Review
from oracle_audit.records.rules import RULES

WHOLLY_MEASURED = "ORC-007"

RowVerdict = Literal["pass", "fail", "not triggered", "unresolved"]


class Attested(TypedDict):
    says: str
    by: str
    state: Literal["valid", "stale", "unstamped"]


class Row(TypedDict):
    rule: str
    name: str
    verdict: RowVerdict
    measurable: bool
    """False for a rule that only the kit can measure, in a campaign without it."""
    measured: list[dict[str, str]]
    attested: Attested | None
    lacks: str
    """What a person must still supply."""


def rows(review: Review) -> list[Row]:
    return [_row(rule, review) for rule in RULES]


def _row(rule: str, review: Review) -> Row:
    gauge = GAUGES[rule]
    measurable = bool(review.lanes) or not gauge.needs_kit
    measures = list(gauge.measure(review)) if measurable else []
    statement = review.claims["attestations"].get(rule)
    attested = None
    if statement:
        attested = Attested(says=statement["says"], by=statement["by"], state="unstamped")
        if statement["by"] and statement["stamp"]:
            fresh = statement["stamp"] == stamp(statement, statement["by"], review.claims, review.blobs)
            attested["state"] = "valid" if fresh else "stale"
    triggered = statement["triggered"] if statement else True
    verdict, lacks = _verdict(rule, measures, attested, triggered)
    return Row(
        rule=rule,
        name=RULES[rule],
        verdict=verdict,
        measurable=measurable,
        measured=[measure._asdict() for measure in measures],
        attested=attested,
        lacks=lacks,
    )


def _verdict(
    rule: str, measures: list[Measure], attested: Attested | None, triggered: bool
) -> tuple[RowVerdict, str]:
    statuses = {measure.status for measure in measures}
    if "fails" in statuses:
        return "fail", ""
    if "untriggered" in statuses:
        return "not triggered", ""
    if rule == WHOLLY_MEASURED and measures:
        return "unresolved" if "open" in statuses else "pass", ""
    if not attested:
        return "unresolved", "Nobody has attested it."
    if attested["state"] != "valid":
        return "unresolved", ""
    if not triggered:
        if measures:
            return "unresolved", "It is attested as not triggered, but the run shows that it applies."
        return "not triggered", ""
    if GAUGES[rule].wants and not measures:
        return "unresolved", f"It applies, but the campaign gives no `{GAUGES[rule].wants}`."
    return "unresolved" if "open" in statuses else "pass", ""
