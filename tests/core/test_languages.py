"""The one parser of language codes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language, split_pair
from nmtsmt.metrics.tokenizers import tokenizer_for
from nmtsmt.text.processor import TextPair, TextProcessor

CODES = {
    "en": "en",
    "EN-us": "en",
    "eng_Latn": "en",
    "pt-br": "pt",
    "pt-BR": "pt",
    "por": "pt",
    "zh-cn": "zh",
    "zh-Hans": "zh",
    "zho_Hans": "zh",
    "cmn": "zh",
    "zh_TW": "zh",
    "jpn": "ja",
    "es-419": "es",
    "sr@latin": "sr",
    "ger": "de",
    "yue": "yue",
    "src": "src",
}


@given(st.sampled_from(list(CODES)), st.sampled_from(list(CODES)))
def test_a_pair_is_cut_between_its_codes(source, target):
    assert split_pair(f"{source}-{target}") == (source, target)
    assert base_language(source) == CODES[source]


@pytest.mark.parametrize(
    ("pair", "message"),
    [("fr-ca-es", "fr-ca_es or fr_ca-es"), ("en", "SRC-TGT"), ("english-german", "SRC-TGT")],
)
def test_an_unclear_pair_stops(pair, message):
    with pytest.raises(InputError, match=message):
        split_pair(pair)


@pytest.mark.parametrize("pair", ["en-zh-cn", "eng_Latn-zho_Hans"])
def test_every_spelling_gets_its_tokeniser(pair):
    assert tokenizer_for(split_pair(pair)[1]) == "zh"


def test_a_model_keeps_the_tokens_that_it_learnt_from(tmp_path):
    TextPair(TextProcessor("eng"), TextProcessor("jpn")).save(tmp_path)
    assert list(TextPair.load(tmp_path).target.encode(["猫です"])) == ["猫 で す"]
    content = json.loads((tmp_path / "text.json").read_bytes())
    content["target"]["language"] = "jpn"  # As 0.1.0 stored it, which did not know this code.
    (tmp_path / "text.json").write_text(json.dumps(content))
    assert list(TextPair.load(tmp_path).target.encode(["猫です"])) == ["猫です"]
