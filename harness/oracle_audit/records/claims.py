"""A campaign's `[record]` table: what people say, as opposed to what a run measures."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any, TypedDict

from oracle_audit.evidence.accepted import DISPOSITIONS, disposition_named
from oracle_audit.mutation.campaign import Campaign, NamedMutant
from oracle_audit.records.content import RECORD_FOLDERS
from oracle_audit.records.digest import digest
from oracle_audit.records.rules import RULES
from oracle_audit.tables import Table, did_you_mean

STAMP_DIGITS = 16
TEST_FILES = ("test_*.py", "*_test.py", "conftest.py")

_LAW = ("law", "authority", "limits")
# What an attestation speaks of, besides the law and the files that it covers.
_SPEAKS_OF = {
    "ORC-001": ("cites",),
    "ORC-002": ("shared",),
    "ORC-006": ("mutants",),
    "ORC-008": ("distinguishes", "mutants"),
    "ORC-009": ("vocabulary", "glossary"),
    "ORC-011": ("second_formulation",),
    "ORC-012": ("method",),
    "ORC-013": ("boundaries", "mutants"),
    "ORC-014": ("premise",),
}
_KEYS = (
    *("title", "subject", "oracle", "method", *_LAW, "cites", "remaining", "shared", "distinguishes"),
    *("vocabulary", "glossary", "second_formulation", "boundaries", "premise", "attest"),
)


class Attestation(TypedDict):
    says: str
    triggered: bool
    covers: list[str]
    by: str
    stamp: str
    basis: str
    """A digest of the statement and of what it speaks of in the campaign."""


class Premise(TypedDict):
    claim: str
    test: str
    owner: str


class Claims(TypedDict):
    campaign_file: str
    title: str
    subject: list[str]
    oracle: list[str]
    method: str
    law: str
    authority: str
    limits: str
    cites: list[str]
    remaining: list[str]
    shared: list[str]
    distinguishes: list[str]
    vocabulary: dict[str, list[str]]
    glossary: str
    second_formulation: list[str]
    boundaries: list[str]
    premises: list[Premise]
    dispositions: dict[str, str]
    """By mutant's name: what a reviewer made of a survivor."""
    attestations: dict[str, Attestation]


def read_claims(campaign: Campaign, root: Path) -> Claims:
    table = Table(campaign.record, f"{campaign.path}: [record]", _KEYS)
    oracle = _existing(table, "oracle", root) or _selected_paths(campaign, root) or list(TEST_FILES)
    subject = _existing(table, "subject", root) or _mutated_paths(campaign, oracle)
    cites = _paths(table, "cites")
    terms = table.get("vocabulary", dict) or {}
    vocabulary = table.table("vocabulary", terms)
    statements = table.table("attest", RULES)
    return Claims(
        campaign_file=campaign.path,
        title=_words(table, "title"),
        subject=subject,
        oracle=oracle,
        method=_words(table, "method"),
        law=_words(table, "law"),
        authority=_words(table, "authority"),
        limits=_words(table, "limits"),
        cites=cites,
        remaining=list(table.texts("remaining")),
        shared=list(table.texts("shared")),
        distinguishes=_witnessed(table, "distinguishes", campaign),
        vocabulary={term: list(vocabulary.texts(term)) for term in terms},
        glossary=table.project_path("glossary", glossary) if (glossary := _words(table, "glossary")) else "",
        second_formulation=list(table.texts("second_formulation")),
        boundaries=_witnessed(table, "boundaries", campaign),
        premises=[_premise(premise) for premise in table.tables("premise", ("claim", "test", "owner"))],
        dispositions={
            mutant.name: _disposition(mutant, campaign) for mutant in campaign.mutants if mutant.record
        },
        attestations={
            rule: _attestation(statements, rule, campaign, root, [*subject, *oracle, *cites])
            for rule in RULES
            if rule in statements
        },
    )


def _words(table: Table, key: str) -> str:
    return (table.text(key) or "").strip()


def _paths(table: Table, key: str) -> list[str]:
    return [table.project_path(key, written) for written in table.texts(key)]


def _existing(table: Table, key: str, root: Path) -> list[str]:
    paths = _paths(table, key)
    for path in paths:
        if not (root / path).exists():
            raise table.error(f'"{key}" has {path!r}, which does not exist. Correct the path.')
    return paths


