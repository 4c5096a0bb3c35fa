import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe as reference_learn

from nmtsmt.core.errors import InputError
from nmtsmt.core.output import write_lines
from nmtsmt.text.subwords import Bpe, join_subwords, learn_bpe

WORDS = st.lists(st.sampled_from([*"ab@\u2028\x85\x0c\r", "@@", "</w>"]), min_size=1).map("".join)


@pytest.fixture
def learn(tmp_path):
    def run(*texts, merges=20):
        paths = [tmp_path / str(number) for number in range(len(texts))]
        for path, lines in zip(paths, texts, strict=True):
            write_lines(path, lines)
        learn_bpe(paths, tmp_path / "codes", merges)
        return tmp_path / "codes"

    return run


def test_joint_codes_are_subword_nmts_and_learning_is_silent(learn, capsys):
    source, target = ["la casa y las casas blancas"] * 2, ["a casa e as casas brancas"] * 3
    codes = learn(source, target, merges=6)
    assert capsys.readouterr() == ("", "")
    expected = io.StringIO()
    reference_learn(source + target, expected, 6)
    assert codes.read_text() == expected.getvalue()
    line = "las casitas blancas"
    assert Bpe(codes).encode(line) == BPE(expected).segment(line).split()


@given(st.lists(WORDS, min_size=1, max_size=8))
@example(["a@@", "@@", "@", "@@@", "a@", "b"])
@example(["a\u2028b", "a\x85b", "ab" * 500])
def test_any_words_survive(learn, words):
    line = " ".join(words)
    bpe = Bpe(learn([line + " x"] * 3))
    assert join_subwords(bpe.encode(line)) == line


def test_blank_lines_and_unfinished_words(learn):
    assert Bpe(learn(["a b"])).encode("") == []
    assert (join_subwords([]), join_subwords(["a", "b@@", "c@@"])) == ("", "a bc")


def test_there_must_be_text_to_learn_from(learn):
    with pytest.raises(InputError, match="no text to learn"):
        learn([], [""])


def test_codes_saved_on_windows_read_and_other_files_do_not(tmp_path):
    codes = tmp_path / "codes"
    codes.write_bytes("\ufeff#version: 0.2\r\na \u2028\r\na\u2028 b</w>".encode())
    assert Bpe(codes).encode("a\u2028b ab") == ["a\u2028b", "a@@", "b"]
    codes.write_text("#version: 0.2\na b c\n")
    with pytest.raises(InputError, match="line 2: not a merge"):
        Bpe(codes)
