import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.nmt.scoring import Forest


def plain_score(model, source, target):
    """Marian's Transformer for one pair, in numpy, sharing no code with the package."""
    settings = model.network.architecture.settings
    w = {name: weight.double().numpy() for name, weight in model.network.weights.items()}
    d, pre, step = settings.width, settings.norm == "pre", -1 if model.right_to_left else 1
    x, y = ([*model.source.encode(line)[::step], 0] for line in (source, target))

    def embed(rows):
        angles = np.arange(len(rows))[:, None] / 10000 ** (np.arange(d // 2) / (d // 2 - 1))
        return rows * d**0.5 + np.hstack([np.sin(angles), np.cos(angles)])

    def norm(h, name, suffix=""):
        h = (h - h.mean(1, keepdims=True)) / np.sqrt(h.var(1, keepdims=True) + 1e-6)
        return h * w[f"{name}_ln_scale{suffix}"] + w[f"{name}_ln_bias{suffix}"]

    def softmax(scores):
        return np.exp(scores) / np.exp(scores).sum(1, keepdims=True)

    def linear(h, block, part):
        return h @ w[f"{block}_W{part}"] + w[f"{block}_b{part}"]

    def attention(h, block, other=None, causal=False):
        inner = norm(h, f"{block}_Wo", "_pre") if pre else h
        other = inner if other is None else other
        parts = linear(inner, block, "q"), linear(other, block, "k"), linear(other, block, "v")
        heads = []
        for q, k, v in zip(*(np.hsplit(part, settings.heads) for part in parts), strict=True):
            scores = q @ k.T / q.shape[1] ** 0.5
            heads.append(softmax(scores - causal * 1e9 * np.triu(np.ones_like(scores), 1)) @ v)
        h = h + linear(np.hstack(heads), block, "o")
        return h if pre else norm(h, f"{block}_Wo")

    def feed_forward(h, block):
        inner = linear(norm(h, f"{block}_ffn", "_pre") if pre else h, block, "1")
        gate = inner > 0 if settings.activation == "relu" else 1 / (1 + np.exp(-inner))
        h = h + linear(inner * gate, block, "2")
        return h if pre else norm(h, f"{block}_ffn")

    memory = embed(w.get("Wemb", w.get("encoder_Wemb"))[x])
    for n in (1, 2):
        memory = feed_forward(attention(memory, f"encoder_l{n}_self"), f"encoder_l{n}_ffn")
    memory = norm(memory, "encoder_top") if pre else memory
    table = w.get("Wemb", w.get("decoder_Wemb"))
    h = embed(np.vstack([np.zeros(d), table[y[:-1]]]))
    for n in (1, 2):
        h = attention(h, f"decoder_l{n}_self", causal=True)
        h = feed_forward(attention(h, f"decoder_l{n}_context", memory), f"decoder_l{n}_ffn")
    h = norm(h, "decoder_top") if pre else h
    logits = h @ w.get("decoder_ff_logit_out_Wt", table).T + w["decoder_ff_logit_out_b"]
    return np.log(softmax(logits)[np.arange(len(y)), y]).sum()


lines = st.lists(st.sampled_from("ab?"), max_size=14).map(" ".join)


@pytest.mark.parametrize(
    "settings",
    [
        {"tying": "target"},
        {"tying": "none", "activation": "relu"},
        {"tying": "source", "norm": "pre"},
        {"tying": "all", "norm": "pre", "right_to_left": True},
    ],
)
@given(st.lists(st.tuples(lines, st.lists(lines, max_size=8)), max_size=3))
def test_scores_equal_those_of_a_plain_transformer(random_model, settings, segments):
    model = random_model(**settings)
    scores, counts = model.score([s for s, _ in segments], [texts for _, texts in segments])
    pairs = [(source, text) for source, texts in segments for text in texts]
    assert scores == pytest.approx([plain_score(model, *pair) for pair in pairs], abs=1e-3)
    assert counts.tolist() == [len(text.split()) + 1 for _, text in pairs]


def test_large_trees_in_several_groups(random_model):
    model, random = random_model(), np.random.default_rng(0)
    lists = [[" ".join(random.choice(list("abc"), 20)) for _ in range(n)] for n in (250, 3, 200)]
    sources = ["a b c", "d", "e e"]
    scores, _ = model.score(sources, lists)
    pairs = [(source, text) for source, texts in zip(sources, lists, strict=True) for text in texts]
    assert scores[::9] == pytest.approx([plain_score(model, *p) for p in pairs[::9]], abs=1e-3)


@given(st.lists(st.lists(st.lists(st.integers(1, 3), max_size=6), min_size=1), min_size=1))
def test_each_distinct_prefix_is_one_node(lists):
    forest = Forest([[[*ids, 0] for ids in sequences] for sequences in lists])
    prefixes = [{tuple(ids[:n]) for ids in group for n in range(len(ids) + 1)} for group in lists]
    assert forest.sizes.tolist() == [len(group) for group in prefixes]
    queries, _, mask = forest.blocks(4)
    assert (mask.sum(2) == forest.depths[queries] + 1).all()
