"""Download the real projects of `corpus.toml`, and give each an environment outside the checkout."""

import hashlib
import locale
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import click
from uv import find_uv_bin

from benchmarks.yardstick import Suite
from oracle_audit.files import locked

CHECKOUT = Path(__file__).resolve().parent.parent
# Settings of the calling shell or test run that would steer the projects' own tests.
OUTER_VARIABLES = ("PYTEST_", "AUDIT_", "GIT_", "HYPOTHESIS_", "PYTHON", "VIRTUAL_ENV", "LC_")
# With these, Hypothesis loads a profile that ignores the seed.
CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "GITLAB_CI")


@dataclass(frozen=True)
class Release:
    name: str
    group: str
    version: str
    sha256: str
    source: str
    needs: Sequence[str] = ()
    locale: str = "C.UTF-8"
    pytest_args: Sequence[str] = ()
    """For a project in which plain `pytest` is not enough."""
    tests: str = "tests"
    """For the other tools, which have to be told."""
    peer_needs: Sequence[str] = ()
    """What the tests need, and this package would have brought."""
    peer_args: Sequence[str] = ()
    """More arguments for pytest, which let the other tools run, or run faster."""
    mutmut_args: Sequence[str] = ()
    """The same, for mutmut alone."""
    mutmut_settings: Mapping[str, str] = field(default_factory=dict)


RELEASES = {
    name: Release(name, **fields)
    for name, fields in tomllib.loads(Path(__file__).with_name("corpus.toml").read_text()).items()
}


def select(names: Sequence[str]) -> list[Release]:
    """The releases with these names, or in these groups."""
    known = [*RELEASES, *dict.fromkeys(release.group for release in RELEASES.values())]
    for name in names:
        if name not in known:
            raise click.UsageError(f"No project or group is named {name!r}. Choose from {', '.join(known)}.")
    return [release for release in RELEASES.values() if {release.name, release.group} & set(names)]


def call(*command: str | Path, cwd: Path | None = None) -> str:
    """Run a set-up step that must succeed, and return its output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise click.ClickException(f"{shlex.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def make_environment(folder: Path, python: str, requirements: Sequence[str]) -> Path:
    """A virtual environment with these arguments of `pip install`, kept until they change.

    Returns its interpreter.
    """
    interpreter = folder / "bin" / "python"
    pins = CHECKOUT / "requirements-dev.txt"
    stamp = folder / "requirements.stamp"
    wanted = "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        call(find_uv_bin(), "venv", "--clear", "--no-python-downloads", "--python", python, folder)
        install = ("pip", "install", "--compile-bytecode", "--python", interpreter, "--constraint", pins)
        call(find_uv_bin(), *install, *requirements)
        stamp.write_text(wanted)
    return interpreter


@dataclass(frozen=True)
class Installed:
    """A release, unpacked and installed editable beside this package."""

    release: Release
    folder: Path
    shared_environment: Path | None = None
    """For a project that needs no installing."""

    @property
    def project(self) -> Path:
        """For trying things by hand. Measurements use copies of `pristine`."""
        return self.folder / "project"

    @property
    def pristine(self) -> Path:
        return self.folder / "pristine"

    @property
    def kept_copies(self) -> Path:
        """For a copy whose `.audit` folder a later measurement can use."""
        return self.folder / "kept"

    @property
    def python(self) -> Path:
        return (self.shared_environment or self.folder / "venv") / "bin" / "python"

    def copy(self, root: Path) -> Path:
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(self.pristine, root, symlinks=True)
        return root

    def environment(self, root: Path, python: Path | None = None) -> dict[str, str]:
        """Variables with which the tests import the copy at `root`, as in an activated environment."""
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(OUTER_VARIABLES) and name not in CI_VARIABLES
        }
        return kept | {
            "PATH": f"{(python or self.python).parent}{os.pathsep}{kept['PATH']}",
            "PYTHONPATH": str((root / self.release.source).parent),
            "LANG": self.release.locale,
        }

    def suite(self, *pytest_args: str) -> Suite:
        return Suite(self.pristine, self.python, self.environment, (*self.release.pytest_args, *pytest_args))

    def audit(self, *arguments: str | Path) -> list[str]:
        """The command line of `audit` in this project's environment."""
        return [str(self.python.with_name("audit")), *map(str, arguments)]

    def mutate(self, *arguments: str | Path) -> list[str]:
        tests = ("--", *self.release.pytest_args) if self.release.pytest_args else ()
        return self.audit("mutate", *arguments, *tests)

    def with_tool(self, name: str, requirements: Sequence[str]) -> Path:
        """The interpreter of a second environment, with another tool in place of this package."""
        release = self.release
        needs = ("pytest", *release.needs, *release.peer_needs, *requirements, f"--editable={self.project}")
        return make_environment(self.folder / f"venv-{name}", str(self.python), needs)


