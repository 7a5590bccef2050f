"""Makes Hypothesis repeatable and cheap. This is the worker's only use of its private API."""

import sys
import warnings
from collections.abc import Callable, Sequence
from random import Random
from types import CodeType, ModuleType
from typing import Any

from oracle_audit.worker.messages import Site, Swap
from oracle_audit.worker.reach import nested
from oracle_audit.worker.unpatched import path
from oracle_audit.worker.values import file_of, plain_modules

DEFAULT_SEED = 0


class HypothesisAdapter:
    def __init__(self, site: Site, note: Callable[[str, bool], None]) -> None:
        self._site, self._note = site, note
        self.adapted = False
        self.shrink = True
        self._local_modules: set[int] = set()

    def adapt_if_loaded(self) -> None:
        # `__all__` is the last thing that the package defines.
        if not self.adapted and hasattr(sys.modules.get("hypothesis"), "__all__"):
            self.adapted = True
            self._override_settings()
            self._fix_seed()
            self._watch_shrinking()

    def _override_settings(self) -> None:
        """On the class, so that it holds for state machines and for `@given` inside a test too."""
        from hypothesis import HealthCheck, Phase, configuration, settings

        configuration.set_hypothesis_home_dir(path.join(self._site["shared"], "hypothesis"))
        own_phases = vars(settings)["phases"].fget
        every_check = tuple(HealthCheck)

        def phases(instance: settings) -> tuple[Phase, ...]:
            dropped = (Phase.reuse, Phase.explain, *(() if self.shrink else (Phase.shrink,)))
            return tuple(phase for phase in own_phases(instance) if phase not in dropped)

        overrides = {
            "phases": property(phases),
            "deadline": property(lambda _: None),
            "database": property(lambda _: None),
            "print_blob": property(lambda _: False),
            "report_multiple_bugs": property(lambda _: False),
            "suppress_health_check": property(lambda _: every_check),
        }
        for name, override in overrides.items():
            type.__setattr__(settings, name, override)

    def _fix_seed(self) -> None:
        """As `--hypothesis-seed` does. A test's `@seed` is kept; `derandomize` yields only to `--seed`."""
        core: Any = sys.modules["hypothesis.core"]
        choose, seed = core.get_random_for_wrapped_test, self._site["seed"]

        def seeded(test: Any, wrapped: Any) -> Any:
            self._note("draws", True)
            derandomized = wrapped._hypothesis_internal_use_settings.derandomize
            own = wrapped._hypothesis_internal_use_seed is not None
            if own or (seed is None and (derandomized or core.global_force_seed is not None)):
                return choose(test, wrapped)
            wrapped._hypothesis_internal_use_generated_seed = None
            return Random(DEFAULT_SEED if seed is None else seed)

        core.get_random_for_wrapped_test = seeded

    def _watch_shrinking(self) -> None:
        """A passing test that shrinks, as with `find`, relies on the result."""
        shrinker: Any = sys.modules["hypothesis.internal.conjecture.shrinker"].Shrinker
        shrink = shrinker.shrink

        def watched(instance: Any) -> Any:
            self._note("shrinks", True)
            return shrink(instance)

        shrinker.shrink = watched

    def forget_constants(self, swaps: Sequence[Swap]) -> None:
        """Draws use literals from the source on disk, so plain pytest would see the mutant's."""
        changed = [
            swap for swap in swaps if swap["defaults"] or _literals(swap["old"]) != _literals(swap["new"])
        ]
        if not (self.adapted and changed):
            return
        providers: Any = sys.modules["hypothesis.internal.conjecture.providers"]
        files = {path.join(self._site["root"], swap["path"]) for swap in changed}
        cached, gather = providers.constants_from_module, providers._get_local_constants

        def harvest(module: ModuleType) -> Any:
            return (cached.__wrapped__ if path.realpath(module.__file__ or "") in files else cached)(module)

        def gather_anew() -> Any:
            pool = providers._local_constants
            for constants in (pool.integers, pool.floats, pool.bytes, pool.strings):
                constants.clear()
            providers._seen_modules -= self._local_modules
            providers.CONSTANTS_CACHE.cache.clear()
            providers._sys_modules_len, providers._get_local_constants = None, gather
            return gather()

        providers.constants_from_module, providers._get_local_constants = harvest, gather_anew

    def warm_up(self) -> None:
        """Fills those caches that every fork would fill for itself, and that the project has no part in."""
        self.adapt_if_loaded()
        if not self.adapted:
            return
        from hypothesis import strategies
        from hypothesis.internal import charmap

        providers: Any = sys.modules["hypothesis.internal.conjecture.providers"]
        providers._seen_modules |= set(map(id, _modules(are_local=False)))
        with warnings.catch_warnings(action="ignore"):  # It warns of work done while conftest files load.
            # The tables are there if a test needs them. Making them takes seconds.
            tables = charmap.charmap_file()
            if tables.exists():
                charmap.charmap()
            if any(tables.parent.glob("codec*utf-8*")):
                strategies.text().validate()

    def gather_constants(self) -> None:
        """For a server whose forks swap their mutants in, and then call `forget_constants`."""
        for module in _modules(are_local=True) if self.adapted else ():
            sys.modules["hypothesis.internal.conjecture.providers"].constants_from_module(module)
            self._local_modules.add(id(module))

    def failing_input(self, error: BaseException) -> str:
        return "\n".join(map(str, getattr(error, "__notes__", ()))) if self.adapted else ""


def forget_failing_examples(item: object) -> None:
    """Else Hypothesis's plugin imports LibCST to suggest a patch, which takes longer than the test."""
    vars(item).pop("_hypothesis_failing_examples", None)


def _literals(function: CodeType) -> set[str]:
    return {
        repr(value) for code in nested(function) for value in code.co_consts if type(value) is not CodeType
    }


def _modules(are_local: bool) -> list[ModuleType]:
    is_local = sys.modules["hypothesis.internal.conjecture.providers"].is_local_module_file
    files = {module: file_of(module) for module in plain_modules()}
    return [module for module, file in files.items() if bool(file and is_local(file)) == are_local]
