import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import MissingDependencyError, ProgramError
from nmtsmt.pipeline import gpus
from nmtsmt.pipeline.executor import LocalExecutor
from nmtsmt.pipeline.resources import Resources, next_step, suits
from nmtsmt.pipeline.runner import run_steps
from nmtsmt.pipeline.step import Step, on_device

MACHINE = Resources(threads=4, memory_gib=8, gpus=("0", "1"))


def step(**needs):
    return Step("step", "module:function", **needs)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 12), st.integers(0, 3), st.integers())))
def test_the_machine_is_never_overbooked_and_every_step_gets_its_turn(needs):
    ready = [step(threads=t, memory_gib=m, gpus=g, priority=p) for t, m, g, p in needs]
    running = {}
    while ready:
        if choice := next_step(ready, running, MACHINE):
            running[choice[0]] = choice[1]
            ready.remove(choice[0])
        else:
            del running[next(iter(running))]
        taken = [gpu for share in running.values() for gpu in share.gpus]
        assert len(taken) == len(set(taken))
        assert sum(share.threads for share in running.values()) <= 4
        assert sum(share.memory_gib for share in running.values()) <= 8


def test_small_steps_fill_gaps_unless_they_would_hold_up_a_more_urgent_one():
    wide, small = step(threads=4, priority=1), step()
    share = Resources(1, 1)
    assert next_step([small, wide], {step(priority=2): share}, MACHINE) == (small, share)
    assert next_step([small, wide], {step(priority=0): share}, MACHINE) is None


def test_a_step_waits_for_a_machine_that_has_what_it_needs():
    small, large = Resources(64, 4), Resources(2, 100)
    machines = [small, large, MACHINE]

    def suited(**needs):
        return [machine for machine in machines if suits(machine, step(**needs), machines)]

    assert suited(threads=8) == machines
    assert suited(memory_gib=6) == [large, MACHINE]
    assert suited(memory_gib=500) == [large]
    assert suited(gpus=4, memory_gib=50) == [MACHINE]


@pytest.mark.parametrize(
    ("listed", "driver", "cuda", "usable", "expected"),
    [
        ("2,3", True, "13.0", 2, (("2", "3"), ())),
        ("2,9", True, "13.0", 1, (("2",), ())),
        ("2,3", True, "13.0", 0, ((), ("2", "3"))),  # The driver is too old for this torch.
        ("0", True, None, None, ((), ("0",))),
        ("0", False, None, None, ((), ())),
        ("0", False, "13.0", None, ((), ())),
        ("-1,0", True, "13.0", None, ((), ())),
    ],
)
def test_only_gpus_that_torch_can_use_count(
    tmp_path, monkeypatch, listed, driver, cuda, usable, expected
):
    """Where ``usable`` is None, torch is not even imported."""
    (torch := tmp_path / "torch").mkdir()
    (torch / "version.py").write_text(f"cuda = {cuda!r}\nhip = None\n")
    (torch / "__init__.py").write_text(
        f"open({str(tmp_path / 'imported')!r}, 'w').close()\n"
        "class cuda:\n"
        f"    is_available = lambda: bool({usable})\n"
        f"    device_count = lambda: {usable or 2}\n"
    )
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    monkeypatch.setattr(gpus, "_has_driver", lambda: driver)
    monkeypatch.setattr(gpus, "_torch_count", gpus._torch_count.__wrapped__)
    machine = Resources.of_this_machine(threads=5)
    assert (machine.gpus, machine.other_gpus) == expected
    assert machine.threads == 5 and machine.memory_gib > 0.1
    assert (tmp_path / "imported").exists() == (usable is not None)


def test_the_count_is_that_of_the_installed_torch(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    script = "import torch; print(int(torch.cuda.is_available()), torch.version.cuda)"
    count, cuda = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (len(gpus.torch_gpus()), str(gpus._torch_build()["cuda"])) == (int(count), cuda)


def test_marian_gets_a_gpu_that_torch_cannot_use():
    machine = Resources(4, 8, other_gpus=("0",))
    ours, marian = step(**on_device("cuda")), step(**on_device("cuda", uses_torch=False))
    assert (machine.share(ours, []).gpus, machine.share(marian, []).gpus) == ((), ("0",))
    machine.check_gpus([marian])
    with pytest.raises(MissingDependencyError, match="Install a build of torch"):
        machine.check_gpus([ours])


@pytest.mark.parametrize(
    ("found", "needs", "message"),
    [
        ((), on_device("cuda"), "this machine has no GPU"),
        (("0", "1"), on_device("auto", 4), "4 replicas need as many GPUs"),
    ],
)
def test_a_local_run_stops_before_its_first_step(toy, work, text, found, needs, message):
    first = Step("first", toy.upper, {"text": text})
    last = Step("last", toy.upper, {"text": first / "text"}, **needs)
    with pytest.raises(MissingDependencyError, match=message):
        run_steps([last], work, executor=LocalExecutor(Resources(1, 1, found)))
    assert not (work / "logs/first.log").exists()


def test_what_is_cached_or_can_do_without_needs_no_gpu(toy, work, text):
    trained = Step("trained", toy.upper, {"text": text}, **on_device("cuda"))
    run_steps([trained], work, executor=LocalExecutor(Resources(1, 1, ("0",))))
    after = Step("after", toy.upper, {"text": trained / "text"}, **on_device("auto", 4))
    assert (
        run_steps([after], work, executor=LocalExecutor(Resources(1, 1))).records["trained"].cached
    )
    MACHINE.check_gpus([step(gpus=4), step(**on_device("cpu", 4))])


def test_a_step_that_fills_its_gpu_says_so_plainly(tmp_path, monkeypatch, work):
    (tmp_path / "greedy.py").write_text(
        "def train(out):\n    raise RuntimeError('CUDA out of memory. Tried to allocate 2 GiB.')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ProgramError, match=r"\Astep nmt failed: the GPU has run out of mem.*\Z"):
        run_steps([Step("nmt", "greedy:train")], work)
    assert "allocate 2 GiB" in (work / "logs/nmt.log").read_text()
