import os
import random
import re
from pathlib import Path

import pytest
from lxml import etree

from nmtsmt import InputError

REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
INITIAL = 'state="initial" subState="nmtsmt:needs-review"'
# What stands in [-...-] is only in the input, and what stands in [+...+] only in the output.
VERSION_1 = f"""<?xml version='1.0' encoding='UTF-8'?>
<!-- <trans-unit> -->
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="{{}}">
 <file original='a>b' source-language="es-ES" datatype="html"[+ target-language="pt"+] ><body>
  <trans-unit id='1'>
   <source>t&#233; &amp;<![CDATA[ a < b]]></source>[+
   <target {REVIEW}>TÉ &amp; A &lt; B</target>
   <note from="nmtsmt">failed checks: short</note>+]
   <note>mine</note>
  </trans-unit>
  <trans-unit id="2"><source>ya</source><target>j&#225;</target></trans-unit>
  <trans-unit id="3"><source>a <g id="1">b <x id='2' ctype="lb" /> c</g> <bpt id="3">&lt;b></bpt>d\
<ept id="3">&lt;/b></ept> <ph id="4">%s</ph> <it id="5" pos="open">e</it></source>\
[-<target state='new' />-][+<target state='needs-review-translation' \
state-qualifier="mt-suggestion">A <g id="1">B <x id='2' ctype="lb" /> C</g> <bpt id="3">&lt;b>\
</bpt>D<ept id="3">&lt;/b></ept> <ph id="4">%s</ph> <it id="5" pos="open">e</it></target>+]\
</trans-unit>
  <trans-unit id="4"><source>a <mrk mtype="protected">b</mrk> <mrk mtype="term" mid="m">c</mrk>\
</source>[+<target {REVIEW}>A <mrk mtype="protected">b</mrk> <mrk mtype="term">C</mrk></target>+]\
</trans-unit>
  <group translate="no"><trans-unit id="5"><source>no</source></trans-unit>
   <trans-unit id="6" translate="yes"><source>sí
      claro</source>[+<target {REVIEW}>SÍ CLARO</target>+]</trans-unit></group>
  <trans-unit id="7" xml:space="preserve"><source> a
   b </source>[+<target {REVIEW}> A
   B </target>+]</trans-unit>
  <trans-unit id="8" approved="yes"><source>a</source><target/></trans-unit>
  <trans-unit id="9"><source>a</source><target state="final"/></trans-unit>
  <trans-unit id="10"><source>a</source><target [-state="new">a-][+{REVIEW}>A+]</target>\
</trans-unit>
  <trans-unit id="11"><source>a</source><target state="new">b</target></trans-unit>
  <trans-unit id="12"><source>a. b.</source><seg-source><mrk mtype="seg" mid="1">a.</mrk> \
<mrk mtype="seg" mid="2">b.</mrk></seg-source>[+<target {REVIEW}><mrk mtype="seg" mid="1">A.</mrk> \
<mrk mtype="seg" mid="2">B.</mrk></target>+]</trans-unit>
  <trans-unit id="13"><source>a. b.</source><seg-source><mrk mtype="seg" mid="1">a.</mrk> \
<mrk mtype="seg" mid="2">b.</mrk></seg-source><target[+ {REVIEW}+]><mrk mtype="seg" mid="1"/> \
<mrk mtype="seg" mid="2"[-/>-][+>B.</mrk>+]</target><sdl:seg-defs><sdl:seg id="1" locked="true"/>\
<sdl:seg id="2"[+ conf="Draft" origin="mt"+]/></sdl:seg-defs></trans-unit>
  <trans-unit id="14"><source/></trans-unit>
 </body></file>
 <file original="c" source-language="es" target-language="de" datatype="html"><body>
  <trans-unit id="1"><source>a</source></trans-unit>
 </body></file>
</xliff>
""".replace("{}", "http://sdl.com/FileTypes/SdlXliff/1.0")
NOTE = '<x:note category="nmtsmt" appliesTo="target">failed checks: short</x:note>'
VERSION_2 = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="es"\
[+ trgLang="pt"+]><x:file id="f">
 <x:unit id="1">
  [+<x:notes>{NOTE}</x:notes>
  +]<x:originalData><x:data id="d">%s</x:data></x:originalData>
  <x:segment[+ {INITIAL}+]>
   <x:source>té &amp; a &lt; b</x:source>[+
   <x:target>TÉ &amp; A &lt; B</x:target>+]
  </x:segment>
  <x:ignorable><x:source> <x:sc id="1"/></x:source>[+<x:target> <x:sc id="1"/></x:target>+]\
