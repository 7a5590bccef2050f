"""`audit attest`."""

from pathlib import Path

import click
import tomlkit

from oracle_audit.errors import UsageError
from oracle_audit.evidence import git
from oracle_audit.files import write_atomically
from oracle_audit.mutation.campaign import load_campaign
from oracle_audit.records.claims import Claims, covered, read_claims, stamp
from oracle_audit.records.rules import RULES
from oracle_audit.render.text import count, printable
from oracle_audit.rootdir import find_root
from oracle_audit.settings import load_settings

BOM = "\ufeff"


@click.command("attest")
@click.argument("name", metavar="CAMPAIGN")
@click.argument("rules", nargs=-1, metavar="[RULE]...", type=click.Choice(list(RULES), case_sensitive=False))
@click.option("--by", required=True, metavar="NAME", help="Who has checked the statements.")
def command(name: str, rules: tuple[str, ...], by: str) -> None:
    """Stamp a campaign's [record.attest] statements: each RULE, or all that lack a valid stamp.

    A stamp says that you checked the statement against the files as they are now. It goes stale
    when one of them changes, or the statement, or the law.
    """
    by = by.strip()
    if not by:
        raise UsageError("--by is empty. An attestation names who made it.")
    root = find_root(Path.cwd())
    campaign = load_campaign(root, load_settings(root), name)
    claims = read_claims(campaign, root)
    statements = claims["attestations"]
    for rule in rules or [next(iter(statements), "ORC-001")]:
        if rule not in statements:
            raise UsageError(
                f'{campaign.path} has no statement for {rule}. Add [record.attest.{rule}] with says = "...".'
            )
    blobs = _covered_blobs(root, claims)
    # Unless asked by name, leave alone what someone else has validly stamped.
    chosen = rules or [
        rule for rule, said in statements.items() if said["stamp"] != stamp(said, said["by"], claims, blobs)
    ]
    if not chosen:
        print("Every statement has a valid stamp. To put your name to one, give its rule.")
        return
    _write(root / campaign.path, by, {rule: stamp(statements[rule], by, claims, blobs) for rule in chosen})
    for rule in chosen:
        files = count(len(covered(statements[rule], claims, blobs)), "file")
        print(printable(f"{rule} ({files}): {' '.join(statements[rule]['says'].split())}"))
    print(printable(f"Stamped in {campaign.path} as {by}. Commit it, then: audit mutate --campaign {name}"))


def _covered_blobs(root: Path, claims: Claims) -> dict[str, str]:
    if git.repository_root(root) is None:
        raise UsageError(f"{root} is not in a git repository, and stamps name git content. Run `git init`.")
    files = git.working_files(root)
    statements = claims["attestations"].values()
    return git.working_blobs(root, (path for said in statements for path in covered(said, claims, files)))


def _write(path: Path, by: str, stamps: dict[str, str]) -> None:
    """Set the stamps, and keep the file's comments, layout and line endings."""
    original = path.read_bytes().decode()
    document = tomlkit.parse(original.removeprefix(BOM).replace("\r\n", "\n"))
    for rule, value in stamps.items():
        document["record"]["attest"][rule].update(by=by, stamp=value)
    text = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in original else "\n")
    write_atomically(path, (BOM if original.startswith(BOM) else "") + text)
