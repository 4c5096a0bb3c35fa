"""Programs and packages that are missing, fail, or lose lines."""

import json
import sys
from pathlib import Path

import pytest
import torch

from nmtsmt.metrics.pairwise import python_tokenizer
from nmtsmt.smt import align

ALIGNING = "smt train --source src --target ref --lm lm.arpa --out out"


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path.absolute()


@pytest.fixture
def moses(desk, monkeypatch):
    """Makes the model folder decode with a script in the place of Moses."""
    Path("smt").rename("model/smt/moses")
    Path("lm.arpa").rename("model/smt/lm.arpa")
    monkeypatch.setenv("MOSES_HOME", str(Path("moses").absolute()))
    return lambda script: program(Path("moses/bin/moses"), script)


def test_a_decoder_that_loses_a_line(desk, moses):
    moses('head -2; touch "$8"')
    desk.stops("translate", "moses gave 2 results for 3 inputs", status=1)


def test_a_decoder_that_fails(desk, moses):
    moses("echo out of cheese >&2; exit 1")
    desk.stops("translate", "exit code 1", "Command: ", "-config", "out of cheese", status=1)


@pytest.mark.parametrize(
    ("script", "phrases"),
    [
        ("printf '1 2 3 4\\n1 2 3 4\\n' > \"$5\"", ["aligner", "2 results for 3"]),
        ("echo out of cheese >&2; exit 1", ["status 1", "aligner eflomal", "out of cheese"]),
    ],
)
def test_an_aligner_that_loses_a_line_or_fails(desk, monkeypatch, script, phrases):
    monkeypatch.setattr(align, "_ALIGNER", [str(program(Path("aligner"), script))])
    desk.stops(ALIGNING, *phrases, status=1)


@pytest.mark.parametrize(
    ("words", "phrases"),
    [
        ("evaluate --systems a.txt --ref ref --lang es-ja", ["MeCab", "pip install"]),
        ("tune --nbest x.nbest --ref ref --tokenize ja-mecab --out out", ["MeCab", "pip install"]),
        ("mbr --nbest x.nbest --utility bleu --tokenize ja-mecab", ["MeCab", "pip install"]),
        ("run wmt19-small --work out --set target=ja", ["MeCab", "pip install"]),
        ("mbr --nbest x.nbest --source src --utility comet", ["transformers", "pip install"]),
        (
            "evaluate --systems a.txt --ref ref --source src --lang es-pt --comet model",
            ["transformers", "pip install"],
        ),
        ("nmt generate --model model/nmt --device cuda < src", ["cuda", "cpu"]),
        ("run demo --work out --set smt.engine=moses", ["MOSES_HOME", "builtin"]),
        ("run demo --work out --set nmt.engine=marian", ["MARIAN_HOME"]),
    ],
)
def test_what_is_missing_is_named_before_any_work(desk, monkeypatch, words, phrases):
    from sacrebleu.tokenizers import tokenizer_ja_mecab

    python_tokenizer.cache_clear()
    monkeypatch.setattr(tokenizer_ja_mecab, "MeCab", None)
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("MOSES_HOME", raising=False)
    monkeypatch.setenv("MARIAN_HOME", "absent")
    desk.stops(words, *phrases)
    assert json.loads(desk.result("evaluate"))["systems"]
