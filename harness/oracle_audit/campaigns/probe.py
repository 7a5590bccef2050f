"""Runs in a fork of the collected suite: a lane with the kit's measurements and controls switched on."""

import json
import os
import sys

from oracle_audit.worker.lab import Lab


def measure(lab: Lab, test: str) -> None:
    os.environ["AUDIT_MEASURE"] = "1"
    lab.run_test(test)
    facts = sys.modules["oracle_audit.kit.journal"].drain()
    # From each module's own namespace: asking a lazy module for an attribute would load it.
    files = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())
    }
    modules = {
        name: os.path.relpath(file, lab.root)
        for name, file in files.items()
        if isinstance(file, str)
        and file.startswith(os.path.join(lab.root, ""))
        and "site-packages" not in file
    }
    lab.report(json.dumps({"facts": facts, "modules": modules}))