def _selected_paths(campaign: Campaign, root: Path) -> list[str]:
    paths = (posixpath.normpath(test.partition("::")[0]) for test in campaign.tests)
    return [path for path in dict.fromkeys(paths) if path != "." and posixpath.exists(root / path)]


def _mutated_paths(campaign: Campaign, oracle: Sequence[str]) -> list[str]:
    edited = {anchor.file for mutant in campaign.mutants for anchor in mutant.anchors}
    code = sorted(path for path in edited if not within(path, TEST_FILES))
    return [path for path in code if not within(path, oracle)] or code


def _witnessed(table: Table, key: str, campaign: Campaign) -> list[str]:
    mutants = {mutant.name: mutant for mutant in campaign.mutants}
    for name in table.texts(key):
        if name not in mutants:
            raise table.error(f'"{key}" has "{name}", which is no mutant.{did_you_mean(name, mutants)}')
        if not (mutants[name].witness or mutants[name].killed_by):
            raise table.error(f'"{key}" has "{name}", which names no case. Give it a witness or killed_by.')
    return list(table.texts(key))


def _premise(table: Table) -> Premise:
    test, owner = _words(table, "test"), _words(table, "owner")
    if not (test or owner):
        raise table.error('add the "test" in which the real thing supplies it, or the "owner" of that work.')
    return Premise(claim=table.required_text("claim"), test=test, owner=owner)


def _disposition(mutant: NamedMutant, campaign: Campaign) -> str:
    table = Table(
        mutant.record, f'{campaign.path}: mutant "{mutant.name}": record', ("disposition", "reason")
    )
    written = table.required_text("disposition")
    if not (disposition := disposition_named(written)):
        raise table.error(f"the disposition {written!r} is none of {', '.join(DISPOSITIONS)}.")
    return f"{disposition}: {table.required_text('reason').strip()}"


def _attestation(
    statements: Table, rule: str, campaign: Campaign, root: Path, usual: list[str]
) -> Attestation:
    table = statements.table(rule, ("says", "triggered", "covers", "by", "stamp"))
    says = table.required_text("says").strip()
    if not says:
        raise table.error('"says" is empty. Give the reason, or remove the attestation.')
    triggered = table.get("triggered", bool) is not False
    covers = list(dict.fromkeys(_existing(table, "covers", root) or usual))
    written: dict[str, Any] = {**campaign.record, "mutants": [asdict(mutant) for mutant in campaign.mutants]}
    context = [written.get(key) for key in (*_LAW, *_SPEAKS_OF.get(rule, ()))]
    return Attestation(
        says=says,
        triggered=triggered,
        covers=covers,
        by=_words(table, "by"),
        stamp=_words(table, "stamp"),
        basis=digest([rule, says, triggered, context]),
    )


def _closeness(path: str, places: Iterable[str]) -> int:
    """The length of the longest place that holds the path; 0 if none does."""
    holders = (
        place
        for place in places
        if place in (".", path)
        or path.startswith(f"{place}/")
        or (place in TEST_FILES and PurePosixPath(path).match(place))
    )
    return max(map(len, holders), default=0)


def within(path: str, places: Iterable[str]) -> bool:
    return not path.startswith("../") and _closeness(path, places) > 0


def is_subject(path: str, claims: Claims) -> bool:
    """Where one folder holds both subject and oracle, the closer of their paths decides."""
    closer = _closeness(path, claims["subject"]) >= _closeness(path, claims["oracle"])
    return within(path, claims["subject"]) and closer and not within(path, TEST_FILES)


def covered(attestation: Attestation, claims: Claims, paths: Iterable[str]) -> list[str]:
    # Stamps and records are written after the stamp is made, so it cannot cover them.
    later = (claims["campaign_file"], *RECORD_FOLDERS)
    return [path for path in paths if within(path, attestation["covers"]) and not within(path, later)]


def stamp(attestation: Attestation, by: str, claims: Claims, blobs: Mapping[str, str]) -> str:
    files = {path: blobs[path] for path in covered(attestation, claims, blobs)}
    return digest([attestation["basis"], by, files])[:STAMP_DIGITS]