</x:ignorable>
  <x:segment[+ {INITIAL}+]><x:source xml:space="preserve">a<x:ec startRef="1"/> <x:pc id="2">b \
<x:ph id="3" dataRef="d"/></x:pc><x:cp hex="0001"/></x:source>[+<x:target xml:space="preserve">A\
<x:ec startRef="1"/> <x:pc id="2">B <x:ph id="3" dataRef="d"/></x:pc><x:cp hex="0001"/>\
</x:target>+]</x:segment>
 </x:unit>
 <x:unit id="2"><x:notes><x:note>mine</x:note>[+{NOTE}+]</x:notes>
  <x:segment state="final"><x:source>a</x:source><x:target/></x:segment>
  <x:segment [-state="initial"-][+{INITIAL}+]><x:source>té &amp; a &lt; b</x:source>\
<x:target>[+TÉ &amp; A &lt; B+]</x:target></x:segment></x:unit>
 <x:unit id="3"><x:segment[+ {INITIAL}+]><x:source>a <x:mrk id="1" translate="no">b</x:mrk> \
<x:sm id="2" translate="no"/>c</x:source>[+<x:target>A <x:mrk id="1" translate="no">b</x:mrk> \
<x:sm id="2" translate="no"/>c</x:target>+]</x:segment><x:segment[+ {INITIAL}+]><x:source>d\
<x:em startRef="2"/> e</x:source>[+<x:target>d<x:em startRef="2"/> E</x:target>+]\
</x:segment></x:unit>
 <x:group id="g" translate="no">
  <x:unit id="4"><x:segment><x:source>a <x:ph id="1"/></x:source></x:segment></x:unit>
  <x:unit id="5"><x:segment[+ {INITIAL}+]><x:source>a <x:mrk id="1" translate="yes">b</x:mrk>\
</x:source>[+<x:target>a <x:mrk id="1" translate="yes">B</x:mrk></x:target>+]</x:segment></x:unit>
 </x:group>
 <x:unit id="6"><x:segment[+ {INITIAL}+]><x:source>42</x:source>\
