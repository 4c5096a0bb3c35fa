import json
import math
import random
import shutil

import numpy as np
import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.selection.drnmt import train
from nmtsmt.selection.drnmt.lists import ListFiles
from nmtsmt.selection.drnmt.loss import list_losses
from nmtsmt.selection.drnmt.model import Drnmt
from nmtsmt.selection.drnmt.selector import TwoStageSelector
from nmtsmt.selection.drnmt.settings import DrnmtSettings
from nmtsmt.selection.drnmt.weights import ListWeights
from nmtsmt.selection.merge import merge


def plain_loss(scores, bleu, temperature):
    scaled = [(b - min(bleu)) / (max(bleu) - min(bleu) + 1e-6) for b in bleu]
    wanted, given = [math.exp(u / temperature) for u in scaled], [math.exp(r) for r in scores]
    pairs = [(p / sum(wanted), q / sum(given)) for p, q in zip(wanted, given, strict=True)]
    return sum(p * math.log(p / q) for p, q in pairs)


def fit(encoder, lists, out, **changes):
    small = {"head_width": 8, "learning_rate": 0.01, "batch_lists": 8, "validate_every": 20}
    settings = DrnmtSettings(encoder=str(encoder), **small | {"epochs": 4, "dropout": 0} | changes)
    return train.train_drnmt([ListFiles(*lists.train)], ListFiles(*lists.dev), "en", out, settings)


ROWS = st.lists(st.tuples(st.floats(-5, 5), st.floats(0, 100)), min_size=1, max_size=5)


@given(st.lists(ROWS, min_size=1, max_size=4), st.sampled_from([0.5, 1]))
def test_the_loss_equals_the_formula_on_uneven_lists(segments, temperature):
    scores, bleu = torch.tensor([row for rows in segments for row in rows], dtype=torch.float64).T
    losses = list_losses(scores.requires_grad_(), bleu, list(map(len, segments)), temperature)
    expected = [plain_loss(*zip(*rows, strict=True), temperature) for rows in segments]
    assert losses.tolist() == pytest.approx(expected, abs=1e-9)
    assert torch.autograd.grad(losses.sum(), scores)[0].isfinite().all()


@pytest.mark.parametrize("reading", ["together", "apart"])
def test_training_ranks_better_and_reports_the_true_loss(encoder, lists, tmp_path, reading):
    record = fit(encoder, lists, tmp_path / "model", reading=reading)
    assert record["kept"]["loss"] < record["untrained"]["loss"]
    assert record["kept"]["bleu_alone"] > record["untrained"]["bleu_alone"]
    assert record["kept"]["bleu"] > record["model_bleu"] + 10
    assert str(encoder.parent) not in (tmp_path / "model" / "drnmt.json").read_text()

    model, losses = Drnmt.load(tmp_path / "model"), []
    lines = lists.dev[1].read_text().splitlines()
    for line, texts in zip(lines, read_nbest(lists.dev[0]).lists(), strict=True):
        scores = [model.score([line], [[text]])[0] for text in texts]  # Each without padding.
        bleu = [sacrebleu.sentence_bleu(text, [line]).score for text in texts]
        losses.append(plain_loss(scores, bleu, 0.5))
    assert record["kept"]["loss"] == pytest.approx(np.mean(losses), abs=1e-5)


def test_together_the_head_reads_the_pair_s_first_token(encoder):
    model = Drnmt(DrnmtSettings(encoder=str(encoder), frozen_layers=1))
    pair = model.reader.tokenizer("The cat", "a dog .", return_tensors="pt")
    expected = model.head(model.reader.encoder(**pair).last_hidden_state[:, 0]).item()
    assert model.score(["The cat"], [["a dog .", "a " * 99]])[0] == pytest.approx(expected, 1e-4)
    trained = {name for name, w in model.reader.encoder.named_parameters() if w.requires_grad}
    assert trained and all(name.startswith("encoder.layer.1.") for name in trained)
    with pytest.raises(InputError, match="has 2 separate layers"):
        Drnmt(DrnmtSettings(encoder=str(encoder), frozen_layers=3))


@pytest.mark.parametrize(("layers", "warned"), [(1, False), (3, True)])
def test_an_encoder_s_missing_weights_are_named_and_unused_ones_are_not(
    encoder, tmp_path, caplog, layers, warned
):
    config = shutil.copytree(encoder, tmp_path / "encoder") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": layers}))
    Drnmt(DrnmtSettings(encoder=str(config.parent)))
    assert ("lacks weights such as encoder.layer.2." in caplog.text) == warned
    assert "encoder.layer.1." not in caplog.text


