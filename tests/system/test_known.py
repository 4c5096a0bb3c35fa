"""Glossaries and memories in a system whose generators go word by word."""

import re

import pytest

import nmtsmt
from nmtsmt.core.output import write_lines
from nmtsmt.system.components import Components
from nmtsmt.system.description import Description, GeneratorSpec, SelectorSpec

WORDS = {"el": "the", "móvil": "mobile", "tiene": "has", "fotos": "photos", "no": "not"}
WORDS |= {"nuevas": "new", "y": "and", "red": "web", "hoy": "today"}
SYSTEMS = ["literal", "combined"]


class Literal(nmtsmt.Generator):
    seen = []  # noqa: RUF012

    def generate(self, sources):
        self.seen.extend(filter(None, sources))
        texts = (re.sub(r"\w+", lambda w: WORDS.get(w[0].lower(), w[0]), s) for s in sources)
        return [[text, text.replace("web", "network")] for text in texts]


class First(nmtsmt.Selector):
    def select(self, nbest, sources):
        return nbest.offsets[:-1].tolist()


@pytest.fixture
def translator(tmp_path, monkeypatch):
    real, kinds = Components._kind, {"literal": Literal, "first": First}
    monkeypatch.setattr(Components, "_kind", lambda self, s: kinds.get(s.kind) or real(self, s))
    Literal.seen.clear()

    def make(glossary=(), memory=(), others=(), **options):
        generators = [GeneratorSpec.of_system("literal", "literal"), *others]
        chooser = SelectorSpec(kind="first", name="combined", lists=[g.name for g in generators])
        languages = {"source_language": "es", "target_language": "en"}
        Description(**languages, generators=generators, selectors=[chooser], best="combined").save(
            tmp_path / "model"
        )
        for name, rows in {"glossary": glossary, "memory": memory}.items():
            if rows:
                options[name] = tmp_path / f"{name}.tsv"
                write_lines(options[name], ["es\ten", *map("\t".join, rows)])
        return nmtsmt.Translator(tmp_path / "model", **options)

    return make


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize("system", SYSTEMS)
def test_any_generator_delivers_terms_in_their_case(translator, system, checks):
    terms = [("móvil", "iPhone"), ("fotos", "e-pics"), ("red", "network"), ("hoy", "Heute")]
    terms += [("Node.js", "Deno"), ("Yahoo! Correo", "Ymail")]
    due = {
        "Node.js": "Deno",
        "El Yahoo! Correo tiene. Y Node.js": "The Ymail has. And Deno",
        "El móvil tiene fotos. Fotos y Fotos": "The iPhone has e-pics. E-pics and E-pics",
        "Móvil y <b>fotos</b> %s": "iPhone and <b>e-pics</b> %s",
        "EL MÓVIL TIENE FOTOS": "THE iPhone HAS E-PICS",
        "hoy tiene http://a.org/fotos": "Heute has http://a.org/fotos",
        "La _red": "La netwo_rk",
        "No tiene": "Not has",
    }
    found = translator(terms, checks=checks)
    assert list(found.explain(due, system)) == [(text, []) for text in due.values()]
    assert next(found.nbest(due, 2, system)).firsts().texts == list(due.values())
    assert "La {0}" not in Literal.seen  # Its second row has the term.


def test_an_outside_system_loses_or_is_flagged_without_the_term(translator):
    outside = GeneratorSpec.of_system("outside", "deep", view="supplied")
    found = translator([("móvil", "iPhone")], [("Hoy", "Now")], [outside])
    lines, given = ["El móvil. El móvil.", "Hoy"], {"deep": ["The iPhone. The phone.", "Today"]}
    assert [own.flags for own in found.explain(lines, "deep", outputs=given)] == [["term"], []]
    assert list(found.translate(lines, outputs=given)) == ["The iPhone. The iPhone.", "Now"]


def test_an_llm_is_told_the_sentence_s_terms(translator, server, llm_cache):
    llm = GeneratorSpec.of_system("llm", "gpt", settings={"model": "m"})
    terms = [("móvil", "iPhone"), ("red", "net")]
    server.reply = lambda _: "The iphone has photos."
    found = translator(terms, others=[llm], endpoints={"gpt": server.url})
    assert list(found.translate(["El móvil tiene fotos."], "gpt")) == ["The iPhone has photos."]
    (body,) = server.bodies
    assert body["messages"][0]["content"].endswith(': {"móvil": ["iPhone"]}')


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_exact_match_wins_without_generation_and_is_flagged_if_it_fails(translator, system):
    memory = [("Hoy no. Hoy no.", "never Today"), ("Tiene 125 fotos.", "It has 521 photos.")]
    memory += [("El móvil.", "The phone."), ("Tiene fotos.", "It has pictures.")]
    found = translator([("móvil", "iPhone")], memory)
    due = [("never Today", []), ("It has 521 photos.", ["numbers"]), ("The phone.", ["term"])]
    lines = [source for source, _ in memory[:3]]
    assert list(found.explain(lines, system)) == due
    assert next(found.nbest(lines, 3, system)).texts == [text for text, _ in due]
    assert list(found.explain([*lines, ""], system)) == [*due, ("", [])] and not Literal.seen
    # Within a longer line, a stored sentence has to pass.
    assert list(found.translate(["Tiene fotos. El móvil."], system)) == [
        "It has pictures. The iPhone."
    ]


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_near_match_is_mended_and_never_returned_as_it_is(translator, system, checks):
    stored = "The phone has 3 new pictures."
    found = translator(memory=[("El móvil tiene 3 fotos nuevas.", stored)], checks=checks)
    lines = ["El móvil tiene 5 fotos nuevas.", "El móvil no tiene 3 fotos nuevas."]
    due = ["The phone has 5 new pictures.", "The mobile not has 3 photos new."]
    assert list(found.translate(lines, system)) == due
    (nbest,) = found.nbest(lines, 3, system)
    assert nbest.lists() == [[due[0], "The mobile has 5 photos new.", stored], [due[1], stored]]
    assert nbest.feature("likeness")[:, 0] == pytest.approx([6 / 7, 0, 6 / 7, 0, 7 / 8])
