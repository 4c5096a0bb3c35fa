"""Finding terms in a source, and checking and spelling them in a translation."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt import InputError
from nmtsmt.core.lines import split_tokens
from nmtsmt.text.faithful import Keeper
from nmtsmt.text.fidelity.spans import SpanFinder
from nmtsmt.text.fidelity.stand_ins import mask
from nmtsmt.text.fidelity.terms import terms_of, with_terms
from nmtsmt.text.known.glossary import Glossary
from nmtsmt.text.known.reading import usable_units
from nmtsmt.text.known.tokens import as_tokens
from nmtsmt.text.processor import TextPair, TextProcessor

PAIRS = [
    *[("archivo", "file"), ("archivo de texto", "text file"), ("texto plano y simple", "ASCII")],
    *[("móvil", "iPhone"), ("C", "C99"), ("mail", "post"), ("Node.js", "Deno"), ("país", "US")],
    *[("Datei", "document"), ("Polish", "polaco"), ("polish", "pulir"), ("猫", "cat")],
    *[("黒猫", "black cat"), ("犬", "dog"), ("파일", "folder"), ("red", "network"), ("red", "net")],
]
TO_ENGLISH = TextPair(TextProcessor("ja"), TextProcessor("en"))
KEEPER = Keeper(None, None, glossary=Glossary.of(PAIRS))


@pytest.mark.parametrize(
    ("sentence", "spellings"),
    [
        ("un archivo, dos archivos y un subarchivo", ["file"]),
        ("un archivo  de texto", ["text file"]),
        ("un archivo de texto plano y simple", ["file", "ASCII"]),
        ("Archivo, Archivo y ARCHIVO", ["file", "File", "FILE"]),
        ("el MÓVIL y el mo\u0301vil", ["iPhone", "iPhone"]),
        ("die Datei", ["document"]),
        ("a Polish polish", ["polaco", "pulir"]),
        ("C++, C#, e-mail, C y mail-red", ["C99", "post", "network"]),
        ("http://a.org/archivo {archivo} <archivo> `archivo` archivo.txt --archivo", []),
        ("con Node.js y %s\\narchivo", ["Deno", "file"]),
        ("黒猫は犬を見る", ["black cat", "dog"]),
        ("파일을 프로파일", ["folder"]),
    ],
)
def test_terms_are_whole_words_in_any_case_and_the_longest_first(sentence, spellings):
    assert [term.spellings[0] for term in KEEPER.demands(sentence).terms] == spellings


@pytest.mark.parametrize(
    ("sentence", "translation", "missing"),
    [
        ("la red", "the net", 0),
        ("la red", "the networks", 1),
        ("archivo y archivo", "a file", 1),
        ("el móvil", "the iphone", 1),
        ("el país", "tell us", 1),
        ("archivo en http://a.org/file", "in http://a.org/file", 1),
        ("archivo", "F_ile", 0),
    ],
)
def test_a_translation_needs_each_occurrence(sentence, translation, missing):
    assert len(KEEPER.demands(sentence).missing(translation)) == missing


@pytest.mark.parametrize(
    ("sentence", "translation", "respelt"),
    [
        ("el móvil y el archivo", "File and IPHONE", "File and iPhone"),
        ("el archivo y el Archivo", "a FILE and a file", "a File and a file"),
        ("el país", "tell us of the US", "tell us of the US"),
        (
            "móvil en http://a.org/iphone",
            "http://a.org/iphone iphone",
            "http://a.org/iphone iPhone",
        ),
    ],
)
def test_terms_get_their_case(sentence, translation, respelt):
    assert KEEPER.demands(sentence).respelt(translation) == respelt


PARTS = [
    "archivo",
    "Móvil",
    "de",
    "texto",
    "%s",
    "<b>",
    "</b>",
    "3",
    "+",
    "猫",
    "犬",
    "Node.js",
    "&",
]
SENTENCES = st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from(["", " ", ", "]))).map(
    lambda parts: "".join(map("".join, parts)).strip()
)


@given(SENTENCES, st.booleans())
def test_terms_keep_their_place_among_stand_ins_and_tokens(sentence, strict):
    terms = KEEPER.demands(sentence).terms
    text = mask(sentence, SpanFinder(None, None), strict=strict, terms=terms).text
    assert all(text[term.start : term.end] == term.source for term in terms_of(text))
    (tokens,) = TextProcessor("ja").encode([text])
    for term in terms_of(as_tokens(text, tokens, TO_ENGLISH)):
        own = "".join(split_tokens(tokens)[term.start : term.end])
        assert re.sub("[￭▁]", "", own) == term.source.replace(" ", "")


@given(SENTENCES, st.booleans(), st.booleans())
def test_a_held_term_comes_back_even_if_its_stand_in_is_lost(sentence, strict, lost):
    terms = KEEPER.demands(sentence).terms
    masked = mask(sentence, SpanFinder(None, None), strict=strict, terms=terms, held=terms)
    restored = masked.restore("so it is" if lost else masked.text)
    assert not terms_of(masked.text) and all(term.spellings[0] in restored for term in terms)


def test_a_term_keeps_its_place_after_a_mark_that_is_not_read():
    text = TextPair(TextProcessor("es", marks={"¿": ""}), TextProcessor("en"))
    terms = KEEPER.demands(sentence := "¿una red?").terms
    (tokens,) = text.source.encode([sentence])
    found = terms_of(as_tokens(with_terms(sentence, terms), tokens, text))
    assert [split_tokens(tokens)[term.start : term.end] for term in found] == [["red"]]


def test_a_term_inside_a_token_is_not_forced():
    terms = KEEPER.demands(sentence := "mail-red y red").terms
    found = terms_of(as_tokens(with_terms(sentence, terms), sentence, TO_ENGLISH))
    assert [(term.start, term.end, term.targets) for term in found] == [(2, 3, ("network", "net"))]


def test_a_file_without_pairs_or_a_damaged_one_is_named(tmp_path):
    (path := tmp_path / "terms.tsv").write_text("es\ten\narchivo\t\n")
    with pytest.raises(InputError, match=r"terms\.tsv.*no es-en pair; skipped 1 no en text"):
        Glossary.read(path, ("es", "en"))
    Glossary.of([("a", " ")]).save(path)
    with pytest.raises(InputError, match="is damaged"):
        Glossary.load(path)


@pytest.mark.parametrize(
    "table",
    [
        "Portugués;Español\niPhone;móvil",
        "Português;Espanhol\niPhone;móvil",
        "Término;Traducción\nmóvil;iPhone",
        "Term,Translation\nmóvil,iPhone",
        "Source term,Target term,Comment\nmóvil,iPhone,x",
        "Description [es-ES],Term [es-ES],Term [pt-PT],Description [pt-PT]\nx,móvil,iPhone,y",
    ],
)
def test_a_header_in_a_translator_s_words_names_the_columns(tmp_path, table):
    (path := tmp_path / "terms.csv").write_text(table, "utf-8")
    units = usable_units([path], ("es", "pt"))
    assert [(unit.source, unit.target) for unit in units] == [("móvil", "iPhone")]


@pytest.mark.parametrize(
    "table", ["a,b,ES,PT\nc,d,ES,PT", "a,b,note\nc,d,note", "a,b;c\nd,e;f", 'es,pt\n"a,b']
)
def test_an_unclear_table_is_refused_with_a_remedy_that_needs_no_option(tmp_path, table):
    (path := tmp_path / "terms.csv").write_text(table)
    with pytest.raises(InputError, match=r"names two of its columns es and pt\.$"):
        Glossary.read(path, ("es", "pt"))
