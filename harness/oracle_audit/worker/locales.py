"""Starts each test in the locale that earlier tests left it in the baseline, so that they need not run."""

import locale
from collections.abc import Mapping
from contextlib import suppress

_set_locale = locale.setlocale


def current_locale() -> str:
    return _set_locale(locale.LC_ALL)


class Locales:
    def __init__(self, in_baseline: Mapping[str, tuple[str, str]]) -> None:
        """For each test that had another, the locale before and after it."""
        self._in_baseline, self._initial = in_baseline, current_locale()
        self._has_strayed = False

    def before(self, test: str) -> None:
        if self._in_baseline and not self._has_strayed:
            with suppress(locale.Error):
                _set_locale(locale.LC_ALL, self._around(test)[0])

    def after(self, test: str) -> bool:
        """Whether it is the first to leave another locale than in the baseline. Later tests get that one."""
        strays = not self._has_strayed and current_locale() != self._around(test)[1]
        self._has_strayed |= strays
        return strays

    def _around(self, test: str) -> tuple[str, str]:
        return self._in_baseline.get(test, (self._initial, self._initial))
