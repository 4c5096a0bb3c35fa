from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.pipeline.resources import Resources, next_step, suits
from nmtsmt.pipeline.step import Step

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
        gpus = [gpu for share in running.values() for gpu in share.gpus]
        assert len(gpus) == len(set(gpus))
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


def test_this_machine(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    machine = Resources.of_this_machine(threads=5)
    assert (machine.threads, machine.gpus) == (5, ("2", "3")) and machine.memory_gib > 0.1
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert Resources.of_this_machine().share(step(gpus=4), []).gpus == ()
