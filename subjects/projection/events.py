"""One event, read by itself."""

from dataclasses import dataclass
from enum import StrEnum

from subjects.projection.fields import Field, InvalidInput, tidy


class Type(StrEnum):
    ARTIFACT = "ARTIFACT"
    LOCAL_CHECK = "LOCAL_CHECK"
    CI_CHECK = "CI_CHECK"
    BLOCKED = "BLOCKED"
    STATUS = "STATUS"
    REVIEW_STATUS = "REVIEW_STATUS"
    HEARTBEAT = "HEARTBEAT"


CHECKS = (Type.LOCAL_CHECK, Type.CI_CHECK)
REQUIRED = ("id", "sequence", "type", "revision", "elapsed_minutes")
OPTIONAL = ("occurred_minutes", "causes", "result", "claim")


@dataclass(frozen=True)
class Event:
    id: str
    sequence: int
    type: Type
    revision: str
    elapsed: float
    """When the log admitted it."""
    occurred: float
    causes: tuple[str, ...]
    result: str | None
    source: Field
    """The object that it was read from. Its claim stays there, since nothing may depend on a claim."""

    def refuse(self, name: str, cause: str) -> InvalidInput:
        return self.source.member(name).refuse(cause)


def read_event(source: Field) -> Event:
    fields = source.members(REQUIRED, OPTIONAL)
    kind = Type(fields["type"].one_of(*Type))
    if (kind in CHECKS) != ("result" in fields):
        raise source.member("result").refuse(f"every check has one, and no other event; this is a {kind}")
    if "claim" in fields:
        fields["claim"].text()
    return Event(
        id=fields["id"].text(),
        sequence=fields["sequence"].whole(),
        type=kind,
        revision=fields["revision"].text(),
        elapsed=fields["elapsed_minutes"].minutes(),
        occurred=fields.get("occurred_minutes", fields["elapsed_minutes"]).minutes(),
        causes=tuple(cause.text() for cause in fields["causes"].items()) if "causes" in fields else (),
        result=fields["result"].one_of("pass", "fail") if kind in CHECKS else None,
        source=source,
    )


def minutes_between(start: float, end: float) -> float:
    # Rounded, or 0.3 - 0.1 would be 0.19999999999999998.
    return tidy(round(end - start, 9))
