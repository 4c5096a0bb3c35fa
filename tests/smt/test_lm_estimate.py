import gzip
import logging
import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import read_lines
from nmtsmt.smt.lm.estimate import estimate_lm, train_lm


def read_arpa(path):
    """n-gram -> (log probability, log backoff), checked against the header's counts."""
    lines = list(read_lines(path))
    entries = {}
    for fields in (line.split("\t") for line in lines if "\t" in line):
        entries[tuple(fields[1].split(" "))] = float(fields[0]), float((*fields, 0)[2])
    declared = dict(map(int, line[6:].split("=")) for line in lines if line.startswith("ngram "))
    assert Counter(map(len, entries)) == Counter(declared)
    assert lines[-1] == "\\end\\"
    return entries


def log_probability(entries, context, word):
    if (*context, word) in entries:
        return entries[*context, word][0]
    return entries.get(context, (0, 0))[1] + log_probability(entries, context[1:], word)


def estimate(folder, text, **options):
    (folder / "text").write_bytes(text.encode())
    train_lm([folder / "text"], folder / "lm.arpa", **options)
    return folder / "lm.arpa"


def test_matches_lmplz(shared, tmp_path):
    golden = shared / "golden" / "moses"
    train_lm([golden / "corpus.pt"], tmp_path / "lm.arpa")
    ours, theirs = read_arpa(tmp_path / "lm.arpa"), read_arpa(golden / "lm.arpa")
    assert list(ours) == list(theirs)
    gaps = (abs(a - b) for ngram in ours for a, b in zip(ours[ngram], theirs[ngram], strict=True))
    assert max(gaps) < 1e-4


@given(
    st.lists(st.lists(st.sampled_from("abcdé"), max_size=7), min_size=1, max_size=25).filter(any),
    st.integers(1, 6),
)
def test_holds_the_texts_ngrams_and_every_context_sums_to_one(tmp_path, sentences, order):
    text = "".join(" ".join(words) + "\n" for words in sentences)
    entries = read_arpa(estimate(tmp_path, text, order=order, threads=1))
    wrapped = [("<s>", *words, "</s>") for words in sentences]
    seen = {s[i : i + n + 1] for s in wrapped for i in range(len(s)) for n in range(order)}
    assert set(entries) == seen | {("<unk>",)}
    words = [ngram[0] for ngram in entries if len(ngram) == 1 and ngram != ("<s>",)]
    for context in [(), *(ngram for ngram in entries if len(ngram) < order)]:
        total = sum(10 ** log_probability(entries, context, word) for word in words)
        assert total == pytest.approx(1, abs=1e-5)


@given(
    st.lists(st.lists(st.sampled_from("abc"), max_size=7), min_size=1, max_size=25).filter(any),
    st.integers(2, 6),
)
def test_pruning_drops_long_singletons_and_every_context_sums_to_one(tmp_path, sentences, order):
    estimate_lm([("text", map(" ".join, sentences))], tmp_path / "lm", order, 1, 16, prune=True)
    entries = read_arpa(tmp_path / "lm")
    wrapped = [("<s>", *words, "</s>") for words in sentences]
    sizes = range(1, order + 1)
    seen = Counter(s[i : i + n] for s in wrapped for n in sizes for i in range(len(s) - n + 1))
    assert set(entries) == {g for g in seen if len(g) < 3 or seen[g] > 1} | {("<unk>",)}
    words = [ngram[0] for ngram in entries if len(ngram) == 1 and ngram != ("<s>",)]
    for context in (ngram for ngram in seen if len(ngram) < order):
        total = sum(10 ** log_probability(entries, context, word) for word in words)
        assert total == pytest.approx(1, abs=1e-5)


def test_repetitive_text_gets_fallback_discounts_and_a_warning(tmp_path, caplog):
    entries = read_arpa(estimate(tmp_path, "a b\n" * 50, order=2))
    assert re.search(r"text: .* 2-grams; using 0.5, 1 and 1.5", caplog.text)
    unigram = 0.5 / 3 + 0.5 / 4
    assert 10 ** entries["a", "b"][0] == pytest.approx(48.5 / 50 + 1.5 / 50 * unigram)


def test_buffer_and_threads_do_not_change_the_file(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    rng = random.Random(1)
    lines = (" ".join(str(int(9000 ** rng.random())) for _ in range(20)) for _ in range(15_000))
    (tmp_path / "text").write_text("\n".join(lines))
    train_lm([tmp_path / "text"], tmp_path / "roomy.arpa", threads=1)
    train_lm([tmp_path / "text"], tmp_path / "tight.arpa", threads=3, buffer_mib=1)
    roomy, tight = map(int, re.findall(r"(\d+) temporary files", caplog.text))
    assert roomy == 0 and tight > 64  # Enough for runs on disk to be merged with each other.
    assert (tmp_path / "tight.arpa").read_bytes() == (tmp_path / "roomy.arpa").read_bytes()
    assert len(list(tmp_path.iterdir())) == 3


def test_line_ends_bom_and_compression_change_nothing(tmp_path):
    clean = estimate(tmp_path, "a b\nb c\nc a\n").read_bytes()
    (tmp_path / "one").write_bytes("\ufeffa  b\r\nb\tc".encode())
    (tmp_path / "two.gz").write_bytes(gzip.compress(b"c a\n"))
    train_lm([tmp_path / "one", tmp_path / "two.gz"], tmp_path / "lm.gz")
    assert gzip.decompress((tmp_path / "lm.gz").read_bytes()) == clean


@pytest.mark.parametrize("word", ["red\u2028fox", "a\x85", "10\u00a0km", "a<s>"])
def test_odd_words_stay_whole(tmp_path, word):
    assert ("x", word) in read_arpa(estimate(tmp_path, f"x {word} y\n", order=2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nthe <s> tag\n", "text, line 2: the word <s> is reserved"),
        ("<unk>\n", "line 1: the word <unk> is reserved"),
        ("a </s>\n", "line 1: the word </s> is reserved"),
        ("", "text: there are no words"),
        ("\n \n", "text: there are no words"),
    ],
)
def test_unusable_text_stops_and_leaves_nothing(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        estimate(tmp_path, text)
    assert [file.name for file in tmp_path.iterdir()] == ["text"]


def test_command_reads_standard_input_in_a_named_encoding(cli, tmp_path):
    arguments = ["--text", "-", "--order", 2, "--out", "lm.arpa", "--encoding", "latin-1"]
    result = cli("lm", "train", *arguments, stdin=b"un caf\xe9\n")
    assert result.returncode == 0 and "warning: standard input" in result.stderr
    assert ("un", "café") in read_arpa(tmp_path / "lm.arpa")
