from pathlib import Path

from nmtsmt.recipes.steps import Steps


def test_files_become_inputs_and_the_rest_settings():
    steps = Steps("module").needing(threads=2).given(seed=1)
    files = {"sides": [Path("a"), steps("first", "write") / "b"], "mono": None}
    step = steps("second", "read", limits={"length": 80}, cased=[False], **files)
    assert (step.function, step.threads, step.inputs) == ("module:read", 2, files)
    assert step.settings == {"seed": 1, "limits": {"length": 80}, "cased": [False]}


def test_a_name_is_planned_once():
    steps = Steps("module")
    assert steps.needing(threads=2)("step", "write") is steps("step", "write")
