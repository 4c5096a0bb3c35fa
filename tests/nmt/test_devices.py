"""What training on GPUs needs, as far as a CPU can show it."""

import json
import shutil

import numpy as np
import psutil
import pytest
import torch
from pydantic import ValidationError

from nmtsmt.core.errors import GpuMemoryError, MissingDependencyError, ProgramError
from nmtsmt.nmt import replicas
from nmtsmt.nmt.corpus import Batch
from nmtsmt.nmt.learner import Learner
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.npz import read_npz
from nmtsmt.nmt.runtime import choose_device, choose_precision
from nmtsmt.nmt.search import beam_search
from nmtsmt.nmt.settings import TrainingSettings
from nmtsmt.nmt.train import TranslationTask
from nmtsmt.nmt.trainer import Trainer
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import plan

# An epoch has an odd number of batches, so its last update leaves the second replica without one.
SHARED = {
    "batch_tokens": 900,
    "accumulate": 2,
    "dropout": 0.1,
    "max_updates": 12,
    "checkpoint_every": 5,
}


def weights(folder):
    return np.concatenate([array.ravel() for array in read_npz(folder / "model.npz")[1].values()])


def replica_processes():
    return [p for p in psutil.Process().children() if "nmtsmt.nmt.replicas" in p.cmdline()]


def test_two_processes_make_the_updates_of_one_and_resume_after_a_crash(toy, tmp_path, monkeypatch):
    alone = toy.train(tmp_path / "alone", **SHARED)
    shared_step, step, sizes, own = replicas._step, Learner.step, [], []

    def crashing(learner, followers, batches, rate):
        sizes.append(len(batches))
        if len(sizes) == 8:
            (other,) = replica_processes()
            assert {link.laddr.ip for link in other.net_connections()} <= {"127.0.0.1", "::1"}
            other.kill()
        return shared_step(learner, followers, batches, rate)

    def counted(self, batches, *arguments):
        own.append(len(batches))
        return step(self, batches, *arguments)

    monkeypatch.setattr(replicas, "_step", crashing)
    monkeypatch.setattr(Learner, "step", counted)
    with pytest.raises(ProgramError, match="Replica 2 ended with status -9"):
        toy.train(tmp_path / "two", replicas=2, **SHARED)
    two = toy.train(tmp_path / "two", replicas=2, **SHARED)
    assert len(sizes) == 8 + 7 and set(sizes) == {1, 2} and set(own) == {1}
    assert not replica_processes()
    # The key biases have no gradient but rounding, which Adam magnifies.
    assert np.mean(np.abs(weights(two) - weights(alone)) < 1e-4) > 0.99
    first, second = (json.loads((f / "training.json").read_text()) for f in (alone, two))
    assert second["kept"] == pytest.approx(first["kept"], abs=1e-4)
    assert second["training"][0] == pytest.approx(first["training"][0], abs=1e-4)


def test_three_replicas_resume_to_the_same_bytes(toy, tmp_path, monkeypatch):
    """The order of a sum matters from three terms on."""
    settings = SHARED | {"accumulate": 3, "replicas": 3, "batch_tokens": 150}
    save = Trainer._save

    def copied(self):
        save(self)
        shutil.copytree(tmp_path / "whole", tmp_path / "cut", dirs_exist_ok=True)

    monkeypatch.setattr(Trainer, "_save", copied)
    whole = weights(toy.train(tmp_path / "whole", **settings))
    assert (tmp_path / "cut" / "checkpoint.pt").exists()
    assert np.array_equal(weights(toy.train(tmp_path / "cut", **settings)), whole)


