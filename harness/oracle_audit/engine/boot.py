"""Files that bring a child interpreter under watch as it starts."""

import os
import site as python_site
import sys
from pathlib import Path

import oracle_audit
from oracle_audit.worker.messages import Site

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
"""

# Ours shadows the environment's own sitecustomize, if there is one.
SITECUSTOMIZE = """\
import sys

sys.path[:] = [entry for entry in sys.path if entry != {boot!r}]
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
    watch = WATCH.format(version=tuple(sys.version_info[:2]), parent=PACKAGE_PARENT, site=site)
    # The folder is also a virtual environment that extends this one, for children that ignore PYTHONPATH.
    packages = boot / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    packages.mkdir(parents=True)
    (boot / "sitecustomize.py").write_text(SITECUSTOMIZE.format(boot=str(boot)) + watch, encoding="utf-8")
    (packages / "_audit_watch.py").write_text(watch, encoding="utf-8")
    added = "".join(f"site.addsitedir({folder!a}); " for folder in python_site.getsitepackages())
    (packages / "audit.pth").write_text(f"import site; {added}import _audit_watch\n")
    interpreter = Path(os.path.realpath(sys.executable))
    (boot / "pyvenv.cfg").write_text(f"home = {interpreter.parent}\ninclude-system-site-packages = false\n")
    (boot / "bin").mkdir()
    (boot / "bin/python").symlink_to(interpreter)
