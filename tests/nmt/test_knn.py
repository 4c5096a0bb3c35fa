import random
from pathlib import Path

import numpy as np
import pytest
import torch

from nmtsmt.core.errors import InputError
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.knn.datastore import Datastore, build_datastore, force, shuffled_batches
from nmtsmt.nmt.knn.settings import IndexSettings, Vote
from nmtsmt.nmt.search import beam_search, sample

pytest.importorskip("faiss", reason='needs pip install ".[wmt23]"')


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("knn"), random.Random(0)
    for side in ("source", "target"):
        lines = (chance.choices("abcde", k=chance.randint(3, 7)) for _ in range(200))
        write_lines(folder / side, map(" ".join, lines))
    return folder / "source", folder / "target"


def entries(model, text):
    with shuffled_batches(model, text) as (batches, _):
        keys, _, tokens = map(torch.cat, zip(*(force(model, b) for b in batches), strict=True))
    return keys, tokens


def test_weight_zero_equals_the_plain_models(random_model, text, tmp_path):
    models, sources = [random_model(), random_model(1)], ["a b c", "", "e d"]
    build_datastore(models[0], text, tmp_path)
    store = Datastore(tmp_path, models[0])
    for search in (beam_search, sample):
        plain, zero, some = (
            search(models, sources, 4, ensemble="average", adjust=adjust)
            for adjust in (None, store.adjust(Vote(weight=0)), store.adjust(Vote(weight=0.5)))
        )
        assert zero.texts == plain.texts and zero.totals.tolist() == plain.totals.tolist()
        assert some.totals.tolist() != plain.totals.tolist()


def test_the_vote_equals_the_formula(random_model, text, tmp_path):
    model = random_model()
    build_datastore(model, text, tmp_path)
    keys, tokens = (part.numpy() for part in entries(model, text))
    queries, table = torch.tensor(keys[:5]) + 0.1, torch.rand(5, 7).log_softmax(1)
    expected = 0.7 * table.exp().numpy()
    for row, query in zip(expected, queries.numpy(), strict=True):
        distances = ((keys - query) ** 2).sum(1)
        nearest = distances.argsort()[:8]
        shares = np.exp(-distances[nearest] / 2)
        np.add.at(row, tokens[nearest], 0.3 * shares / shares.sum())
    adjust = Datastore(tmp_path, model).adjust(Vote(neighbours=8, temperature=2, weight=0.3))
    np.testing.assert_allclose(adjust(table, queries).exp(), expected, atol=1e-5)


def test_a_large_store_is_compressed_and_mapped(random_model, text, tmp_path):
    model = random_model()
    settings = IndexSettings(exact_up_to=1000, centroids=8, subvectors=4, probes=1)
    build_datastore(model, text, tmp_path, settings)
    store, (keys, tokens) = Datastore(tmp_path, model), entries(model, text)
    assert '"exact": false' in (tmp_path / "datastore.json").read_text()
    if Path("/proc/self/maps").exists():
        assert str(tmp_path / "keys.faiss") in Path("/proc/self/maps").read_text()
    assert (store.neighbours(keys, 1)[1][:, 0] == tokens).float().mean() > 0.85
    # One cell holds fewer keys than are asked for.
    assert store.neighbours(keys[:9], 1000)[0][:, -1].isinf().all()
    table = store.adjust(Vote(neighbours=1000))(torch.rand(9, 7).log_softmax(1), keys[:9])
    torch.testing.assert_close(table.exp().sum(1), torch.ones(9))


def test_a_foreign_or_damaged_store_is_refused(random_model, text, tmp_path):
    build_datastore(random_model(), text, tmp_path)
    with pytest.raises(InputError, match="another model"):
        Datastore(tmp_path, random_model(1))
    tokens = np.load(tmp_path / "tokens.npy")
    np.save(tmp_path / "tokens.npy", tokens + 7)
    with pytest.raises(InputError, match="damaged"):
        Datastore(tmp_path, random_model()).neighbours(torch.zeros(1, 8), 1)
    np.save(tmp_path / "tokens.npy", tokens[1:])
    with pytest.raises(InputError, match="damaged"):
        Datastore(tmp_path, random_model())
    np.save(tmp_path / "tokens.npy", tokens)
    index = tmp_path / "keys.faiss"
    index.write_bytes(index.read_bytes()[:1000])
    with pytest.raises(InputError, match="damaged"):
        Datastore(tmp_path, random_model())


def test_the_commands_teach_a_model_a_new_word_choice(toy, trained, call, tmp_path):
    for name in ("train", "dev"):
        changed = (toy.folder / f"{name}.pt").read_text().replace("cão", "gato")
        (tmp_path / f"{name}.pt").write_text(changed)
    model = ["--model", trained, "--threads", 1]
    pair = ["--source", toy.folder / "train.es", "--target", "train.pt"]
    assert call("knn", "build", *model, *pair, "--out", "store").returncode == 0
    model += ["--store", "store"]
    dev = ["--source", toy.folder / "dev.es", "--target", "dev.pt"]
    vote = call("knn", "tune", *model, *dev).stdout.split()
    output = call("knn", "generate", *model, *vote, stdin="el perro come\n\n").stdout
    assert [line.split("|||")[1].strip() for line in output.splitlines()] == ["o gato come", ""]
    refused = call("knn", "generate", *model, "--weight", 1)
    assert refused.returncode == 2 and "--weight" in refused.stderr


@pytest.mark.parametrize("bits", [None, 4])
def test_a_hypothesis_is_scored_as_the_search_scored_it(random_model, text, tmp_path, bits):
    model, sources = random_model(), ["a b c", "e d", "c c a e"]
    index = bits and IndexSettings(exact_up_to=1000, centroids=4, subvectors=2, bits=bits)
    build_datastore(model, text, tmp_path, index)
    store, vote = Datastore(tmp_path, model), Vote(neighbours=8, temperature=2, weight=0.4)
    found = beam_search([model], sources, 4, 4, 0, ensemble="average", adjust=store.adjust(vote))
    scores, _ = model.score(sources, found.lists(), revise=store.revise(vote))
    np.testing.assert_allclose(scores[:, 0], found.feature("F0")[:, 0], atol=1e-4)
    np.testing.assert_allclose(scores[:, 1], found.totals, atol=0.02 if bits else 1e-4)
    assert np.abs(scores[:, 0] - scores[:, 1]).max() > 0.5


def test_a_store_of_4_bit_codes_finds_its_own_keys(random_model, text, tmp_path):
    model, index = (
        random_model(),
        IndexSettings(exact_up_to=1000, centroids=8, subvectors=4, bits=4),
    )
    build_datastore(model, text, tmp_path, index)
    store, (keys, tokens) = Datastore(tmp_path, model), entries(model, text)
    distances, found = store.neighbours(keys, 1)
    assert distances.mean() < torch.pdist(keys).square().mean() / 20
    chance = tokens.bincount().div(len(tokens)).square().sum()
    assert (found[:, 0] == tokens).float().mean() > 2 * chance
