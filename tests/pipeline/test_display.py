import io
import sys

import pytest

from nmtsmt.core.progress import Progress
from nmtsmt.pipeline import display
from nmtsmt.pipeline.display import show_progress


@pytest.fixture
def clock(monkeypatch):
    now = [0]
    monkeypatch.setattr(display, "monotonic", lambda: now[0])
    return now


def test_plain_lines_are_rare_and_time_a_resumed_loop_from_where_it_resumed(clock, capsys):
    with show_progress() as shown:
        for clock[0] in range(45):
            shown.report("Training", 500 + clock[0], 1000, "nmt")
    assert capsys.readouterr() == ("", "nmt: Training 53%, 0:07:50 left\n")


def test_a_terminal_gets_bars_and_standard_output_is_left_alone(clock, monkeypatch, capsys):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with show_progress() as outer, show_progress() as inner:
        Progress("Decoding [dev]", 4)
        clock[0] = 10
        inner.report("Decoding [dev]", 1, 4)
        print("result")
    assert inner is outer
    assert all(part in terminal.getvalue() for part in ("Decoding [dev]", "━", "25%, 0:00:30 left"))
    assert sys.stderr is terminal
    assert capsys.readouterr().out == "result\n"
