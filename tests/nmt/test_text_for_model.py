"""A model tells swapped files, though its vocabulary holds both languages."""

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.text_check import check_for_model
from nmtsmt.text.faults.alarms import Alarms


def test_swapped_files_stop(toy, trained):
    folder = toy.folder
    model, pair = NmtModel.load(trained), [folder / "train.es", folder / "train.pt"]
    check_for_model(model, None, pair)
    with pytest.raises(InputError, match=r"train.pt, line 1: .* swapped.* add --accept languages"):
        check_for_model(model, None, pair[::-1], Alarms((), "--accept {}"))
    check_for_model(model, None, pair[::-1], Alarms(["languages"]))
