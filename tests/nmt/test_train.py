import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.nmt.corpus import Batch, split_by_tokens
from nmtsmt.nmt.loss import cross_entropy, target_states
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.optimizers import Muon
from nmtsmt.nmt.search import beam_search
from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.nmt.task import TrainState
from nmtsmt.nmt.train import TranslationTask, train_nmt
from nmtsmt.nmt.vocabulary import Vocabulary


def curves(folder):
    return json.loads((folder / "training.json").read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupt_at(monkeypatch, stop):
    """Make training stop before that update; returns the list of updates that were made."""
    schedule, made = TranslationTask.learning_rate, []

    def interrupted(self, state):
        first_time = state.update not in made
        made.append(state.update)
        if state.update == stop and first_time:
            raise KeyboardInterrupt
        return schedule(self, state)

    monkeypatch.setattr(TranslationTask, "learning_rate", interrupted)
    return made


def test_a_model_learns_and_leaves_only_its_files(trained):
    assert set(contents(trained)) == {"model.npz", "vocab.yml", "bpe.codes", "training.json"}
    assert [point["update"] for point in curves(trained)["validation"]] == [60, 120]
    assert curves(trained)["kept"]["bleu"] > 90
    assert beam_search([NmtModel.load(trained)], ["el perro come"], 4).texts == ["o cão come"]


@pytest.mark.parametrize("optimizer", ["muon", "soap"])
def test_right_to_left_models_answer_in_normal_order(toy, tmp_path, optimizer):
    model = NmtModel.load(toy.train(tmp_path, right_to_left=True, optimizer=optimizer))
    assert model.right_to_left
    assert beam_search([model], ["el perro come"], 4).texts == ["o cão come"]


@pytest.mark.parametrize(
    "changes",
    [
        {"optimizer": "adam"},
        {"optimizer": "muon", "validate_every": 3},
        {"optimizer": "soap", "validate_every": 3, "exponential_smoothing": 0},
        {"precision": "float16", "average_last": 0},
    ],
)
def test_a_resumed_run_gives_the_same_bytes(toy, tmp_path, monkeypatch, changes):
    settings = {
        "initialisation": "glorot",
        "dropout": 0.1,
        "attention_dropout": 0.1,
        "source_word_dropout": 0.1,
        "accumulate": 2,
        "max_updates": 16,
        "checkpoint_every": 9,
        "validate_every": 4,
        "average_last": 3,
    } | changes
    whole = toy.train(tmp_path / "whole", **settings)
    made = interrupt_at(monkeypatch, 12)
    with pytest.raises(KeyboardInterrupt):
        toy.train(tmp_path / "cut", **settings)
    assert set(contents(tmp_path / "cut")) == {"checkpoint.pt"}
    assert contents(toy.train(tmp_path / "cut", **settings)) == contents(whole)
    assert made[12:] == list(range(10, 17))
    assert curves(whole)["epochs"] > 2


def test_a_foreign_or_damaged_checkpoint_is_not_used(toy, tmp_path, monkeypatch, caplog):
    made = interrupt_at(monkeypatch, 3)
    with pytest.raises(KeyboardInterrupt):
        toy.train(tmp_path, max_updates=4, checkpoint_every=2)
    toy.train(tmp_path, max_updates=4, checkpoint_every=2, seed=2)
    assert made[3:] == [1, 2, 3, 4]
    assert "other data or settings" in caplog.text
    (tmp_path / "checkpoint.pt").write_bytes(b"PK")
    toy.train(tmp_path, max_updates=1)
    assert "damaged" in caplog.text


def test_early_stopping_keeps_the_best_weights(toy, tmp_path):
    # Training on the wrong direction soon stops helping on dev.
    files = (toy.folder / "train.pt", toy.folder / "train.es")
    record = curves(toy.train(tmp_path, files=files, validate_every=2, early_stopping=3))
    assert record["updates"] == record["kept"]["update"] + 6 < 120
    sources, targets = ((toy.folder / f"dev.{s}").read_text().splitlines() for s in ("es", "pt"))
    scores, counts = NmtModel.load(tmp_path).score(sources, [[line] for line in targets])
    assert -scores.sum() / counts.sum() == pytest.approx(record["kept"]["cross_entropy"])


def test_the_last_checkpoints_are_averaged(toy, tmp_path):
    def weights(updates, count):
        settings = {"schedule": "inverse-sqrt", "validate_every": 2, "average_last": count}
        folder = toy.train(tmp_path / f"{updates}-{count}", max_updates=updates, **settings)
        return NmtModel.load(folder).network.weights

    fourth, sixth = weights(4, 1), weights(6, 1)
    for name, mean in weights(6, 2).items():
        torch.testing.assert_close(mean, (fourth[name] + sixth[name]) / 2)


def test_each_language_can_have_its_own_vocabulary(toy, tmp_path):
    pair = (toy.folder / "train.es", toy.folder / "train.pt")
    paths = (tmp_path / "es.yml", tmp_path / "pt.yml")
    for text, path in zip(pair, paths, strict=True):
        Vocabulary(["</s>", "<unk>", *sorted(set(text.read_text().split()))]).save(path)
    shape = {"width": 8, "feed_forward": 8, "heads": 2, "encoder_layers": 1, "decoder_layers": 1}
    training = TrainingSettings(max_updates=1, validation_beam=0, accumulate=1)
    train_nmt([pair], pair, None, paths, tmp_path / "model", ModelSettings(**shape), training)
    model = NmtModel.load(tmp_path / "model")
    assert model.source.decode(model.source.encode("perro cão")) == "perro <unk>"
    assert model.target.decode(model.target.encode("perro cão")) == "<unk> cão"
    with pytest.raises(InputError, match="one vocabulary"):
        train_nmt([pair], pair, None, paths, tmp_path / "tied", ModelSettings(tying="all"))


def test_limits_of_epochs_and_time(toy, tmp_path):
    assert curves(toy.train(tmp_path / "epochs", max_epochs=1))["epochs"] == 1
    assert curves(toy.train(tmp_path / "time", max_minutes=1e-9))["updates"] == 1


def test_bad_training_data_stops(toy, tmp_path):
    (tmp_path / "empty").write_text("")
    with pytest.raises(InputError, match="no pair"):
        toy.train(tmp_path / "out", files=(tmp_path / "empty", tmp_path / "empty"))
    with pytest.raises(InputError, match=r"has 400.*has 12"):
        toy.train(tmp_path / "out", files=(toy.folder / "train.es", toy.folder / "dev.pt"))
    with pytest.raises(InputError, match="diverged"):
        toy.train(tmp_path / "out", learning_rate=1e30)
    assert not contents(tmp_path / "out")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_named(toy, tmp_path):
    with pytest.raises(MissingDependencyError, match="no GPU"):
        toy.train(tmp_path, device="cuda")


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(ValidationError, match="needs an end"):
        TrainingSettings(schedule="linear")
    with pytest.raises(ValidationError, match="never stop"):
        TrainingSettings(early_stopping=0)
    with pytest.raises(ValidationError, match="do not divide"):
        ModelSettings(heads=7)


def test_schedules(random_model):
    def rates(states, **settings):
        task = TranslationTask(random_model().network.architecture, TrainingSettings(**settings), 1)
        return [task.learning_rate(state) for state in states]

    assert rates(map(TrainState, (8000, 16000, 64000))) == pytest.approx([1.5e-4, 3e-4, 1.5e-4])
    linear = {"schedule": "linear", "max_epochs": 1, "warmup": 2, "decay_fraction": 0.5}
    states = [TrainState(10, epochs) for epochs in (0.1, 0.5, 0.75, 1)]
    assert rates(states, **linear) == pytest.approx([3e-4, 3e-4, 1.5e-4, 0])


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")
def test_muon_makes_the_steps_of_torchs_up_to_bfloat16():
    random = torch.Generator().manual_seed(0)
    shapes = [(8, 24), (24, 8), (8, 16)]
    ours, theirs = ([torch.ones(shape, requires_grad=True) for shape in shapes] for _ in range(2))
    optimizers = [
        Muon(ours, TrainingSettings(learning_rate=0.1, weight_decay=0.2)),
        torch.optim.Muon(theirs, lr=0.1, weight_decay=0.2, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        for own, other in zip(ours, theirs, strict=True):
            other.grad = torch.randn(own.shape, generator=random)
            own.grad = other.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)


@pytest.mark.parametrize(
    ("tying", "kind"),
    [("all", "float32"), ("none", "float32"), ("all", "bfloat16"), ("all", "float16")],
)
def test_the_fused_loss_has_autograds_gradient(random_model, monkeypatch, tying, kind):
    monkeypatch.setattr("nmtsmt.nmt.loss.chunk_rows", lambda matrix: 3)
    network = random_model(tying=tying).network
    weights = [weight.requires_grad_() for weight in network.weights.values()]
    ids = torch.tensor([[2, 3, 4, 0], [5, 6, 0, 0]])
    mask = torch.arange(4) < torch.tensor([[4], [3]])
    batch = Batch(ids, mask, ids.flip(0), mask.flip(0))
    states, tokens = target_states(network, batch)
    logits = states @ network.output_layer[0].T + network.output_layer[1]
    entropy = torch.nn.functional.cross_entropy
    expected = torch.autograd.grad(entropy(logits, tokens, label_smoothing=0.1), weights)
    with torch.autocast("cpu", getattr(torch, kind), enabled=kind != "float32"):
        loss = cross_entropy(network, batch, 0.1)
    (loss / 7).backward()
    tolerance = 1e-5 if kind == "float32" else 0.03
    assert loss.item() / 7 == pytest.approx(entropy(logits, tokens).item(), abs=tolerance)
    for weight, gradient in zip(weights, expected, strict=True):
        torch.testing.assert_close(weight.grad, gradient, atol=tolerance, rtol=tolerance)


def test_short_products_on_the_cpu_have_few_shapes(random_model):
    network = random_model().network
    for weight in network.weights.values():
        weight.requires_grad_()
    with torch.profiler.profile(record_shapes=True) as profile:
        for sentences in range(1, 9):
            ids = torch.full((sentences, 1), 2)
            with torch.autocast("cpu", torch.bfloat16):
                loss = cross_entropy(network, Batch(ids, ids > 0, ids, ids > 0), 0)
            loss.backward()
    products = profile.key_averages(group_by_input_shape=True)
    counts = [event.count for event in products if event.key in ("aten::mm", "aten::addmm")]
    assert counts
    assert all(count % 8 == 0 for count in counts)


@given(st.lists(st.integers(1, 30)), st.integers(1, 100))
def test_batches_cover_everything_within_the_limit(lengths, tokens):
    widths = np.sort(np.array(lengths, int))
    parts = [widths[part] for part in split_by_tokens(widths, tokens)]
    assert [width for part in parts for width in part] == sorted(lengths)
    assert all(len(part) == 1 or len(part) * part.max() <= tokens for part in parts)
