"""Finds the tests that need care: they may fail by luck, or disturb another worker's."""

import re
from functools import cached_property

from oracle_audit.engine.outline import Outlines, overlap
from oracle_audit.engine.profile import Profile, Record, Tests, union
from oracle_audit.layout import is_conftest

# These open their sockets from C, where no audit event is raised.
DATABASE_DRIVERS = frozenset({"psycopg", "psycopg2", "MySQLdb", "pyodbc", "oracledb", "mariadb"})
WORKER_NUMBER = "AUDIT_WORKER"
CHANCE_OR_STOPWATCH = re.compile(
    r"\b(?:u?random|secrets|uuid4|perf_counter|monotonic|time_ns|getpid)\b|\b(?:time|sleep)\("
)
DATE = re.compile(r"\b(?:now|utcnow|today)\(")
MEMORY_GAUGE = re.compile(r"\b(?:ru_maxrss|memory_info|memory_full_info|VmRSS|VmHWM)\b")
TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|testing)/")


class Hazards:
    def __init__(self, profile: Profile, outlines: Outlines) -> None:
        self._profile, self._outlines = profile, outlines
        self._test_files = {record.file for record in profile.records}
        self._uses_database_driver = not DATABASE_DRIVERS.isdisjoint(profile.libraries)

    @cached_property
    def meddling_files(self) -> set[str]:
        """Test and conftest files that change something outside themselves as they are collected."""
        reach = self._profile.collection.reach
        files = [path for path in reach if path in self._test_files or is_conftest(path)]
        outlines = filter(None, map(self._outlines.get, files))
        return {each.path for each in outlines if overlap(each.reach(each.effects), reach[each.path])}

    @property
    def uses_services(self) -> bool:
        return self._uses_database_driver or bool(self._separated)

    @cached_property
    def _separated(self) -> Tests:
        """Tests for which the project sets each worker apart. Copying the environment does not."""
        profile = self._profile
        texts = (outline.text for outline in map(self._outlines.get, profile.files) if outline)
        if not any(WORKER_NUMBER in text for text in texts):
            return 0
        read = ("env", WORKER_NUMBER)
        return profile.all if read in profile.collection.notes else profile.with_note(*read)

    @cached_property
    def unsteady(self) -> Tests:
        """Tests whose failure has to repeat before it counts."""
        if self._uses_database_driver:
            return self._profile.all
        return self._profile.with_kind("uses") | self.chancy | self._using(DATE)

    @cached_property
    def chancy(self) -> Tests:
        """Tests that may fail by luck, or because a fork is slow at first."""
        return self._using(CHANCE_OR_STOPWATCH) | self.gauging_memory

    @cached_property
    def gauging_memory(self) -> Tests:
        """What they measure depends on all that their process has done, and a fork has another past."""
        return self._using(MEMORY_GAUGE)

    @cached_property
    def unshareable(self) -> Tests:
        """Tests that use a port, a file or a service that all workers have in common."""
        profile = self._profile
        has_one_database = self._uses_database_driver and "django" not in profile.libraries
        if has_one_database or uses_common_resource(profile.collection):
            return profile.all & ~self._separated
        return profile.where(uses_common_resource) & ~self._separated

    def _using(self, pattern: re.Pattern[str]) -> Tests:
        """The tests whose own code, helpers or fixtures run a statement that it matches."""
        helpers = (path for path in self._profile.files if TEST_FOLDER.search(path) or is_conftest(path))
        outlines = filter(None, map(self._outlines.get, self._test_files.union(helpers)))
        return union(self._profile.running(pattern, outline) for outline in outlines)


def uses_common_resource(record: Record) -> bool:
    ports = record.noted("port")
    writes_outside = any(path.startswith("/") for path in record.noted("write"))
    return writes_outside or any(ports) or bool(record.noted("connect") and not ports)
