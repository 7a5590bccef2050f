"""Gives each worker a Django test database of its own."""

import sys
from typing import Any

from oracle_audit.worker.messages import Site


def separate(site: Site, options: Any) -> None:
    conf = sys.modules.get("django.conf")
    if conf is None or not conf.settings.configured:
        return
    for database in conf.settings.DATABASES.values():
        if database.get("NAME") and "sqlite" not in database.get("ENGINE", ""):
            test = database.setdefault("TEST", {})
            test["NAME"] = f"{test.get('NAME') or 'test_' + database['NAME']}_{site['database_suffix']}"
    vars(options).update(reuse_db=False, create_db=True)
