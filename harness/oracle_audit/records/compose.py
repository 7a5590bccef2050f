"""Finding the evidence that counts for a commit, and making its record."""

import contextlib
import posixpath
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from oracle_audit.errors import UsageError
from oracle_audit.evidence import git
from oracle_audit.evidence.results import UNDETECTED
from oracle_audit.evidence.store import Store
from oracle_audit.project import Project
from oracle_audit.records import content, orc, record
from oracle_audit.records.claims import covered, is_subject, within
from oracle_audit.records.evidence import FORMAT, Evidence, Shelf
from oracle_audit.records.measures import Review
from oracle_audit.records.record import BrokenRecordError, Cover, Previous, Record, Survivor
from oracle_audit.records.weakening import lost_passes, weakened
from oracle_audit.render.words import some
from oracle_audit.settings import load_settings
from oracle_audit.tables import did_you_mean

COMMITS_SEARCHED = 50
"""How far after a run on uncommitted edits the commit that holds them is looked for."""


class NoEvidenceError(UsageError):
    pass


class Composer:
    def __init__(self, project: Project, commit: str) -> None:
        self._root = project.home
        self._commit = commit
        self._shelf = Shelf(project)
        self._blobs_at = cache(lambda commit: content.at_commit(self._root, commit))
        self._last_change = cache(lambda paths: git.last_change(self._root, commit, paths))
        self._blobs: Mapping[str, str] = self._blobs_at(commit)

    def campaigns(self, asked: Sequence[str]) -> list[str]:
        """Those asked for, or else all that the commit has."""
        folder = posixpath.normpath(load_settings(self._root).campaigns)
        files = (PurePosixPath(path) for path in self._blobs if path.endswith(".toml"))
        names = {file.stem for file in files if str(file.parent) == folder and file.stem != "pyproject"}
        # The setting may have named another folder at that commit.
        others = set(self._shelf.campaigns()) - names
        names.update(name for name in others if any(map(self._counts, self._shelf.runs(name))))
        for name in asked:
            if name not in names:
                advice = did_you_mean(name, names) or f" Commit {folder}/{name}.toml, or name another commit."
                raise UsageError(f'Commit {self._commit[:12]} has no campaign "{name}".{advice}')
        if not names:
            raise UsageError(
                f"There is no evidence for commit {self._commit[:12]}, which has no campaign in {folder}/. "
                "Commit one (`audit init` writes a first), and run:\n  audit mutate --all-campaigns"
            )
        return list(dict.fromkeys(asked)) or sorted(names)

    def compose(self, campaign: str) -> Record:
        """Without the digest of the Markdown, which is rendered from this."""
        earlier = list(self._earlier_records(campaign))
        runs = self._shelf.runs(campaign)
        evidence = self._evidence(campaign, [*runs, *(one["evidence"] for one in reversed(earlier))])
        same_run = [one for one in earlier if one["evidence"] == evidence]
        claims = evidence["claims"]
        glossary = (
            git.committed_text(self._root, self._commit, claims["glossary"]) if claims["glossary"] else None
        )
        rows = orc.rows(Review(evidence, self._commit, self._blobs, glossary))
        verdicts = {row["verdict"] for row in rows}
        previous, weaker = self._compared(earlier[0], evidence, rows) if earlier else (None, [])
        first_held = next((one["executable_commit"] for one in same_run), None) or self._commit_of(evidence)
        known_change = next((one["subject_commit"] for one in same_run), None)
        return Record(
            kind=record.KIND,
            format=FORMAT,
            campaign=campaign,
            verdict="fail" if "fail" in verdicts else "unresolved" if "unresolved" in verdicts else "pass",
            commit=self._commit,
            executable_commit=first_held or self._commit,
            subject_commit=self._last_change(tuple(claims["subject"])) or known_change,
            previous=previous,
            weakened=weaker,
            earlier_survivors=self._earlier_survivors(earlier, runs),
            findings=self._findings(evidence, same_run),
            orc=rows,
            covers=self._covers(evidence, rows),
            documents=self._documents(evidence),
            evidence=evidence,
            renderer="",
            markdown_sha256="",
        )

    def _earlier_records(self, campaign: str) -> Iterator[Record]:
        """The record in the commit, then the one in the checkout unless it is about a later commit."""
        if text := git.committed_text(self._root, self._commit, record.json_path(campaign)):
            with contextlib.suppress(BrokenRecordError):
                yield record.parse(text, campaign)
        written = record.intact(self._root, campaign)
        if written and (
            self._counts(written["evidence"]) or git.is_ancestor(self._root, written["commit"], self._commit)
        ):
            yield written

    def _counts(self, evidence: Evidence) -> bool:
        return not content.differences(evidence["content"], self._blobs)

    def _evidence(self, campaign: str, candidates: list[Evidence]) -> Evidence:
        if found := next(filter(self._counts, candidates), None):
            return found
        message = f'There is no evidence of campaign "{campaign}" for commit {self._commit[:12]}.'
        if candidates:
            nearest = min((content.differences(one["content"], self._blobs) for one in candidates), key=len)
            message += f" The nearest run differs from it in {some(nearest)}."
        command = shlex.join(["audit", "mutate", "--campaign", campaign, "--commit", self._commit])
        raise NoEvidenceError(f"{message} To make it, run:\n  {command}")

    def _commit_of(self, evidence: Evidence) -> str | None:
        if evidence["head"] and not evidence["uncommitted"]:
            return evidence["head"]
        later = git.descendants(self._root, evidence["head"], self._commit)[:COMMITS_SEARCHED]
        holders = (one for one in later if not content.differences(evidence["content"], self._blobs_at(one)))
        return next(holders, None)

    def _compared(
        self, earlier: Record, evidence: Evidence, rows: list[orc.Row]
    ) -> tuple[Previous | None, list[str]]:
        before = earlier["evidence"]
        changes = [*weakened(before, evidence), *lost_passes(earlier["orc"], rows)]
        if self._counts(before):
            # Writing a record again must not wipe out what it had to admit.
            return earlier["previous"], list(dict.fromkeys(earlier["weakened"] + changes))
        changed = content.differences(before["content"], self._blobs)
        claims = evidence["claims"]
        subject = [path for path in changed if is_subject(path, claims)]
        oracle = [path for path in changed if within(path, claims["oracle"]) and path not in subject]
        return Previous(
            commit=earlier["commit"], subject_changed=bool(subject), oracle_changed=bool(oracle)
        ), changes

    def _earlier_survivors(self, earlier: list[Record], runs: list[Evidence]) -> list[Survivor]:
        survivors: list[Survivor] = []
        for one in earlier:
            survivors += one["earlier_survivors"]
            if not self._counts(one["evidence"]):
                survivors += _survivors(one["evidence"], one["executable_commit"])
        for run in reversed(runs):
            if not self._counts(run) and _survivors(run, ""):
                commit = self._commit_of(run)
                if commit and git.is_ancestor(self._root, commit, self._commit):
                    survivors += _survivors(run, commit)
        return list({(one["name"], one["commit"]): one for one in survivors}.values())

    def _findings(self, evidence: Evidence, same_run: Iterable[Record]) -> dict[str, Any]:
        findings = {name: finding for one in same_run for name, finding in one["findings"].items()}
        store = Store(self._root)
        for survivor in _survivors(evidence, ""):
            stored = store.lookup(f"{evidence['campaign']}/{survivor['name']}")
            if stored and stored.entry.finding and not stored.changed and self._is_checked_out(evidence):
                findings[survivor["name"]] = stored.entry.finding
        return findings

    def _is_checked_out(self, evidence: Evidence) -> bool:
        """Findings are made on the checkout, so they say nothing of other content."""
        return not content.differences(
            evidence["content"], content.in_checkout(self._root, evidence["content"])
        )

    def _covers(self, evidence: Evidence, rows: list[orc.Row]) -> list[Cover]:
        groups: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        for row in rows:
            if row["attested"] and row["attested"]["state"] == "valid":
                statement = evidence["claims"]["attestations"][row["rule"]]
                groups.setdefault((statement["by"], tuple(statement["covers"])), []).append(row["rule"])
        return [
            Cover(by=by, rules=rules, paths=list(paths), as_of=self._last_change(paths))
            for (by, paths), rules in groups.items()
        ]

    def _documents(self, evidence: Evidence) -> dict[str, str]:
        claims = evidence["claims"]
        paths = {path for path in self._blobs if within(path, [*claims["cites"], claims["glossary"]])}
        for statement in claims["attestations"].values():
            paths.update(covered(statement, claims, self._blobs))
        return {path: self._blobs[path] for path in sorted(paths - evidence["content"].keys())}


def _survivors(evidence: Evidence, commit: str) -> list[Survivor]:
    alive = (mutant for mutant in evidence["mutants"] if mutant["outcome"] in UNDETECTED)
    return [Survivor(name=mutant["name"], commit=commit, outcome=mutant["outcome"]) for mutant in alive]
