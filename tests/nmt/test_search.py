from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch

from nmtsmt.core.errors import InputError
from nmtsmt.nmt.choosers import truncate
from nmtsmt.nmt.lengths import must_end
from nmtsmt.nmt.search import beam_search, beam_searches, sample
from nmtsmt.nmt.workers import map_batches


def next_log_probabilities(model, source, prefix):
    network = model.network
    memory = network.encode_lists(model.source_ids([source]))
    state = network.force(memory, torch.tensor([[*prefix, 0]]))[0, -1]
    return (network.output_layer[0] @ state + network.output_layer[1][0]).log_softmax(0).numpy()


def plain_beam(models, source, width, combine):
    """A shrinking beam, one hypothesis at a time and without caches."""
    live, done, length = [(0.0, [])], [], len(source.split()) + 1
    while live:
        options = []
        for score, ids in live:
            table = combine([next_log_probabilities(model, source, ids) for model in models])
            words = [] if must_end(ids, length) else range(2, len(table))
            options += [(score + table[t], [*ids, t]) for t in [*words, *([0] if ids else [])]]
        best = sorted(options, reverse=True)[: width - len(done)]
        done += [(score / len(ids), ids[:-1]) for score, ids in best if ids[-1] == 0]
        live = [(score, ids) for score, ids in best if ids[-1] != 0]
    return [(total, models[0].target.decode(ids)) for total, ids in sorted(done, reverse=True)]


@pytest.mark.parametrize(
    ("size", "width", "ensemble", "words"),
    [
        (1, 1, "log-sum", "abcde"),
        (1, 7, "log-sum", "abcde"),
        (1, 4, "log-sum", [*"abcde", *map(str, range(150))]),
        (2, 3, "log-sum", "abcde"),
        (2, 3, "average", "abcde"),
    ],
)
def test_batched_search_equals_a_plain_one(random_model, size, width, ensemble, words):
    models = [random_model(seed, words) for seed in range(size)]
    for model in models:
        model.network.output_layer[1][0, 0] += 1  # Lets hypotheses end at different steps.
    combine = sum if ensemble == "log-sum" else lambda tables: np.log(np.exp(tables).mean(0))
    sources = ["a b c", "e", "d a"]
    nbest = beam_search(models, sources, width, width, ensemble=ensemble)
    expected = [pair for source in sources for pair in plain_beam(models, source, width, combine)]
    assert nbest.texts == [text for _, text in expected]
    assert nbest.totals == pytest.approx([total for total, _ in expected], abs=1e-4)
    for index, model in enumerate(models):
        scores, _ = model.score(sources, nbest.lists())
        assert nbest.feature(f"F{index}")[:, 0] == pytest.approx(scores, abs=1e-3)


