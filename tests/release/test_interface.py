"""The public names, arguments, flags and recipe keys are those that interface.txt pins."""

import os
import subprocess
import sys

import pytest

from .interface import pinned, promises


def test_nothing_that_was_promised_has_changed():
    assert sorted(pinned() - promises()) == []


def test_nothing_is_offered_unawares():
    assert sorted(promises() - pinned()) == [], "If it is meant: python -m tests.release.interface"


@pytest.mark.parametrize(
    ("typed", "completed"),
    [("nmtsmt tr", "translate"), ("nmtsmt smt decode --cu", "--cube-pruning")],
)
def test_the_shell_completes_commands_and_flags(typed, completed):
    asked = {"_NMTSMT_COMPLETE": "complete_bash", "COMP_WORDS": typed}
    asked["COMP_CWORD"] = str(typed.count(" "))
    found = subprocess.check_output([sys.executable, "-m", "nmtsmt"], env=os.environ | asked)
    assert found.decode().split() == [completed]
