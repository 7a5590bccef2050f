"""`audit init`: a CI workflow and a first campaign."""

import os
import sys
from pathlib import Path

import click

from oracle_audit.cli.options import jobs_option
from oracle_audit.evidence import git
from oracle_audit.mutation.campaign import campaign_names
from oracle_audit.render.terminal import show, wrapped
from oracle_audit.rootdir import find_root
from oracle_audit.settings import Settings, load_settings
lazy from oracle_audit.starter import campaign, installation, workflow


@click.command("init")
@click.option(
    "--source",
    metavar="URL_OR_PATH",
    help="Where CI installs oracle-audit from: a git+https URL, or a wheel by URL or in the repository. "
    "The default is where this installation came from, if CI can reach that.",
)
@jobs_option
def command(source: str | None, jobs: int | None) -> None:
    """Write a GitHub Actions workflow and a first campaign. Nothing is overwritten.

    The campaign is made of a few generated mutants that the tests kill, so this runs a small hunt.
    """
    root = find_root(Path.cwd())
    settings = load_settings(root)
    _workflow(root, source)
    _campaign(root, settings, jobs)


def _workflow(root: Path, given: str | None) -> None:
    repository, folder = git.repository_root(root) or root, git.prefix(root)
    if given is None:
        source = installation.own_source(root, repository)
    else:
        source = installation.checked_source(given, root, repository)
    path = repository / workflow.path_for(folder)
    if os.path.lexists(path):
        _tell(f"Kept {os.path.relpath(path)}, which exists. Move it away to get a new one.")
        return
    _create(path, workflow.text(root, folder, source, "{}.{}".format(*sys.version_info)))
    _tell("  Check that its Install step gives the tests what they need.")
    if source is None:
        _tell(
            "  CI cannot reach the place that oracle-audit was installed from. On GitHub, set the "
            f"repository variable {installation.SOURCE_VARIABLE} to a git+https or wheel URL of it."
        )


def _campaign(root: Path, settings: Settings, jobs: int | None) -> None:
    path = root / settings.campaigns / f"{campaign.NAME}.toml"
    if campaign_names(root, settings) or os.path.lexists(path):
        _tell(f"Kept the campaigns in {os.path.relpath(path.parent)}/, and added none.")
        return
    _tell("Trying a sample of mutants, to start a campaign with some that the tests kill.")
    text, killed = campaign.draft(root, settings, jobs)
    _create(path, text)
    if (
        git.repository_root(root)
        and path.is_relative_to(root)
        and not git.working_files(root, f":(literal){path}")
    ):
        # mutmut's users ignore mutants/, which is its scratch folder.
        _tell("  Git ignores it, so CI would not see it. Change .gitignore, or the `campaigns` setting.")
    if not killed:
        _tell("  No assertion rejected any of the sample, so this campaign fails until one does.")
    show(
        [
            "Next:",
            f"  audit mutate --campaign {campaign.NAME}",
            "  audit mutate        # the hunt that CI runs each night",
            "  audit accept --all  # today's survivors, so that only new ones fail CI",
        ]
    )


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        try:
            file.write(text)
            file.flush()
        except BaseException:
            # Or the next run would keep half a file.
            path.unlink()
            raise
    _tell(f"Wrote {os.path.relpath(path)}.")


def _tell(line: str) -> None:
    show([wrapped(line)])