[+<x:target order="2">42</x:target>+]\
</x:segment><x:segment><x:source>b</x:source><x:target order="1">b</x:target></x:segment></x:unit>
</x:file></x:xliff>"""
SAMPLES = {"1.2": VERSION_1, "2.0": VERSION_2}
FLAGS = {"té & a < b": ["short"]}


def before(sample):
    return re.sub(r"(?s)\[\+.*?\+\]|\[-|-\]", "", sample)


def after(sample):
    return re.sub(r"(?s)\[-.*?-\]|\[\+|\+\]", "", sample)


def document(source, target_language="pt"):
    return (
        f'<xliff version="2.0" srcLang="es" trgLang="{target_language}"><file><unit><segment>\n'
        f"<source>{source}</source></segment></unit></file></xliff>"
    )


def target(made):
    return re.search("<target>(.*)</target>", made)[1]


@pytest.mark.parametrize("version", SAMPLES)
@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("\ufeff" + text.replace("UTF-8", "UTF-16")).encode("utf-16-be"),
        lambda text: text.replace("UTF-8", "US-ASCII").encode("ascii", "xmlcharrefreplace"),
    ],
)
def test_only_the_gaps_change(fill, version, saved):
    made = fill("a.xlf", saved(before(SAMPLES[version])), flags=FLAGS)
    assert made == saved(after(SAMPLES[version]))
    left = [reason for _, reason in fill.report.left]
    assert left == ["in the languages es-de"] * (version == "1.2")


@pytest.mark.parametrize("version", SAMPLES)
def test_the_result_is_valid_whatever_a_model_writes(fill, version):
    if not (folder := os.environ.get("XLIFF_SCHEMAS")):
        pytest.skip("needs XLIFF_SCHEMAS, a folder with OASIS's schemas as 1.2.xsd and 2.0.xsd")
    schema = etree.XMLSchema(file=str(Path(folder, f"{version}.xsd")))
    for seed in range(20):
        made = fill("a.xlf", before(SAMPLES[version]), otherwise=careless(seed), flags=FLAGS)
        schema.assertValid(etree.fromstring(made.encode()))


def careless(seed):
    chance = random.Random(seed)

    def translate(text):
        pieces = re.findall(r"<[^<>]*>|\{\d+\}|.", text) + chance.choice([[], [], ["<g0>&]]>"]])
        chance.shuffle(pieces)
        return "".join(pieces[chance.random() < 0.2 :]) + "o"

    return translate


@pytest.mark.parametrize("version", SAMPLES)
def test_every_code_is_kept_within_its_parent_whatever_a_model_writes(fill, version):
    def codes(content):
        root = etree.fromstring(content.encode())
        inside = (own.iterdescendants() for own in root.iter("{*}target"))
        return [sorted((c.tag, c.get("id", ""), c.getparent().tag) for c in own) for own in inside]

    for seed in range(20):
        made = fill("a.xlf", before(SAMPLES[version]), otherwise=careless(seed))
        assert codes(made) == codes(after(SAMPLES[version]))


def test_codes_move_with_their_words_unless_they_may_not(fill):
    source = '<pc id="1">red</pc> <ph id="2" equiv="NAME"/> {0}'
    known = {"<g1>red</g1> {2} {0}": "{0} {2} <g1>rojo</g1>"}
    moved = '{0} <ph id="2" equiv="NAME"/> <pc id="1">rojo</pc>'
    assert target(fill("a.xlf", document(source), known)) == moved
    fixed = source.replace('id="1"', 'id="1" canReorder="firstNo"')
    assert target(fill("a.xlf", document(fixed), known)) == fixed.replace("red", "RED")
    assert fill.report.flagged == [(1, ["piecemeal"])]


def test_placeholders_are_seen_as_a_memory_has_them_and_keep_their_turn(fill):
    codes = [f'<ph id="{n}" disp="{shown}"/>' for n, shown in enumerate(["%s", "%d", "%s"])]
    content = document("{} a {} b {}".format(*codes))
    made = fill("a.xlf", content, {"%s a %d b %s": "c %s %d %s"})
    assert target(made) == "c {} {} {}".format(*codes)
    made = fill("a.xlf", content, {"%s a %d b %s": "c %d %s %s"})
    assert target(made) == "{} A {} B {}".format(*codes)


def test_what_xml_cannot_hold_is_left(fill):
    for source, known in ("a&#x1E;", {}), ("a", {"a": "\x01"}), ("a", {"a": " "}):
        assert fill("a.xlf", document(source), known) == document(source)
        assert len(fill.report.left) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (document("a", "de"), "line 1: it is to be translated from es into de, but the model"),
        (document("a & b"), "line 2: not well-formed"),
        ('<!DOCTYPE xliff [<!ENTITY e "x">]>' + document("&e;"), "declares the entity e"),
        ("<tmx/>", "it is <tmx>, not <xliff>"),
        (document("<unit/>"), "a unit stands within another"),
    ],
)
def test_what_is_refused(fill, content, message):
    with pytest.raises(InputError, match=message):
        fill("a.xlf", content)