def test_replicas_accumulate_and_repeat_an_overflow_together(toy, tmp_path, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.learner._FIRST_LOSS_SCALE", 2.0**24)
    settings = SHARED | {"accumulate": 4, "optimizer": "muon", "precision": "float16"}
    first, second = (
        json.loads((toy.train(tmp_path, replicas=count, **settings) / "training.json").read_text())
        for count in (1, 2)
    )
    assert second["kept"] == pytest.approx(first["kept"], abs=0.01)


def test_a_replica_that_cannot_start_shows_why(toy, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError('this torch is broken')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ProgramError, match="this torch is broken"):
        toy.train(tmp_path / "out", replicas=2, **SHARED)


def test_a_replica_that_fills_its_gpu_says_so_plainly(toy, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import torch, nmtsmt.nmt.train as train\n"
        "def run(*_): raise torch.OutOfMemoryError('CUDA out of memory. Tried to allocate')\n"
        "train.TranslationTask.forward = run\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(GpuMemoryError, match=r"\Athe GPU has run out of memory.*\Z"):
        toy.train(tmp_path / "out", replicas=2, **SHARED)
    assert not replica_processes()


def test_a_model_that_was_trained_for_cuda_loads_without_it(toy, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("nmtsmt.nmt.train.choose_device", lambda *_: torch.device("cpu"))
        folder = toy.train(tmp_path, device="cuda", max_updates=2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert beam_search([NmtModel.load(folder)], ["el gato"], 1).sizes.tolist() == [1]


def test_a_recipe_gives_each_replica_a_gpu(tmp_path):
    for name in ("train.es", "train.pt", "dev.es", "dev.pt", "test.es", "test.pt"):
        (tmp_path / name).write_text("a\n")
    recipe = load_recipe("wmt19", [f"data.dir={tmp_path}", "nmt.training.replicas=4"])
    gpus = {step.name: step.gpus for step in ordered_steps(plan(recipe).targets)}
    assert (gpus["nmt.l2r1"], gpus["generate.dev.nmt"]) == (4, 1)
    with pytest.raises(ValidationError, match="multiple of replicas"):
        TrainingSettings(replicas=3)


@pytest.mark.parametrize(
    ("capability", "kind"), [((6, 1), "float32"), ((7, 5), "float16"), ((8, 0), "bfloat16")]
)
def test_the_choices_on_a_machine_with_two_gpus(monkeypatch, capability, kind):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: capability >= (8, 0))
    assert choose_precision("auto", choose_device("auto", 2)) == getattr(torch, kind)
    assert choose_device("cpu", 4).type == "cpu"
    with pytest.raises(MissingDependencyError, match="4 replicas need as many GPUs"):
        choose_device("auto", 4)


def test_float16_repeats_an_update_that_overflows(toy, tmp_path, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.learner._FIRST_LOSS_SCALE", 2.0**30)
    forward, passes = TranslationTask.forward, []

    def noted(self, batch):
        passes.append(batch)
        return forward(self, batch)

    exact = toy.train(tmp_path / "exact", max_updates=5)
    monkeypatch.setattr(TranslationTask, "forward", noted)
    short = toy.train(tmp_path / "short", max_updates=5, precision="float16")
    assert passes[1] is passes[0] and len(set(map(id, passes))) == 5
    first, second = (json.loads((f / "training.json").read_text()) for f in (exact, short))
    assert second["kept"] == pytest.approx(first["kept"], abs=0.02)


def test_accumulated_batches_have_the_gradient_of_one_large_batch(random_model):
    network, ids = random_model().network, torch.tensor([[2, 3, 0], [5, 0, 0]])
    mask = torch.arange(3) < torch.tensor([[3], [2]])
    still = TrainingSettings(
        dropout=0, source_word_dropout=0, target_word_dropout=0, precision="float32", device="cpu"
    )
    learner = Learner(TranslationTask(network.architecture, still, 1))
    loss = learner.step([(Batch(ids, mask, ids, mask), 0, 0.2)], rate=0)
    whole = [weight.grad for weight in learner.weights.values()]
    rows = [(Batch(*[ids[i : i + 1], mask[i : i + 1]] * 2), i, 0.2) for i in range(2)]
    assert learner.step(rows, rate=0) == pytest.approx(loss)
    torch.testing.assert_close([weight.grad for weight in learner.weights.values()], whole)
