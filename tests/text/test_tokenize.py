import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesTokenizer

from nmtsmt.core.lines import read_lines
from nmtsmt.text import tokenize as module
from nmtsmt.text.escape import escape, unescape
from nmtsmt.text.spacing import detokenize
from nmtsmt.text.tokenize import tokenize

LANGUAGES = st.sampled_from(["pt", "en", "fr", "de", "ja"])
PIECES = [
    *" \t\u2028'\"`’“”«».,:;!?¿()[]{}<>/\\|&%$€@#_-+=—asZé15猫の한\u0301\u200d",
    "DOTMULTI",
    " ",
]
TRICKY_TEXT = st.lists(st.sampled_from(PIECES), min_size=5, max_size=40).map("".join)


def one(line, language="pt"):
    (result,) = tokenize([line], language)
    return result


@pytest.mark.parametrize(
    ("language", "raw", "tokens"),
    [
        ("es", "¿Qué dijo el Sr. Paz? ¡3,5 €!", "¿ Qué dijo el Sr. Paz ? ¡ 3,5 € !"),
        ("pt-BR", "Um copo d'água, dá-lo-ei.", "Um copo d&apos;água , dá-lo-ei ."),
        (
            "pt",
            "Disse “sim”, «não» e 'talvez'.",
            "Disse “ sim ” , « não » e &apos; talvez &apos; .",
        ),
        ("pt", 'fim." E foi', "fim . ￭&quot; E foi"),
        ("pt", "e/ou Ctrl+C, R$ 10", "e ￭/￭ ou Ctrl ￭+￭ C , R ￭$ 10"),
        ("pt", "Veja https://a.org/b?c=1&d=2.", "Veja https://a.org/b?c=1&amp;d=2 ."),
        (
            "pt",
            "(ana@a.org) /usr/bin/env, C:\\a\\b.txt",
            "( ana@a.org ) /usr/bin/env , C:\\a\\b.txt",
        ),
        ("pt", "%s de %(name)s: %1$d, {0} às 10:30", "%s de %(name)s : %1$d , {0} às 10:30"),
        ("pt", "o meu_arquivo.txt tem 50%.", "o meu_arquivo.txt tem 50 % ."),
        ("en", "It's the boys' $5.", "It &apos;s the boys &apos; $ 5 ."),
        ("fr", "L'eau « pure » ?", "L&apos; eau « pure » ?"),
        ("de", "Er sagt „ja“.", "Er sagt „ ja “ ."),
        ("en", "yes | no a|b", "yes &#124; no a ￭&#124;￭ b"),
        ("en", "up ||| down", "up &#124; ￭&#124; ￭&#124; down"),
        ("en", "R&D [x] &amp;", "R ￭&amp;￭ D &#91; x &#93; &amp;￭ amp ;"),
        ("en", "the <s> <unk> </s>", "the &lt;s&gt; &lt;unk&gt; &lt;/s&gt;"),
        ("en", "see 東京 today", "see 東京 today"),
        ("en", "नमस्ते 좋은 아침 q\u0301s می\u200cروم", "नमस्ते 좋은 아침 q\u0301s می\u200cروم"),
        ("ko", "좋은 아침", "좋은 아침"),
        ("ja", "猫が窓辺で眠る。", "猫 が 窓 辺 で 眠 る 。"),
        ("ja", "Linuxを see 東京", "Linux を ▁ see ▁ 東 京"),
        ("en", "DOTMULTI wait...", "DOTMULTI wait ..."),
        ("en", "", ""),
    ],
)
def test_tokens_and_the_way_back(language, raw, tokens):
    assert one(raw, language) == tokens
    assert detokenize(tokens, language) == raw


def test_decomposed_accents_give_the_same_tokens():
    assert one("nin\u0303o") == one("niño") == "niño"


@pytest.mark.parametrize("space", "\u2028\u2029\x85\x0c\r\t\u00a0")
def test_false_line_ends_are_spaces(space):
    assert list(tokenize([f"red{space}fox", space, "a\x07b"], "en")) == ["red fox", "", "ab"]


@given(TRICKY_TEXT, LANGUAGES)
def test_a_round_trip_keeps_every_character_and_adds_no_space(raw, language):
    raw = unicodedata.normalize("NFC", raw)
    back = detokenize(one(raw, language), language)
    assert back.replace(" ", "") == "".join(raw.split())
    assert all(word in back for word in raw.split())


@given(st.text(), LANGUAGES)
def test_any_text_gives_safe_tokens_and_any_tokens_give_text(raw, language):
    tokens = one(raw, language)
    assert tokens == " ".join(tokens.split())
    assert not set(tokens) & set("|<>[]")
    assert detokenize(raw, language).count("\n") == raw.count("\n")


@given(st.lists(st.sampled_from([*"&|<>'\"[];a ", "&amp;", "&lt;", "amp;", "&#124;"])).map("".join))
def test_escaping_is_undone_exactly(text):
    assert unescape(escape(text)) == text


def test_our_markers_in_the_text_become_look_alikes():
    assert detokenize(one("a ￭ b ▁ c"), "pt") == "a ■ b _ c"


def test_split_hyphens_from_moses_are_joined():
    assert detokenize("well @-@ known", "en") == "well-known"


def test_processes_give_the_same_lines_in_the_same_order(monkeypatch):
    monkeypatch.setattr(module, "_LINES_PER_THREAD", 4)
    lines = [f"Linha {n % 7}, sim." for n in range(20)]
    assert list(tokenize(lines, "pt", threads=2)) == [f"Linha {n % 7} , sim ." for n in range(20)]


def test_real_text_is_cut_as_by_sacremoses_and_comes_back(shared):
    raw = list(read_lines(shared / "data/es-pt/dev.pt.xz"))
    ours, moses = list(tokenize(raw, "pt")), MosesTokenizer("pt")
    theirs = [moses.tokenize(line, return_str=True) for line in raw]
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) > 0.95 * len(raw)
    assert sum(detokenize(a, "pt") == b for a, b in zip(ours, raw, strict=True)) > 0.995 * len(raw)
