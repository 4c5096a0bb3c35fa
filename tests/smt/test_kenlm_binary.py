import gzip
import os
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.process import run_program
from nmtsmt.moses_wrappers.installation import BUILD_BINARY, find_moses
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import read_ini
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.smt.search_settings import SearchSettings

from .kenlm_files import PROBING, QUANTISED_COMPRESSED, kenlm_bytes
from .random_models import EVERYTHING, SEEDS, RandomLm, RandomModel


def random_binary(seed, path, kind, order=3):
    lm = RandomLm(random.Random(seed), path, order=order, gaps=False, share=0.8)
    path.write_bytes(kenlm_bytes(lm.entries, order, kind))
    return lm


def assert_same_scores(path, lm):
    rng, words = random.Random(1), [*lm.words * 3, "w", "<s>", "</s>"]
    sentences = [rng.choices(words, k=length % 12) for length in range(60)]
    scores = LanguageModel(path).score([" ".join(words) for words in sentences])
    assert scores == pytest.approx([*map(lm.score, sentences)], rel=1e-5)


@given(seed=SEEDS, kind=st.integers(0, 5), order=st.integers(2, 5))
def test_every_layout_scores_and_decodes(tmp_path, seed, kind, order):
    model = RandomModel(seed, tmp_path)
    path = tmp_path / f"binary{seed}-{kind}-{order}"
    assert_same_scores(path, lm := random_binary(seed, path, kind, order))
    model.lms[:1] = [lm][: len(model.lms)]
    features = [replace(f, path=path) if f.name == "LM0" else f for f in model.ini.features]
    decoder = Decoder(replace(model.ini, features=tuple(features)))
    found = decoder.decode([" ".join(model.source)], SearchSettings(**EVERYTHING), 20, False)
    expected = sorted((score for score, _ in model.derivations()), reverse=True)[:20]
    assert found.totals == pytest.approx(expected, abs=1e-3)


@pytest.mark.skipif(not os.environ.get("MOSES_HOME"), reason="needs Moses: set MOSES_HOME")
@pytest.mark.parametrize(
    "layout",
    ["-p 20 probing", "trie", "-a 64 trie", "-a 1 trie", "-q 16 -b 15 trie", "-q 15 -a 9 trie"],
)
@pytest.mark.parametrize(("order", "gaps"), [(2, False), (4, False), (5, True)])
def test_files_that_kenlm_built(tmp_path, layout, order, gaps):
    lm = RandomLm(random.Random(order), tmp_path / "arpa", "uvxyz", order=order, gaps=gaps)
    arpa = (tmp_path / "arpa").read_text().replace("\t\n", "\n").replace("\n\\", "\n\n\\")
    (tmp_path / "arpa").write_text(arpa + "\n")
    program = find_moses([BUILD_BINARY]).program(BUILD_BINARY)
    run_program([program, "-S", "50M", *layout.split(), "arpa", "binary"], cwd=tmp_path)
    assert_same_scores(tmp_path / "binary", lm)


def test_a_compiled_model_has_its_own_copy(toy_model, tmp_path):
    lm = random_binary(1, binary := toy_model.with_name("lm.arpa"), PROBING)
    copy = read_ini(compile_model(toy_model, tmp_path / "out")).features[-1].file
    binary.write_bytes(b"")
    assert_same_scores(copy, lm)


@pytest.mark.parametrize("kind", [PROBING, QUANTISED_COMPRESSED])
def test_unusable_files_are_named(tmp_path, kind):
    random_binary(1, path := tmp_path / "binary", kind)
    whole = path.read_bytes()
    cases = {whole[:size]: "damaged or incomplete" for size in (40, 120, 400, -2, -1)}
    cases[whole.replace(b"format version 5\n", b"incomplete\n\0\0\0\0\0\0")] = "incomplete"
    cases[whole.replace(b"version 5", b"version 4")] = "another version"
    cases[whole[:100] + b"\0" + whole[101:]] = "without its words"
    cases[whole[:88] + b"\x0a" + whole[89:]] = "orders above 9"
    path.with_suffix(".gz").write_bytes(gzip.compress(whole))
    with pytest.raises(InputError, match="is a compressed KenLM binary file"):
        LanguageModel(path.with_suffix(".gz"))
    for content, message in cases.items():
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"binary: .*{message}"):
            LanguageModel(path)
