"""Git, seen from a project's root, which may be a subfolder of its repository.

Paths are relative to that root. Nothing here changes the repository or the checkout.
"""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from oracle_audit.errors import UsageError
from oracle_audit.project import Project

PATHS_PER_CALL = 500
"""Keeps a command line well below every system's limit."""


def run(root: Path, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] = {}) -> bytes:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=root,
            input=stdin,
            capture_output=True,
            env={**os.environ, "GIT_OPTIONAL_LOCKS": "0", **variables},
        )
    except FileNotFoundError:
        raise UsageError("This needs git, which is not on the PATH. Install it.") from None
    if done.returncode:
        raise UsageError(f"git {arguments[0]} failed in {root}: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


def _answer(root: Path, *arguments: str) -> str | None:
    """Git's output, or None where failing is its way to say no."""
    try:
        return os.fsdecode(run(root, *arguments)).removesuffix("\n")
    except UsageError:
        return None


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def repository_root(root: Path) -> Path | None:
    top = _answer(root, "rev-parse", "--show-toplevel")
    return Path(top) if top else None


def prefix(root: Path) -> str:
    """The project's folder within its repository: empty, or with a final slash."""
    return _answer(root, "rev-parse", "--show-prefix") or ""


def find_commit(root: Path, revision: str) -> str | None:
    return _answer(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def head(root: Path) -> str | None:
    return find_commit(root, "HEAD")


def resolve(root: Path, revision: str) -> str:
    if commit := find_commit(root, revision):
        return commit
    if repository_root(root) is None:
        raise UsageError(
            f"Cannot find the commit {revision!r}: {root} is not in a git repository. "
            "Run `git init` and commit the project."
        )
    raise UsageError(
        f"Unknown commit {revision!r}. Give an id, a branch or a tag from `git log`; "
        "in a shallow clone, fetch it first."
    )


def merge_base(root: Path, revision: str) -> str:
    if base := _answer(root, "merge-base", "HEAD", resolve(root, revision)):
        return base
    raise UsageError(
        f"HEAD and {revision!r} share no history in this clone. "
        "If it is shallow, run `git fetch --unshallow` (on GitHub Actions, set `fetch-depth: 0`)."
    )


def is_ancestor(root: Path, earlier: str, later: str) -> bool:
    """A commit counts as its own ancestor; one that this clone lacks does not."""
    return _answer(root, "merge-base", "--is-ancestor", "--end-of-options", earlier, later) is not None


def descendants(root: Path, earlier: str | None, later: str) -> list[str]:
    """The commits that lead from `earlier` (left out), or from the start, to `later`; oldest first."""
    span = ("--ancestry-path", f"{earlier}..{later}") if earlier else (later,)
    return (_answer(root, "rev-list", "--reverse", *span, "--") or "").split()


def last_change(root: Path, commit: str, paths: Iterable[str]) -> str | None:
    """The newest commit up to `commit` that changed one of the paths, if this clone can tell."""
    literal = [f":(literal){path}" for path in paths]
    change = _answer(root, "rev-list", "--max-count=1", commit, "--", *literal)
    if not literal or not change:
        return None
    # The oldest commit of a shallow clone seems to add every file.
    had_parent = b"\nparent " in run(root, "cat-file", "commit", change).split(b"\n\n")[0]
    return None if had_parent and not find_commit(root, f"{change}^") else change


def _tree(root: Path, *arguments: str) -> Iterator[tuple[str, str, str]]:
    for line in _fields(run(root, "ls-tree", "-z", *arguments)):
        details, path = line.split("\t", 1)
        _, kind, name = details.split()
        yield kind, path, name


def committed_blobs(root: Path, commit: str) -> dict[str, str]:
    """Each file in the project's folder, and those of its checked-out submodules, with its blob hash."""
    blobs = {}
    for kind, path, name in _tree(root, "-r", commit):
        if kind == "blob":
            blobs[path] = name
        elif _holds(root / path, name):
            blobs |= {f"{path}/{inner}": blob for inner, blob in committed_blobs(root / path, name).items()}
    return blobs


def _holds(submodule: Path, commit: str) -> bool:
    return (submodule / ".git").exists() and find_commit(submodule, commit) is not None


def _folders_above(root: Path) -> list[str]:
    return ["../" * (level + 1) for level in range(prefix(root).count("/"))]


def committed_blobs_above(root: Path, commit: str) -> dict[str, str]:
    """The files that lie directly in the folders between the project and the repository's root."""
    entries = (entry for folder in _folders_above(root) for entry in _tree(root, commit, "--", folder))
    return {path: name for kind, path, name in entries if kind == "blob"}


def working_files(root: Path, *patterns: str) -> list[str]:
    """Tracked files, and untracked ones that are not ignored, those of submodules included."""
    listing = run(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    files = []
    for path in dict.fromkeys(_fields(listing)):
        if path.endswith("/") or not os.path.lexists(f"{root}/{path}/.git"):
            files.append(path)
        else:
            files += [f"{path}/{inner}" for inner in working_files(root / path)]
    return files


def working_files_above(root: Path) -> list[str]:
    patterns = [f":(glob){folder}*" for folder in _folders_above(root)]
    return working_files(root, *patterns) if patterns else []


def working_blobs(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """The hashes that `git add` would store, line-ending filters applied. Missing files are left out."""
    wanted = sorted(set(paths))
    links = {path: os.fsencode(os.readlink(root / path)) for path in wanted if (root / path).is_symlink()}
    files = [path for path in wanted if path not in links and (root / path).is_file()]
    if repository_root(root) is None:
        contents = links | {path: (root / path).read_bytes() for path in files}
        return {path: _blob_hash(content) for path, content in contents.items()}
    blobs = {
        path: run(root, "hash-object", "--stdin", stdin=target).decode().strip()
        for path, target in links.items()
    }
    for start in range(0, len(files), PATHS_PER_CALL):
        batch = files[start : start + PATHS_PER_CALL]
        blobs.update(zip(batch, run(root, "hash-object", "--", *batch).decode().split(), strict=True))
    return blobs


def _blob_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def committed_text(root: Path, commit: str, path: str) -> str | None:
    return _answer(root, "cat-file", "blob", f"{commit}:./{path}")


@contextmanager
def exported(project: Project, revision: str) -> Iterator[Project]:
    """The project as it is at a commit, in a temporary folder."""
    commit = resolve(project.home, revision)
    top = repository_root(project.home)
    assert top is not None
    folder = prefix(project.home)
    with tempfile.TemporaryDirectory(prefix="audit-commit-") as scratch:
        tree = Path(scratch).resolve() / "tree" / top.name
        _check_out(top, commit, tree, Path(scratch) / "index")
        if not (tree / folder).is_dir():
            raise UsageError(f"Commit {commit[:12]} has no folder {folder or './'}. Name a later commit.")
        yield Project(root=tree / folder, home=project.home)


def _check_out(top: Path, commit: str, target: Path, index: Path) -> None:
    # Through an index of our own: `git archive` would drop the files marked export-ignore.
    variables = {"GIT_INDEX_FILE": str(index)}
    plain = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false")
    index.unlink(missing_ok=True)
    run(top, *plain, "read-tree", "--no-recurse-submodules", commit, variables=variables)
    run(top, *plain, "checkout-index", "--all", f"--prefix={target}/", variables=variables)
    for kind, path, name in _tree(top, "-r", commit):
        if kind == "commit" and _holds(top / path, name):
            _check_out(top / path, name, target / path, index)
