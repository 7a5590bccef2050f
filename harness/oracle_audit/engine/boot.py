"""Files that bring a child interpreter under watch as it starts."""

import os
import site as python_site
import sys
from pathlib import Path

import oracle_audit
from oracle_audit.worker.messages import Site, frame

PACKAGE_PARENT = str(Path(oracle_audit.__file__).parent.parent)

WATCH = """\
import sys

if sys.version_info[:2] == {version!r} and not hasattr(sys, "_audit_watched"):
    sys._audit_watched = True
    _loaded = set(sys.modules)
    sys.path.insert(0, {parent!r})
    from oracle_audit.worker.instruments import watch_child_interpreter

    del sys.path[0]
    watch_child_interpreter({site!r}, _loaded)
elif not hasattr(sys, "_audit_watched"):
    with open({site[events]!r}, "ab") as _events:
        _events.write({other_version!r})
"""
OTHER_VERSION = ("note", "blind", "another version of Python", True)

# Runs the rest of its command line as the interpreter would have.
LAUNCH = """
import os, runpy

_how, *_rest = sys.argv[1:]
if not sys.flags.safe_path:
    sys.path[0] = {"-c": "", "-m": os.getcwd()}.get(_how, os.path.dirname(os.path.realpath(_how)))
sys.argv[:] = [_how, *_rest[1:]] if _how in ("-c", "-m") else [_how, *_rest]
if _how == "-c":
    exec(compile(_rest[0], "<string>", "exec"), {"__name__": "__main__"})
elif _how == "-m":
    runpy.run_module(_rest[0], run_name="__main__", alter_sys=True)
else:
    runpy.run_path(_how, run_name="__main__")
"""

# Ours shadows any other sitecustomize, which may load the project and so has to run under watch.
SITECUSTOMIZE = """\
import sys

sys.path[:] = [entry for entry in sys.path if entry != {boot!r}]
{watch}
_ours = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError as error:
    if error.name != "sitecustomize":
        raise
    sys.modules["sitecustomize"] = _ours
"""


def write_boot_files(site: Site) -> None:
    boot = Path(site["boot"])
    watch = WATCH.format(
        version=tuple(sys.version_info[:2]),
        parent=PACKAGE_PARENT,
        site=site,
        other_version=frame(OTHER_VERSION),
    )
    # The folder is also a virtual environment that extends this one, for children that ignore PYTHONPATH.
    packages = boot / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    packages.mkdir(parents=True)
    (boot / "sitecustomize.py").write_text(
        SITECUSTOMIZE.format(boot=str(boot), watch=watch), encoding="utf-8"
    )
    (boot / "_audit_launch.py").write_text(watch + LAUNCH, encoding="utf-8")
    (packages / "_audit_watch.py").write_text(watch, encoding="utf-8")
    added = "".join(f"site.addsitedir({folder!a}); " for folder in python_site.getsitepackages())
    (packages / "audit.pth").write_text(f"import site; {added}import _audit_watch\n")
    interpreter = Path(os.path.realpath(sys.executable))
    (boot / "pyvenv.cfg").write_text(f"home = {interpreter.parent}\ninclude-system-site-packages = false\n")
    (boot / "bin").mkdir()
    (boot / "bin/python").symlink_to(interpreter)