def test_a_beam_wider_than_the_language_finds_all_of_it(random_model, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.lengths.LAST_FACTOR", 3)
    nbest = beam_search([random_model(words="ab", right_to_left=True)], ["a"], 100, 100, 0)
    everything = [" ".join(words) for n in range(1, 6) for words in product("ab", repeat=n)]
    assert sorted(nbest.texts) == sorted(everything)
    assert nbest.totals == pytest.approx(nbest.values[:, 0])


def test_blank_unknown_and_long_sources(random_model, caplog, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.model.MAX_SOURCE_SUBWORDS", 10)
    model = random_model()
    model.network.output_layer[1][0, 1] = 20
    nbest = beam_search([model], ["", "a " * 2000, "猫 </s>"], 2, 2, first_id=5)
    assert nbest.sizes.tolist() == [1, 2, 2]
    assert nbest.texts[0] == ""
    assert not any("<unk>" in text for text in nbest.texts)
    assert "Line 7 has 2000 subwords" in caplog.text
    assert len(beam_search([model], [], 2)) == 0


def test_models_that_cannot_form_an_ensemble(random_model):
    with pytest.raises(InputError, match="right-to-left"):
        beam_search([random_model(), random_model(right_to_left=True)], ["a"], 2)
    with pytest.raises(InputError, match="vocabularies"):
        beam_search([random_model(), random_model(words="edcba")], ["a"], 2)


@pytest.mark.parametrize(
    ("top_p", "epsilon", "kept"),
    [(0.7, 0, {1, 3}), (0.5, 0, {1}), (1, 0.1, {0, 1, 3}), (1, 0.9, {1}), (0.99, 0.2, {1, 3})],
)
def test_truncation(top_p, epsilon, kept):
    weights, tokens = truncate(torch.tensor([[0.15, 0.5, 0.05, 0.3]]), top_p, epsilon)
    assert set(tokens[weights > 0].tolist()) == kept


def test_a_wide_nucleus_is_whole():
    weights, _ = truncate(torch.full((1, 1024), 1 / 1024), 0.75, 0)
    assert (weights > 0).sum() == 768


def test_samples_follow_the_model(random_model):
    model = random_model()
    nbest = sample([model], ["a"], 2000, epsilon=1e-6)
    firsts = Counter(text[0] for text in nbest.texts)
    expected = np.exp(next_log_probabilities(model, "a", [])[2:])
    assert [firsts[w] / 2000 for w in "abcde"] == pytest.approx(expected / expected.sum(), abs=0.04)
    assert nbest.values[:, 0] == pytest.approx(model.score(["a"], nbest.lists())[0], abs=1e-3)


@pytest.mark.parametrize("seed", [0, 2**64 + 1, 2**200])
def test_samples_depend_only_on_the_seed_and_the_text(random_model, seed):
    def draw(sources, seed=seed, **options):
        return sample([random_model()], sources, 8, top_p=0.9, seed=seed, **options).lists()

    (alone,) = draw(["c"], threads=1)
    among = draw(["a b d e", "", "c", "b", "c"], first_id=7, threads=2)
    assert among[2] == among[4] == alone and len(set(alone)) > 1
    assert draw(["c"], seed + 2**64) != [alone]
    first, second = draw(["猫", "犬"])  # The model reads both as <unk>.
    assert first != second


def test_the_search_follows_adjusted_probabilities(random_model):
    model, seen = random_model(), []
    wanted = [*model.target.encode("c a"), model.target.vocabulary.end]

    def adjust(table, states):
        table[:, wanted[len(seen)]] += 100
        seen.append(states)
        return table

    assert beam_search([model], ["a b"], 1, adjust=adjust).texts == ["c a"]
    memory, forced = model.network.encode_lists(model.source_ids(["a b"])), []
    model.network.force(memory, torch.tensor([wanted]), forced.append)
    torch.testing.assert_close(torch.cat(seen), forced[0][0])


@pytest.mark.parametrize(
    ("script", "length"), [("a b c d e a c e b d a d", 12), ("a b " * 20, 6), ("a " * 40, 5)]
)
def test_the_length_limit_ends_only_a_loop(random_model, script, length):
    model = random_model()
    wanted = iter([*model.target.encode(script), model.target.vocabulary.end])

    def adjust(table, states):
        table[:, next(wanted)] += 100
        return table

    (text,) = beam_search([model], ["a"], 1, adjust=adjust).texts
    assert text.split() == script.split()[:length]


def test_threads_take_batches_of_their_own_and_change_nothing(random_model, monkeypatch):
    monkeypatch.setattr("nmtsmt.nmt.model._CPU_GROUP_TOKENS", 10)
    model, sources, before = random_model(), ["a b", "c", "", "e d a", "b"], torch.get_num_threads()
    one, three = (beam_search([model], sources, 3, 3, threads=count) for count in (1, 3))
    assert three.texts == one.texts
    assert three.totals == pytest.approx(one.totals, abs=1e-4)
    scores = [model.score(sources, one.lists(), threads=count)[0] for count in (1, 3)]
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)
    assert torch.get_num_threads() == before


def test_an_interrupt_stops_the_other_threads():
    stopped = []

    def work(batch, cancelled):
        if batch:
            stopped.append(cancelled.wait(60))

    with pytest.raises(KeyboardInterrupt), map_batches(work, range(50), 2, 2) as results:
        next(results)
        raise KeyboardInterrupt
    assert all(stopped)


@pytest.mark.parametrize("copies", [0, 1, 20])
def test_beams_that_share_their_steps_give_the_same_lists(random_model, copies):
    models, sources = [random_model(0, "abcde")], ["a b c", "", "e", "d a"] * copies
    models[0].network.output_layer[1][0, 0] += 1
    for beam, found in zip((1, 5, 2), beam_searches(models, sources, (1, 5, 2)), strict=True):
        alone = beam_search(models, sources, beam, beam)
        assert found.lists() == alone.lists()
        assert found.totals == pytest.approx(alone.totals, abs=1e-4)
