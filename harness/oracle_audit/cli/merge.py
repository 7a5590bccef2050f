"""`audit merge`: join the results of shards."""

from pathlib import Path

import click

from oracle_audit.cli import options
from oracle_audit.errors import Exit
from oracle_audit.evidence import interchange
from oracle_audit.evidence.fingerprints import Checkout
from oracle_audit.evidence.gate import gate
from oracle_audit.evidence.merging import merged
from oracle_audit.evidence.store import Store
from oracle_audit.files import write_atomically
from oracle_audit.render.summary import summary
from oracle_audit.render.terminal import show, wrapped
from oracle_audit.rootdir import find_root


@click.command("merge")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path))
@options.json_option
@options.fail_under_option
def command(files: tuple[Path, ...], json_path: Path | None, fail_under: float | None) -> Exit:
    """Join the --json files of shards, and apply the gate.

    In a checkout of the same code, the verdicts are also stored for `audit report` and `audit show`.
    """
    results = merged({str(path): interchange.read(path) for path in files})
    root = find_root(Path.cwd())
    if json_path:
        write_atomically(json_path, interchange.dumps(results))
    with options.output_beside(json_path):
        show(summary(root, results, fail_under, {}))
        if changed := Checkout(root).changed(results.basis.inputs):
            show([wrapped(f"Not stored for `audit report`: {changed[0]} is not here as the shards had it.")])
        elif results.entries:
            Store(root).save(results, {})
    return gate(results, fail_under)
