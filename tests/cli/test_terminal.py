import contextlib
import os
import pty
import subprocess
import sys
from pathlib import Path

from oracle_audit.engine.verdict import Outcome, Verdict
from oracle_audit.evidence.results import Results
from oracle_audit.render.progress import Pace
from oracle_audit.render.summary import SHOWN_GAPS, summary
from oracle_audit.render.terminal import diff_lines
from tests.cli.conftest import entry


def closing(*entries, **fields):
    return "\n".join(summary(Path(), Results(None, True, entries, **fields), None, {}))


def on_a_terminal(shop, *arguments, **variables):
    ours, theirs = pty.openpty()
    environment = shop.environment({"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "50", **variables})
    command = [sys.executable, "-m", "oracle_audit", *arguments]
    chunks = []
    with subprocess.Popen(command, cwd=shop.root, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                chunks.append(chunk)
    os.close(ours)
    return b"".join(chunks).decode()


def test_a_terminal_gets_a_bar_and_colour_unless_told_otherwise(hunted):
    shop, _ = hunted
    output = on_a_terminal(shop, "mutate", "--no-cache")
    assert "/6" in output
    assert " left" in output
    assert "\x1b[32m+ return age > 18" in output
    plain = on_a_terminal(shop, "show", NO_COLOR="1")
    assert "\x1b" not in plain
    assert "+ return age > 18" in plain
    assert max(map(len, plain.splitlines())) <= 50


def test_a_long_list_is_cut_and_keeps_the_survivors():
    unreached = [entry(f"far{number}", Outcome.UNREACHED) for number in range(SHOWN_GAPS + 4)]
    text = closing(*unreached, entry("survivor"))
    assert "survived  survivor" in text
    assert "and 5 more. `audit show`" in text


def test_a_long_line_is_cut_around_its_change():
    start = "total = " + "a + " * 100
    removed, added = diff_lines(entry("m", old=f"{start}1{start}", new=f"{start}2{start}").diff)
    assert ("1" in removed, "2" in added, len(added) <= 160) == (True, True, True)


def test_users_text_cannot_steer_a_terminal_or_a_ci_log():
    text = closing(entry("m", new="x = '\x1b[2J\r'"), set_aside={"::error::t": "##[error]\x07"})
    assert not any(part in text for part in ("\x1b", "\r", "\x07", " ::error", "##["))
    assert "\\x1b[2J" in text


def test_a_score_is_never_rounded_up_to_perfect():
    killed = [entry(f"m{number}", Outcome.KILLED) for number in range(2999)]
    assert "Score 99.9%" in closing(*killed, entry("last"))


def test_an_overturned_verdict_counts_once():
    pace = Pace(total=2, expected_seconds=100)
    pace.add(Verdict("m", Outcome.SURVIVED, route="warm"))
    pace.add(Verdict("m", Outcome.KILLED, route="warm"))
    assert (len(pace.done), len(pace.undetected)) == (1, 0)
    assert 0 < pace.seconds_left < 100
