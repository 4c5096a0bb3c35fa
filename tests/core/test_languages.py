"""The one parser of language codes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.core.languages import base_language, split_pair, variety_distance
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


@pytest.mark.parametrize(
    "pair",
    [
        "spa=es",
        "ger=deu",
        "zh-Hans=zh_CN",
        "zho_Hant=zh-TW",
        "zh-CHT=zh-HK",
        "cmn=zh",
        "pt=pt-PT",
        "no=nb-NO",
        "iw=he",
        "tl=fil",
        "sr_RS@latin=sr-Latn",
        "es_ES.UTF-8=es",
        "ca@valencia=ca",
        "src=SRC",
        "l1=l1",
    ],
)
def test_codes_that_match(pair):
    assert variety_distance(*pair.split("=")) is not None


@pytest.mark.parametrize(
    "pair",
    [
        "zh=zh-TW",
        "zh-Hans=zh-HK",
        "zh-TW=zh-HK",
        "pt-BR=pt-PT",
        "sr=sr@latin",
        "nb=nn",
        "yue=zh",
        "src=sc",
        "und=en",
    ],
)
def test_codes_that_do_not_match(pair):
    assert variety_distance(*pair.split("=")) is None


ANY_CODE = st.sampled_from(list(CODES)) | st.text("enzhxi-_@.4é ", max_size=12)


@given(ANY_CODE, ANY_CODE)
def test_distance_is_symmetric_and_zero_to_itself(code, other):
    assert variety_distance(code, code) == 0
    assert variety_distance(code, other) == variety_distance(other, code)