@dataclass(frozen=True)
class Corpus:
    cache: Path
    python: str

    @cached_property
    def version(self) -> str:
        return call(self.python, "-c", "import sys; print(*sys.version_info[:2], sep='.')").strip()

    def environment(self, name: str, needs: Sequence[str] = ()) -> Path:
        """A virtual environment with this package and no project."""
        folder = self.cache / self.version / f"venv-{name}"
        make_environment(folder, self.python, (*needs, f"--editable={CHECKOUT}"))
        return folder

    def install(self, release: Release) -> Installed:
        _require_locale(release)
        installed = Installed(release, self.cache / self.version / f"{release.name}-{release.version}")
        installed.folder.mkdir(parents=True, exist_ok=True)
        with locked(installed.folder):
            self._complete(installed)
        return installed

    def _complete(self, installed: Installed) -> None:
        release, is_new = installed.release, not installed.pristine.exists()
        if is_new:
            _unpack(self._download(release), installed.project)
        needs = (*release.needs, f"--editable={CHECKOUT}", f"--editable={installed.project}")
        make_environment(installed.folder / "venv", self.python, needs)
        if is_new:  # After the install, since a build may write a version file into the source.
            commit_all(installed.project)
            shutil.copytree(installed.project, installed.folder / "copying", dirs_exist_ok=True)
            (installed.folder / "copying").rename(installed.pristine)

    def _download(self, release: Release) -> Path:
        folder = self.cache / "sdists" / f"{release.name}-{release.version}"
        if not any(folder.glob("*.tar.gz")):
            pip = (sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", release.name)
            call(*pip, "--dest", folder, f"{release.name}=={release.version}")
        (archive,) = folder.glob("*.tar.gz")
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        if digest != release.sha256:
            raise click.ClickException(
                f"{archive} has the SHA-256 {digest}, not {release.sha256}. Delete it to download it again."
            )
        return archive


def _require_locale(release: Release) -> None:
    before = locale.setlocale(locale.LC_COLLATE)
    try:
        locale.setlocale(locale.LC_COLLATE, release.locale)
    except locale.Error:
        raise click.ClickException(
            f"The tests of {release.name} need the locale {release.locale}. On Debian, install `locales` "
            f"and run `localedef -i {release.locale.partition('.')[0]} -f UTF-8 {release.locale}`."
        ) from None
    locale.setlocale(locale.LC_COLLATE, before)


def _unpack(archive: Path, root: Path) -> None:
    for leftover in root.parent.iterdir():
        shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch, tarfile.open(archive) as tar:
        tar.extractall(scratch, filter="data")
        (top,) = Path(scratch).iterdir()
        top.rename(root)


def commit_all(root: Path) -> None:
    git = ("git", "-c", "user.name=benchmarks", "-c", "user.email=benchmarks@example.invalid")
    call(*git, "init", "--quiet", cwd=root)
    call(*git, "add", "--all", cwd=root)
    call(*git, "commit", "--quiet", "--no-gpg-sign", "--message", "Unpack the release", cwd=root)


def find_python(name: str) -> str:
    """The interpreter with this path, name or version."""
    # Without the variable, pyenv's shim for a version that is not the active one fails.
    by_version = ("env", f"PYENV_VERSION={name}", find_uv_bin(), "python", "find", "--system", name)
    return shutil.which(name) or call(*by_version).strip()


def default_cache() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("BENCH_CACHE") or base / "oracle-audit-benchmarks")


def corpus_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `cache` and `python`, the arguments of `Corpus`."""
    cache = click.option(
        "--cache",
        type=click.Path(path_type=Path, resolve_path=True),
        default=default_cache,
        help="Where projects, environments and results are kept. Default: $BENCH_CACHE, or under ~/.cache.",
    )
    python = click.option(
        "--python",
        envvar="BENCH_PYTHON",
        default=sys.executable,
        show_default=True,
        show_envvar=True,
        callback=lambda context, option, name: find_python(name),
        help="The path or version of the interpreter for the projects' environments.",
    )
    return cache(python(command))


@click.command()
@click.argument("names", nargs=-1)
@corpus_options
def main(names: tuple[str, ...], cache: Path, python: str) -> None:
    """Set up the projects or groups NAMES (default: all), and print how to run `audit` in each."""
    for release in select(names or list(RELEASES)):
        installed = Corpus(cache, python).install(release)
        command = shlex.join(installed.mutate())
        click.echo(f"cd {shlex.quote(str(installed.project))} && LANG={release.locale} {command}")


if __name__ == "__main__":
    main()
