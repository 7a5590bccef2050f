"""Gives each worker a Django test database of its own, and migrates only once in a run.

The first unmutated migration is kept as a template, and every trial starts from a new copy of it. So
nothing that a mutant commits, or leaves by dying, reaches the next one. A mutant that could change the
outcome of migrating does migrate. This is the worker's only use of Django's private API.
"""

import marshal
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import CodeType
from typing import Any

from oracle_audit.worker.instruments import Instruments
from oracle_audit.worker.messages import Order, Site
from oracle_audit.worker.values import file_of

IMPORTS = re.compile(r"^[ \t]*(?:lazy )?(?:from|import) (?!django\b)(?:[^(\n]*\([^)]*|.*)", re.MULTILINE)
CAN_BE_COPIED = ("postgresql", "sqlite")
TEMPLATE = "template"


def separate(instruments: Instruments, options: Any) -> None:
    site, conf = instruments.site, sys.modules.get("django.conf")
    if conf is None or not conf.settings.configured or "pytest_django" not in sys.modules:
        return
    from django.db.backends.base.creation import BaseDatabaseCreation

    for database in conf.settings.DATABASES.values():
        if database.get("NAME") and "sqlite" not in database.get("ENGINE", ""):
            test = database.setdefault("TEST", {})
            name = test.get("NAME") or f"test_{database['NAME']}"
            test["NAME"] = f"{name}_{site['run_name']}_{Path(site['folder']).name}"
    vars(options).update(reuse_db=False, create_db=True)
    create = BaseDatabaseCreation.create_test_db

    def create_test_db(creation: Any, *arguments: Any, **keywords: Any) -> Any:
        template = _Template(site, creation.connection, instruments.footprint.relative)
        with template.in_place_of_migrating(instruments.order):
            return create(creation, *arguments, **keywords)

    BaseDatabaseCreation.create_test_db = create_test_db


class _Template:
    def __init__(self, site: Site, connection: Any, relative: Callable[[str], str | None]) -> None:
        self._site, self._connection, self._relative = site, connection, relative
        folder = Path(site["shared"], "django")
        folder.mkdir(exist_ok=True)
        self._inputs, self._claim = (
            folder / f"{connection.alias}.inputs",
            folder / f"{connection.alias}.claim",
        )
        self._sqlite_file = folder / f"{connection.alias}.sqlite"
        self._name = f"{str(connection.settings_dict['TEST']['NAME']).rpartition('_')[0]}_{TEMPLATE}"

    @contextmanager
    def in_place_of_migrating(self, order: Order) -> Iterator[None]:
        from django.core import management

        call_command, test_settings = management.call_command, self._connection.settings_dict["TEST"]
        own_template, copies = test_settings.get("TEMPLATE"), self._fits(order)

        def command(name: str, *arguments: Any, **options: Any) -> Any:
            if name != "migrate":
                return call_command(name, *arguments, **options)
            if copies:
                return self._restore()
            if order.get("mutated") or not self._claim_making():
                return call_command(name, *arguments, **options)
            return self._make(lambda: call_command(name, *arguments, **options))

        management.call_command = command
        test_settings["TEMPLATE"] = self._name if copies else own_template
        try:
            yield
        finally:
            management.call_command, test_settings["TEMPLATE"] = call_command, own_template

    def _fits(self, order: Order) -> bool:
        # A trace has to see what migrating runs, and a fresh interpreter is the reference.
        if order.get("trace") or order.get("fresh") or not self._inputs.exists():
            return False
        functions, files = marshal.loads(self._inputs.read_bytes())
        swapped = {(swap["path"], swap["old"].co_qualname) for swap in order.get("swaps", ())}
        loaded_anew = set(order.get("mutated", ())) - {path for path, _ in swapped}
        return not (swapped & functions or loaded_anew & files)

    def _claim_making(self) -> bool:
        with suppress(FileExistsError):
            self._claim.touch(exist_ok=False)
            return self._connection.vendor in CAN_BE_COPIED
        return False

    def _make(self, migrate: Callable[[], None]) -> None:
        ran: set[tuple[str, str]] = set()

        def note(frame: Any, event: str, _: object) -> None:
            if event == "call" and "-packages/" not in str(frame.f_globals.get("__file__")):
                code: CodeType = frame.f_code
                ran.add((code.co_filename, code.co_qualname.partition(".<locals>")[0]))

        sys.setprofile(note)
        try:
            migrate()
        finally:
            sys.setprofile(None)
        self._save()
        functions = {(name, function) for file, function in ran if (name := self._relative(file))}
        partial = self._inputs.with_suffix(".partial")
        partial.write_bytes(marshal.dumps((functions, self._files_behind({name for name, _ in functions}))))
        partial.rename(self._inputs)

    def _save(self) -> None:
        connection = self._connection
        if connection.vendor == "sqlite":
            with closing(connection.Database.connect(self._sqlite_file)) as template:
                connection.connection.backup(template)
            return
        source, quote = connection.settings_dict["NAME"], connection.ops.quote_name
        connection.close()
        getattr(connection, "close_pool", lambda: None)()
        with connection._nodb_cursor() as cursor:
            cursor.execute(f"CREATE DATABASE {quote(self._name)} TEMPLATE {quote(source)}")

    def _restore(self) -> None:
        if self._connection.vendor == "sqlite":
            self._connection.ensure_connection()
            with closing(self._connection.Database.connect(self._sqlite_file)) as template:
                template.backup(self._connection.connection)

    def _files_behind(self, ran: set[str]) -> set[str]:
        """These, the settings and the models, and the project's files that any of them may import."""
        from django.apps import apps
        from django.conf import settings

        modules = {name: file_of(module) for name, module in list(sys.modules.items())}
        own = {name: path for name, file in modules.items() if file and (path := self._relative(file))}
        roots = {settings.SETTINGS_MODULE, *(model.__module__ for model in apps.get_models())}
        found, pending = set(), ran | {own[name] for name in roots & own.keys()}
        while pending:
            found |= pending
            files = (Path(self._site["root"], path) for path in pending)
            text = "\n".join(file.read_text(errors="replace") for file in files if file.is_file())
            words = set(re.findall(r"\w+", " ".join(IMPORTS.findall(text))))
            pending = {path for name, path in own.items() if name.rpartition(".")[2] in words} - found
        return found


def drop_all(lab: Any, _: None) -> None:
    """A task: drops the templates, and the databases of trials that died."""
    from django.db import connections

    for connection in connections.all():
        if connection.vendor != "postgresql":
            continue
        # Past the connection object, whose use pytest-django blocks outside tests.
        parameters = connection.get_connection_params() | {"dbname": "postgres"}
        with closing(connection.Database.connect(**parameters)) as server:
            server.autocommit = True
            cursor = server.cursor()
            cursor.execute(
                "SELECT datname FROM pg_database WHERE strpos(datname, %s) > 0", [f"_{lab.run_name}_"]
            )
            for (name,) in cursor.fetchall():
                cursor.execute(f"DROP DATABASE {connection.ops.quote_name(name)} WITH (FORCE)")
