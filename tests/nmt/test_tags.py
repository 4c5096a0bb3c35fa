"""Users' language codes as each kind of model spells them."""

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.nmt.tags import model_code

CODES = {
    "opus": "por pob spa spa_Latn cmn cmn_Hans cmn_Hant yue_Hant srp_Cyrl srp_Latn ara arb nob",
    "madlad": "en en_xx_simple zh zh_Hant zh_Latn fr fr_CA fil no he hi hi_Latn ca",
    "mbart": "en_XX pt_XX zh_CN de_DE tl_XX he_IL",
    "nllb": "zho_Hans zho_Hant kor_Hang arb_Arab ary_Arab nob_Latn nno_Latn jpn_Jpan swh_Latn",
}
CASES = {
    "opus": "pt:por pt-PT:por pt-BR:pob es:spa es-MX:spa zh:cmn zh-Hans:cmn_Hans zh-TW:cmn_Hant "
    "sr-Latn:srp_Latn ar:ara no:nob",
    "madlad": "eng_Latn:en en-US:en zh-CN:zh zho_Hans:zh zh-tw:zh_Hant fr-ca:fr_CA fr-BE:fr tl:fil "
    "nb:no iw:he hin:hi CA:ca",
    "mbart": "en:en_XX pt-BR:pt_XX zh:zh_CN zho_Hans:zh_CN de-AT:de_DE fil:tl_XX EN_xx:en_XX",
    "nllb": "zh-CN:zho_Hans zh-HK:zho_Hant ko:kor_Hang ar:arb_Arab no:nob_Latn ja:jpn_Jpan "
    "sw:swh_Latn",
}


@pytest.mark.parametrize("kind", CODES)
def test_usual_spellings_are_understood(kind):
    expected = dict(case.split(":") for case in CASES[kind].split())
    assert {code: model_code(code, CODES[kind].split(), "m") for code in expected} == expected


@pytest.mark.parametrize(
    ("kind", "code", "message"),
    [
        ("nllb", "zh", "several.*zho_Hans or zho_Hant"),
        ("opus", "sr", "several.*srp_Cyrl or srp_Latn"),
        ("mbart", "zh-TW", "does not know zh-TW"),
        ("madlad", "xx", "does not know xx"),
        ("madlad", "", "needs to be told"),
    ],
)
def test_nothing_is_guessed(kind, code, message):
    with pytest.raises(InputError, match=message):
        model_code(code, CODES[kind].split(), "m")
