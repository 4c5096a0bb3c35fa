from pathlib import Path

import pytest

from nmtsmt.text.processor import TextPair, TextProcessor

RAW = 'O tipo "Documento" e/ou pasta, 10%.\n\nnome do ficheiro\nOutra frase.\n'
TOKENS = (
    "O tipo &quot; Documento &quot; e ￭/￭ ou pasta , 10 % .\n\nnome do ficheiro\nOutra frase .\n"
)


def test_text_comes_back(call):
    assert call("tokenize", "--lang", "pt-BR", stdin=RAW).stdout == TOKENS
    assert call("detokenize", "--lang", "por", stdin=TOKENS).stdout == RAW
    assert (
        call("detokenize", "--lang", "pt").stdout == call("tokenize", "--lang", "pt").stdout == ""
    )


@pytest.mark.parametrize(
    ("options", "tokens", "raw"),
    [
        ("--lang en", "it &apos;s well @-@ known . is it ?", "It's well-known. Is it?"),
        ("--lang en --no-capitals", "it &apos;s kno@@ wn .", "it's known."),
        ("--lang en --capitals", "a title", "A title"),
        ("--lang en", "▁it ' s ▁kno wn . </s>", "it's known."),
        ("--lang en --form bpe", "Kno@@ wn ?", "Known?"),
        ("--lang en", "Kno@@ wn , 3 ℃, 4 µm", "Known, 3 ℃, 4 µm"),
        ("--lang en-fr", "L&apos; eau ?", "L'eau ?"),
        ("--lang en-fr --side source", "Water ?", "Water?"),
        ("--lang fr-ca", "Eau ?", "Eau ?"),
        ("--lang de", "▁Bis ▁mor gen ▁.", "Bis morgen."),
        ("--lang de --form moses", "▁Bis ▁mor gen ▁!", "Bis morgen!"),
        (
            "--lang ja",
            "2 . 53 と 1 , 500 , 000 と 12 : 30 と 1 , 2",
            "2.53と1,500,000と12:30と1, 2",
        ),
        ("--lang en", "Don ’ t pull dogs ’ tails in 1 , 500", "Don’t pull dogs’ tails in 1, 500"),
        ("--lang fr", "L ’ ancien qu ’ il a", "L’ancien qu’il a"),
        ("--lang de", "So geht &apos;s , gibt &apos; s", "So geht's, gibt's"),
        ("--lang ja", "猫 が ▁ GPU 。", "猫が GPU。"),
    ],
)
def test_detokenising(call, options, tokens, raw):
    assert call("detokenize", *options.split(), stdin=tokens).stdout == f"{raw}\n"


def test_a_model_s_own_processing_is_used(call):
    Path("cases").write_text("el (9/10) El (1)\no (9/9)\n")
    TextPair(*(TextProcessor(code, Path("cases")) for code in ("es", "pt"))).save("model/text")
    assert call("tokenize", "--model", "model", stdin="El gato.").stdout == "el gato .\n"
    tokens = call("tokenize", "--model", "model", "--side", "target", stdin="O gato").stdout
    assert tokens == "o gato\n"
    assert call("detokenize", "--model", "model", stdin=tokens).stdout == "O gato\n"
    TextPair(TextProcessor("en"), TextProcessor("ja")).save("other/text")
    assert call("detokenize", "--model", "other", stdin="2 . 53").stdout == "2. 53\n"


def test_a_model_of_pieces(call):
    pytest.importorskip("sentencepiece")
    from nmtsmt.text.pieces import learn_pieces

    for side in ("source", "target"):
        learn_pieces(RAW.splitlines(), f"model/text/{side}.spm", 50, 1.0, fold=False)
    pieces = call("tokenize", "--model", "model", stdin=RAW).stdout
    assert pieces.count("▁") == len(RAW.split())
    assert call("detokenize", "--model", "model", stdin=pieces).stdout == RAW


@pytest.mark.parametrize(
    ("command", "stdin", "message"),
    [
        ("tokenize", "a", "either --lang or --model"),
        ("detokenize --lang pt --model .", "a", "either --lang or --model"),
        ("tokenize --lang Portuguese", "a", "not a language code"),
        ("tokenize --lang pt --side target", "a", "--side"),
        ("tokenize --model .", "a", "Give --lang"),
        ("tokenize --model absent", "a", "no such folder"),
        ("tokenize --lang pt", b"p\xe3o", "line 1: the file is not UTF-8"),
        ("detokenize --lang pt --form pieces", "a b", "declared as pieces"),
        ("detokenize --lang pt", "▁a ▁b\n▁c\nd e", "line 3: it has both"),
        ("detokenize --lang pt --form raw", "a b", "--form"),
        ("detokenize --lang pt", "0 ||| a . ||| F= 1 ||| 1", "nmtsmt merge"),
    ],
)
def test_a_mistake_stops(call, command, stdin, message):
    result = call(*command.split(), stdin=stdin)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
