import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.metrics import Bleu, Chrf, metric_named
from nmtsmt.metrics.report import check_language, corpus_scores, signatures

pieces = [*"aab 1.,-'(/<é猫😀\n\x1f\xa0\u2028", " a b ", " ", "&amp;", "&quot;", "lt;", "<skipped>"]
texts = st.lists(st.sampled_from(pieces), max_size=14).map("".join)
segments = st.tuples(st.lists(texts, min_size=1, max_size=3), st.tuples(texts, texts))
PUNCTUATION = "".join(f"x{chr(code)}1{chr(code)}" for code in range(1, 128))


@pytest.mark.parametrize("name", ["none", "13a", "char", "chrf"])
@settings(max_examples=80)
@given(corpus=st.lists(segments, min_size=1, max_size=3), count=st.integers(1, 2))
@example(corpus=[([PUNCTUATION, "", "a b", "a b"], (PUNCTUATION, "a b c"))], count=2)
def test_statistics_and_scores_equal_sacrebleu(name, corpus, count):
    ours = Chrf() if name == "chrf" else Bleu(name)
    theirs = CHRF() if name == "chrf" else BLEU(tokenize=name)
    sentence = CHRF() if name == "chrf" else BLEU(tokenize=name, effective_order=True)
    references = [[pair[i] for _, pair in corpus] for i in range(count)]
    statistics = ours.statistics([texts for texts, _ in corpus], references, threads=2)

    hypotheses, pairs = zip(
        *[(t, pair[:count]) for texts, pair in corpus for t in texts], strict=True
    )
    by_row = list(zip(*pairs, strict=True))
    assert statistics.tolist() == theirs._extract_corpus_statistics(hypotheses, by_row)
    assert ours.score(statistics.sum(0)) == pytest.approx(
        theirs.corpus_score(hypotheses, by_row).score
    )
    expected = [sentence.sentence_score(*row).score for row in zip(hypotheses, pairs, strict=True)]
    assert ours.scores(statistics, sentence=True) == pytest.approx(expected)


@pytest.mark.parametrize("metric", [Bleu(), Chrf()])
def test_an_empty_hypothesis_or_reference_scores_zero(metric):
    statistics = metric.statistics([[""], ["a b"], [""]], [["a real one", "", ""]])
    assert metric.scores(statistics, sentence=True).tolist() == [0, 0, 0]
    assert np.isfinite(metric.smoothed_scores(statistics)).all()


def test_transposed_references_stop():
    with pytest.raises(InputError, match="3 segments and reference 1 has 1"):
        Bleu().statistics([["a"]] * 3, [["a"]] * 3)
    with pytest.raises(InputError, match="no list of reference lines"):
        corpus_scores(["a"], ["a"], "en")


def test_unknown_names_list_the_choices():
    with pytest.raises(InputError, match="bleu or chrf"):
        metric_named("ter")
    with pytest.raises(InputError, match="13a"):
        Bleu("14b")


@pytest.mark.parametrize(
    ("metric", "text", "warnings"),
    [
        (Bleu(), "猫が窓辺で眠る。", 1),
        (Bleu(), "猫 が 窓辺 で 眠る 。", 0),
        (Bleu(), "see 東京 today", 0),
        (Bleu("char"), "猫が窓辺で眠る。", 0),
        (Chrf(), "猫が窓辺で眠る。", 0),
    ],
)
def test_unspaced_text_is_warned_of_once(caplog, metric, text, warnings):
    for _ in range(2):
        metric.statistics([[text]], [[text]])
    assert caplog.text.count("no spaces between words") == warnings


def test_reported_scores_use_the_languages_tokeniser():
    hypotheses, references = ["猫在窗边睡觉了。"], [["猫在窗边睡觉。"]]
    assert corpus_scores(hypotheses, references, "zh-CN") == {
        "bleu": BLEU(tokenize="zh").corpus_score(hypotheses, references).score,
        "chrf": CHRF().corpus_score(hypotheses, references).score,
    }
    assert signatures("zh", 2)["bleu"].startswith("nrefs:2|case:mixed|eff:no|tok:zh|")
    assert "tok:13a" in signatures("pt")["bleu"]


def test_missing_mecab_is_found_up_front(monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    with pytest.raises(MissingDependencyError, match=r"MeCab.*sacrebleu\[ja\]"):
        check_language("ja")


def test_published_score_with_three_references(shared):
    folder = shared / "data/formats/moses/mert-example"
    nbest = read_nbest(folder / "NBEST")
    references = [list(read_lines(folder / f"REF.{i}")) for i in range(3)]
    first = Bleu("none").statistics(nbest, references)[nbest.offsets[:-1]]
    assert Bleu("none").score(first.sum(0)) == pytest.approx(93.81, abs=0.005)
