"""The pytest session of a worker: it collects, becomes a server if it has no order yet, and obeys."""

import atexit
import importlib
import resource
import sys
import traceback
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from oracle_audit.worker import (
    closing,
    django_databases,
    failures,
    freezegun_internals,
    plugins,
    pytest_internals,
    pytest_protocol,
    warmup,
)
from oracle_audit.worker.hypothesis_internals import HypothesisAdapter
from oracle_audit.worker.lab import Lab
from oracle_audit.worker.messages import Briefing, Order
from oracle_audit.worker.narrowing import Narrowing
from oracle_audit.worker.recorder import Recorder
from oracle_audit.worker.runner import Runner, Test
from oracle_audit.worker.state import StateWatch
from oracle_audit.worker.swap import CannotSwap, LiveFunctions
from oracle_audit.worker.unpatched import cpu_clock, is_installed, os, path
from oracle_audit.worker.values import file_of, is_standard

if TYPE_CHECKING:
    from oracle_audit.worker.server import Server


class Session:
    """A pytest plugin."""

    def __init__(self, server: Server) -> None:
        self._server, self._instruments = server, server.instruments
        self._site, self._emit = server.instruments.site, server.instruments.log.emit
        self._hypothesis = HypothesisAdapter(self._site, self._instruments.footprint.note)
        self._runner = Runner(self._instruments, self._hypothesis)
        self._watch: StateWatch | None = None
        self._functions: LiveFunctions | None = None
        self._has_collection_errors = False
        self._deselected = 0
        self._modules_at_start = set(sys.modules)
        self._items: dict[str, pytest.Item] = {}

    def run(self) -> int:
        order = self._server.order or {}
        arguments = order.get("arguments", self._site["arguments"])
        briefing = self._instruments.briefing
        self._runner.lean = not (order.get("fresh") or (briefing and briefing["judges_at_exit"]))
        sys.argv[:] = [path.join(path.dirname(pytest.__file__), "__main__.py"), *arguments]
        if self._runner.lean:
            pytest_internals.start_quickly()
        if order.get("trace"):  # The first to be registered is the last to run.
            atexit.register(lambda: self._emit("exit-lines", self._instruments.tracer.take_lines()))
        footprint, register = self._instruments.footprint, self._instruments.tracer.register

        def on_code(code: CodeType) -> None:
            register(code)
            if code.co_name == "<module>" and code.co_filename.startswith("<"):
                self._hypothesis.adapt_if_loaded()  # `@given` compiles a wrapper, even inside a test.

        footprint.on_code, self._server.warm_up_plugins = on_code, self._hypothesis.warm_up
        narrowing = Narrowing(self._site["root"], lambda: self._server.order or {})
        return int(pytest.main(list(arguments), plugins=[self, narrowing, self._runner]))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        plugins.settle(early_config.known_args_namespace, self._site)
        try:
            return (yield)
        except Exception as error:
            if self._is_fork_of_session:  # pytest would take longer to render it than to start.
                self._fail_collection("", error.__cause__ or error)
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        plugins.settle(config.option, self._site)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if self._runner.lean:
            pytest_internals.skip_rendering(session.config)

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += len(items)

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any], report: object) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo is not None:
            error = call.excinfo.value
            cause = error.__cause__ if isinstance(error, node.CollectError) else None
            self._fail_collection(node.nodeid, cause or error)

    @property
    def _is_fork_of_session(self) -> bool:
        return self._server.order is not None and not self._server.owns_session

    def _fail_collection(self, node: str, error: BaseException) -> None:
        self._has_collection_errors = True
        footprint = self._instruments.footprint
        for module in failures.modules_loading(error, footprint.relative):
            footprint.note("failed-load", module)
        place = failures.location_of(error, footprint.relative)
        self._emit("failed", node, "setup-failed", failures.message_of(error), place, "")
        if self._is_fork_of_session:
            self._leave()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self._has_collection_errors:
            return True
        self._hypothesis.adapt_if_loaded()
        django_databases.separate(self._instruments, session.config.option)
        self._items = self._name_tests(session.items)
        if self._instruments.tracer.tracing:
            self._emit("collected", self._describe(session))
        if self._runner.lean:
            pytest_internals.remember_lookups(session)
            freezegun_internals.speed_up()
        order = self._server.order or self._serve(session)
        try:
            self._obey(order, session)
        except BaseException:
            self._emit("fault", traceback.format_exc())
            os._exit(1)
        if not self._server.owns_session:
            self._leave()
        return True

    def _serve(self, session: pytest.Session) -> Order:
        self._instruments.trace(False)
        self._functions = LiveFunctions(self._instruments.footprint.relative)
        self._watch = self._new_watch(session)
        return self._server.serve(partial(self._warm_up, session.config))

    def _new_watch(self, session: pytest.Session) -> StateWatch:
        """Of the project's modules, and of what pytest hands from test to test."""
        watch = StateWatch(self._instruments.footprint.relative, self._site["folder"])
        watch.add_attributes(session.config)
        for stash in (session.config.stash, session.stash):
            watch.add("stash", pytest_internals.contents_of(stash))
        given = [
            (name, value)
            for name, item in self._items.items()
            for value in getattr(getattr(item, "callspec", None), "params", {}).values()
        ]
        uses = Counter(id(value) for _, value in given)
        for name, value in given:
            if uses[id(value)] > 1:
                watch.add(f"test:{name}", value)
        return watch

    def _warm_up(self, config: pytest.Config, briefing: Briefing) -> None:
        warmup.import_early(briefing["late_imports"])
        warmup.compile_early(briefing["patterns"])
        if "hypothesis" not in sys.modules:
            pytest_internals.silence(
                config, "hypothesispytest", ("pytest_runtest_call", "pytest_runtest_makereport")
            )
        for item in self._items.values():
            _ = item.location
            pytest_protocol.can_run_briefly(item)
        pytest_internals.remember_packages(self._items.values())
        self._hypothesis.warm_up()
        self._hypothesis.gather_constants()
        freezegun_internals.build_index()
        if self._watch is not None:
            self._watch.check()

    def _name_tests(self, items: list[pytest.Item]) -> dict[str, pytest.Item]:
        """Names that are unique, and the same in every workspace."""
        counts: Counter[str] = Counter()
        tests = {}
        for item in items:
            name = item.nodeid
            for real, copy in self._site["redirects"][:1]:
                name = name.replace(copy, real)
            counts[name] += 1
            tests[name if counts[name] == 1 else f"{name} #{counts[name]}"] = item
        return tests

    def _describe(self, session: pytest.Session) -> dict[str, Any]:
        instruments = self._instruments
        lines, notes = instruments.tracer.take_lines(), instruments.footprint.take()
        instruments.trace(False)
        relative = instruments.footprint.relative
        places, examples = {}, {}
        for name, item in self._items.items():
            file, line, _ = item.reportinfo()
            own = (relative(str(file)), (line or 0) + 1 if isinstance(item, pytest.Function) else None)
            places[name] = (path.relpath(item.path, self._site["root"]), *own)
            if isinstance(item, pytest.DoctestItem) and item.dtest.docstring:
                examples[name] = item.dtest.docstring
        closing_hooks = closing.own_hooks(session.config, relative)
        instruments.trace(self._server.order is not None)
        return {
            "lines": lines,
            "notes": notes,
            "places": places,
            "examples": examples,
            "deselected": self._deselected,
            "libraries": _library_files(),
            # A library may read, as it is imported, a variable that the project sets first.
            "early_imports": warmup.imported_since(
                self._modules_at_start, with_packages=not instruments.footprint.has_set_variables
            ),
            "has_closing_hooks": bool(closing_hooks),
            "judges_at_exit": any(map(closing.judges_the_run, closing_hooks))
            or closing.limits_warnings(session.config),
        }

    def _obey(self, order: Order, session: pytest.Session) -> None:
        instruments = self._instruments
        if "task" in order:
            return self._perform(*order["task"])
        if swaps := order.get("swaps"):
            assert self._functions is not None
            try:
                self._functions.prepare(swaps).apply()
            except CannotSwap:
                return self._emit("cannot-swap")
            self._hypothesis.forget_constants(swaps)
        if order.get("with_new_tests") and not self._items:
            self._runner.fail("setup", None, "pytest collects no tests")
        watch = recorder = None
        if order.get("cuts") or order.get("trace"):
            watch = self._watch or self._new_watch(session)
        if order.get("trace") and watch is not None:
            recorder = Recorder(instruments, watch)
            session.config.pluginmanager.register(recorder)
        modules = set(sys.modules) if recorder else set()
        passed = self._runner.run(self._select(order), order.get("keep_going", False), watch, recorder)
        self._emit("closing", cpu_clock())
        with suppress(BaseException):  # Only after a failure is anything left, and that has been reported.
            pytest_internals.tear_down_everything(session)
        if passed and not self._server.owns_session:
            self._close_as_pytest_would(session.config)
        if recorder:
            warm = (warmup.imported_since(modules), warmup.compiled_patterns())
            self._emit("summary", *warm, _library_files(), _peak_memory())
        return None

    def _select(self, order: Order) -> list[Test]:
        items, briefing = self._items, self._instruments.briefing
        chosen = [(name, items[name]) for name in order.get("tests", items) if name in items]
        if order.get("with_new_tests") and briefing is not None:
            chosen += [(name, item) for name, item in items.items() if name not in briefing["known"]]
        return chosen

    def _close_as_pytest_would(self, config: pytest.Config) -> None:
        try:
            pytest_internals.raise_late_unraisables(config)
        except Exception as error:
            self._runner.fail("call", error)
        closing.wait_as_python_would()

    def _perform(self, entry: str, payload: Any) -> None:
        self._functions = self._functions or LiveFunctions(self._instruments.footprint.relative)
        self._instruments.redirect.show_own_modules()
        module, _, function = entry.partition(":")
        lab = Lab(self._instruments, self._runner, self._items, self._functions)
        getattr(importlib.import_module(module), function)(lab, payload)

    def pytest_unconfigure(self) -> None:
        if self._server.order is not None:
            self._report_end()

    def _report_end(self) -> None:
        self._instruments.end_stretch(is_last=True)
        self._emit("end", self._runner.leaks)

    def _leave(self) -> NoReturn:
        """The session belongs to the server, so its closing hooks must not run here."""
        atexit._run_exitfuncs()
        self._report_end()
        os._exit(0)


def _library_files() -> dict[str, str]:
    files = {name: file_of(module) for name, module in list(sys.modules.items())}
    return {name: file for name, file in files.items() if is_installed(file) and not is_standard(name)}


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * max(
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
