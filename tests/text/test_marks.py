"""Signs that the references write in another way than their sources."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt import InputError, NBest, merge
from nmtsmt.system.fidelity import Fidelity
from nmtsmt.text.marks import replaced_punctuation, replaced_symbols
from nmtsmt.text.processor import TextPair, TextProcessor

PLAIN = [("Abrir el archivo.", "Abrir o arquivo.")] * 100
MENU = ("Elija Ver ▸ Zoom", "Escolha Ver - Zoom")


@pytest.mark.parametrize(
    ("pairs", "found"),
    [
        ([MENU] * 10 + PLAIN, {"▸": "-"}),
        ([MENU] * 9 + PLAIN, {}),
        ([MENU] * 10 + [(MENU[0], MENU[0])] * 2 + PLAIN, {}),
        ([("Marca™ nueva", "Marca nova")] * 10 + PLAIN, {}),
        ([("Cuesta 5 €", "Custa 5 $"), ("a ≥ b", "a > b")] * 10 + PLAIN, {}),
        ([("★です。", "It is.")] * 10 + [("です。", "It is.")] * 100, {}),
    ],
)
def test_a_symbol_gives_way_only_to_the_mark_that_usually_replaces_it(pairs, found):
    assert replaced_symbols(pairs) == found


def test_quotes_follow_the_target_and_openers_go():
    pairs = [("¿Dijo «sí» o “no”?", 'Disse "sim" ou “não”?')] * 10
    assert replaced_punctuation(pairs) == {"«": '"', "»": '"', "¿": ""}
    assert replaced_punctuation([pair[::-1] for pair in pairs]) == {}


@given(st.lists(st.text('a -▸«»"¿', max_size=8), max_size=40))
def test_nothing_is_replaced_where_the_targets_copy(lines):
    pairs = list(zip(lines, lines, strict=True)) * 10
    assert replaced_symbols(pairs) == replaced_punctuation(pairs) == {}


def test_the_marks_are_stored_with_the_source_side(tmp_path):
    source = TextProcessor("es", marks={"«": '"', "»": '"', "¿": ""})
    TextPair(source, TextProcessor("pt")).save(tmp_path)
    text = TextPair.load(tmp_path)
    assert list(text.source.encode(["¿Dijo «sí»?"])) == list(text.target.encode(['Dijo "sí"?']))
    content = json.loads((tmp_path / "text.json").read_text())
    content["source"]["marks"] = {"": "\n"}
    (tmp_path / "text.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="does not describe the source"):
        TextPair.load(tmp_path)


@pytest.mark.parametrize(
    ("symbols", "text", "passes"),
    [
        ({"▸": "-"}, "Escolha Ver - Zoom e guarde-o", True),
        ({"▸": "-"}, "Escolha Ver ▸ Zoom e guarde-o", True),
        ({"▸": "-"}, "Escolha Ver Zoom e guarde-o", False),
        ({}, "Escolha Ver - Zoom e guarde-o", False),
    ],
)
def test_the_mark_counts_as_its_symbol_only_where_it_is_new(symbols, text, passes):
    source, fidelity = "Elija Ver ▸ Zoom y re-guarde", Fidelity("es", "pt", symbols=symbols)
    searches = []

    def search(sentences, _):
        searches.append(sentences)
        return NBest.from_lists([[text]])

    fidelity.keeper.search(search, [source], 0)
    assert len(searches) == (1 if passes else 2)
    rows = {"own": text, "peer": "Escolha Ver ▸ Zoom e guarde-o"}
    nbest = merge({name: NBest.from_lists([[row]]) for name, row in rows.items()})
    assert (fidelity.flagged(nbest, [source]).row_flags[0] == 0) == passes
