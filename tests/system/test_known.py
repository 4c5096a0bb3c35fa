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


def test_a_list_for_clients_has_no_translation_of_another_source(translator):
    found = translator(memory=[("El móvil tiene 3 fotos.", "The phone has 3 pictures.")])
    (nbest,) = found.nbest(["El móvil tiene 5 fotos."], 3, unmended=False)
    assert nbest.texts == ["The phone has 5 pictures.", "The mobile has 5 photos."]


def test_a_term_with_an_ampersand_is_found_in_html(translator):
    found = translator([("I&D", "R&D")])
    assert list(found.translate(["El I&amp;D y I&D"])) == ["The R&amp;D and R&D"]


XLIFF = """<xliff version="{}" srcLang="es" trgLang="en">
<file source-language="es" target-language="en">{}</file></xliff>"""


@pytest.mark.parametrize(
    ("version", "source", "target"),
    [
        ("1.2", '<g id="1">a</g> y <g id="2">b</g>', '<g id="2">B</g>, <g id="1">A</g>'),
        ("1.2", 'a<x id="1" ctype="lb"/>b <x id="2"/>', '<x id="2"/> B<x id="1" ctype="lb"/>A'),
        (
            "1.2",
            'a <ph id="1">$N$</ph> <ph id="2">%s</ph>',
            '<ph id="2">%s</ph>A<ph id="1">$N$</ph>',
        ),
        (
            "1.2",
            'a <bx id="1" rid="r"/>b<ex id="2" rid="r"/>',
            '<bx id="1" rid="r"/>B<ex id="2" rid="r"/> A',
        ),
        ("1.2", 'a <mrk mtype="protected">b</mrk> c', '<mrk mtype="protected">b</mrk> C A'),
        ("1.2", 'a <g id="1"/> &lt;b&gt;c&lt;/b&gt;', '&lt;b&gt;C&lt;/b&gt; <g id="1"/> A'),
        ("2.0", 'a <pc id="1">b <ph id="2"/></pc>', '<pc id="1"><ph id="2"/> B</pc> A'),
        ("2.0", 'a <sm id="1"/>b<em startRef="1"/>', '<sm id="1"/>B<em startRef="1"/> A'),
    ],
)
def test_a_unit_with_tags_gets_its_stored_translation(
    translator, tmp_path, version, source, target
):
    unit = {"1.2": "<trans-unit>{}</trans-unit>", "2.0": "<unit><segment>{}</segment></unit>"}
    old, new = tmp_path / "old.xlf", tmp_path / "new.xlf"
    for path, rest in ((old, f"<target>{target}</target>"), (new, "")):
        content = unit[version].format(f"<source>{source}</source>{rest}")
        path.write_text(XLIFF.format(version, content))
    translator()
    nmtsmt.translate_file(nmtsmt.Translator(tmp_path / "model", memory=old), new, new)
    assert f">{target}</target>" in new.read_text("utf-8") and not Literal.seen


def test_an_entry_gets_the_translation_of_its_own_context_and_number(translator, tmp_path):
    entries = 'msgctxt "a"\nmsgid "red"\nmsgstr "{}"\n\nmsgid "red"\nmsgstr "{}"\n\n'
    entries += 'msgctxt "b"\nmsgid "red"\nmsgstr "{}"\n\n'
    entries += 'msgid "lunes"\nmsgid_plural "lunes"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\n'
    due = ["net", "grid", "mesh", "Monday", "Mondays"]
    (old := tmp_path / "old.po").write_text(entries.format(*due))
    other = '\nmsgctxt "c"\nmsgid "red"\nmsgstr ""\n'
    (new := tmp_path / "new.po").write_text(entries.format(*[""] * 5) + other)
    translator()
    nmtsmt.translate_file(nmtsmt.Translator(tmp_path / "model", memory=old), new, new)
    assert re.findall(r'msgstr\S* "(.+)"', new.read_text()) == [*due, "mesh"]


def test_what_is_no_text_is_refused_by_its_line(translator):
    found = translator()
    with pytest.raises(nmtsmt.InputError, match=r"line 2 holds half of a surrogate pair, U\+DCE9"):
        list(found.translate(["a", "caf\udce9"]))
    for line in (None, 1.5, b"a"):
        with pytest.raises(TypeError, match=f"line 2 is {type(line).__name__}, not a string"):
            list(found.translate(["a", line]))


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_line_of_a_longer_text_is_looked_up_before_it_is_split(translator, system):
    memory = [("Hoy no. Hoy no.", "Not ever again."), ("El móvil.", "The phone."), ("y red", "x")]
    found = translator([("móvil", "iPhone")], memory)
    due = {
        "Hoy no. Hoy no.\r\n\r\nTiene fotos.\r\n": ("Not ever again.\r\n\r\nHas photos.\r\n", []),
        "El móvil.\n Hoy no. Hoy no.": ("The phone.\n Not ever again.", ["term"]),
    }
    assert list(found.explain(due, system)) == list(due.values())
    assert next(found.nbest(due, 2, system)).firsts().texts == [text for text, _ in due.values()]
    code = "<pre>\ny red\n</pre>"
    assert list(found.translate([code], system)) == [code]