def test_an_interrupted_training_ends_the_same(encoder, lists, tmp_path, monkeypatch):
    settings = {"epochs": 0.6, "validate_every": 2, "dropout": 0.2}
    whole = fit(encoder, lists, tmp_path / "whole", **settings)
    schedule, made = train.RankingTask.learning_rate, []

    def interrupted(self, state):
        made.append(state.update)
        if made == [1, 2, 3, 4]:
            raise KeyboardInterrupt
        return schedule(self, state)

    monkeypatch.setattr(train.RankingTask, "learning_rate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit(encoder, lists, tmp_path / "cut", **settings)
    assert fit(encoder, lists, tmp_path / "cut", **settings) == whole
    assert made == [1, 2, 3, 4, 3, 4, 5, 6]
    assert {path.name for path in tmp_path.iterdir()} == {"whole", "cut"}


def test_training_stops_when_dev_bleu_stalls(encoder, lists, tmp_path):
    settings = {"reading": "apart", "learning_rate": 1e-12, "validate_every": 1, "patience": 2}
    record = fit(encoder, lists, tmp_path / "model", **settings)
    assert [point["update"] for point in record["validation"]] == [0, 1, 2, 3]


def test_training_that_diverges_says_so(encoder, lists, tmp_path):
    with pytest.raises(InputError, match="diverged at update"):
        fit(encoder, lists, tmp_path / "model", learning_rate=1e30)


def test_the_model_s_score_is_divided_by_words_or_characters():
    nbest = NBest.from_lists([["猫", "猫が眠る"]], totals=[-1, -2]).with_feature(
        "DRNMT", np.array([0.0, 0.1])
    )
    for unit, row in {"words": 0, "characters": 1}.items():
        assert ListWeights(weight=1, alpha=1, length_unit=unit).best_rows(nbest) == [row]


def test_a_paper_sized_segment_passes_through_both_stages(encoder, toy_pairs):
    chance, (source, reference) = random.Random(2), toy_pairs[0]
    sentences = [english for _, english in toy_pairs]
    lists = {
        f"list{n}": NBest.from_lists(
            [chance.sample(sentences, 50)], totals=[-n - chance.random() for _ in range(50)]
        )
        for n in range(18)
    }
    weights = {
        name: ListWeights(weight=chance.random() / 10, alpha=chance.random(), length_unit="words")
        for name in lists
    }
    torch.manual_seed(0)
    model, selector = Drnmt(DrnmtSettings(encoder=str(encoder))), TwoStageSelector(weights)
    pool = merge(lists)
    pool = pool.with_feature("DRNMT", model.score([source], pool.lists()))
    picks = pool.take(selector.picks(pool))
    assert len(pool.texts) == 900

    expected = []
    for name, own in lists.items():
        lengths = np.array([len(text.split()) for text in own.texts]) ** weights[name].alpha
        scores = model.score([source], [own.texts]) + weights[name].weight * own.totals / lengths
        expected.append(own.texts[scores.argmax()])
    assert picks.texts == expected

    def chrf(text, others):
        return sum(sacrebleu.sentence_chrf(text, [other]).score for other in others)

    winner = max(range(18), key=lambda i: chrf(expected[i], expected[:i] + expected[i + 1 :]))
    chosen = [pool.texts[row] for row in selector.select(pool, [source])]
    assert chosen == [expected[winner]]
    assert selector.credit(pool, chosen)[f"list{winner}"] == 1 / expected.count(expected[winner])
    best = max(expected, key=lambda text: chrf(text, [reference]))
    assert selector.oracle(pool, [source], [reference]) == [best]


def test_the_commands_train_apply_and_feed_kbmira(encoder, lists, call, tmp_path):
    (nbest, text, _), (dev_nbest, dev, _) = lists.train, lists.dev
    training = ["drnmt", "train", "--nbest", nbest, "--source", text, "--ref", text]
    training += ["--dev-nbest", dev_nbest, "--dev-source", dev, "--dev-ref", dev]
    training += ["--lang", "en-en", "--out", "model", "--threads", 1, "--encoder"]
    assert "Dev BLEU" in call(*training, encoder, "--reading", "apart").stdout
    applying = ["drnmt", "apply", "--nbest", dev_nbest, "--threads", 1, "--model", "model"]
    chosen = call(*applying, "--source", dev, "--no-checks").stdout
    assert "copied" in call(*applying, "--source", dev).stderr
    assert "copied" not in call(*applying, "--source", dev, "--lang", "en-en").stderr

    def bleu(output):
        return sacrebleu.corpus_bleu(output.splitlines(), [dev.read_text().splitlines()]).score

    record = json.loads((tmp_path / "model" / "drnmt.json").read_text())
    assert bleu(chosen) == pytest.approx(record["kept"]["bleu"])
    assert "".join(
        call(*applying, "--source", dev, "--no-checks", "--shard", f"{i}/2").stdout for i in (1, 2)
    ) == (chosen)
    (tmp_path / "scored").write_text(call(*applying, "--source", dev, "--feature").stdout)
    call("tune", "--nbest", "scored", "--ref", dev, "--out", "weights", "--threads", 1)
    reranked = call("rerank", "--nbest", "scored", "--weights", "weights").stdout
    assert bleu(reranked) > record["model_bleu"] + 10

    for arguments, message in [
        ([*applying, "--source", text], "train.txt has 96"),
        ([*applying[:-1], ".", "--source", dev], "no drnmt.json"),
        ([*training, encoder, "--epochs", 0], "--epochs"),
        ([*training, encoder, "--ref", dev], "differ in their number of lines"),
        ([*training, tmp_path / "absent"], "no such folder"),
    ]:
        result = call(*arguments)
        assert (result.returncode, result.stdout) == (2, "") and message in result.stderr
