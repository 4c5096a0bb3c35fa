import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.xml_stream import unit_elements

LANGUAGES = 'source-language="es" target-language="pt"'
PAIR = "<source>sí</source><target>sim</target>"
UNIT = f"<trans-unit>{PAIR}</trans-unit>"


def file(body, attributes=LANGUAGES):
    return f"<file {attributes}><body>\n{body}</body></file>"


def version_1(*files):
    namespace = "urn:oasis:names:tc:xliff:document:1.2"
    return f'<xliff version="1.2" xmlns="{namespace}">{"".join(files)}</xliff>'


def version_2(body):
    namespace = "urn:oasis:names:tc:xliff:document:2.0"
    return f'<xliff version="2.0" xmlns="{namespace}" srcLang="es" trgLang="pt">{body}</xliff>'


def test_each_file_has_its_own_languages(read):
    text = version_1(
        file(f"<group><group>{UNIT}</group></group>"),
        file(UNIT, 'source-language="pt-BR" target-language="spa"'),
        file(UNIT, 'source-language="es" target-language="de"'),
        file(UNIT.replace("<target>", '<target xml:lang="pt">'), 'source-language="es"'),
    )
    assert read({"a.xlf": text}) == [("sí", "sim"), ("sim", "sí"), ("sí", "sim")]
    assert read.skipped == {"no pt text": 1}


def test_an_undeclared_target_language(read, caplog):
    text = version_1(file(UNIT, 'source-language="es"'))
    assert read({"messages.xlf": text}) == [("sí", "sim")]
    assert "does not declare both languages; read as es-pt" in caplog.text
    assert read({"messages.xlf": text}, ("pt", "es")) == [("sim", "sí")]
    assert read({"messages.de.xlf": text}) == []
    assert "has no pt text; its languages are es, de" in caplog.text


@pytest.mark.parametrize(
    ("unit", "target", "reason"),
    [
        ("", 'state="translated"', None),
        ("", 'state="x-own"', None),
        ('approved="yes"', 'state="needs-review-translation"', None),
        ("", 'state="final" state-qualifier="leveraged-mt"', None),
        ("", 'state="new"', "in the state new"),
        ("", 'state="needs-translation"', "in the state needs-translation"),
        ("", 'state="needs-review-translation"', "marked as needing work or review"),
        ("", 'state-qualifier="rejected-grammar"', "marked as needing work or review"),
        ("", 'state-qualifier="mt-suggestion"', "only suggested by a memory or a machine"),
        ("", 'equiv-trans="no"', "marked as not a direct translation"),
        ('translate="no"', "", "not to be translated"),
        ('restype="x-gettext-domain-header"', "", "not to be translated"),
    ],
)
def test_states_of_version_1(read, unit, target, reason):
    body = f"<trans-unit {unit}><source>sí</source><target {target}>sim</target></trans-unit>"
    assert read({"a.xlf": version_1(file(body))}) == ([] if reason else [("sí", "sim")])
    assert read.skipped == ({reason: 1} if reason else {})


def test_units_of_version_1_that_give_no_pair(read):
    body = f"""
    <group translate="no">{UNIT}<trans-unit translate="yes">{PAIR}</trans-unit></group>
    <trans-unit><source>a</source><alt-trans>{PAIR}</alt-trans></trans-unit>
    <trans-unit><source>a</source><target/><note>b</note></trans-unit>
    <trans-unit resname="menu.open"><source>menu.open</source><target>Abrir</target></trans-unit>"""
    assert read({"a.xlf": version_1(file(body))}) == [("sí", "sim")]
    assert read.skipped == {
        "not to be translated": 1,
        "untranslated": 2,
        "whose source is a key": 1,
    }


def segmented(target, more=""):
    marks = '<g><mrk mtype="seg" mid="1">Uno.</mrk></g> <mrk mtype="seg" mid="2">Dos.</mrk>'
    parts = f"<source>Uno. Dos.</source><seg-source>{marks}</seg-source><target>{target}</target>"
    return version_1(file(f"<trans-unit>{parts}{more}</trans-unit>"))


def test_segments_of_version_1_pair_by_id(read):
    one, two = '<mrk mtype="seg" mid="1">Um.</mrk>', '<mrk mtype="seg" mid="2">Dois.</mrk>'
    assert read({"a.xlf": segmented(two + one)}) == [("Uno.", "Um."), ("Dos.", "Dois.")]
    assert read({"a.xlf": segmented(two)}) == [("Dos.", "Dois.")]
    assert read.skipped == {"untranslated": 1}
    for target in ("Um. Dois.", f"{one} {two.replace('2', '1b')}"):
        assert read({"a.xlf": segmented(target)}) == [("Uno. Dos.", "Um. Dois.")]


def test_trados_states_and_tracked_changes(read):
    target = '<mrk mtype="seg" mid="1"><mrk mtype="x-sdl-deleted">Uma</mrk>Um.</mrk>'
    target += '<mrk mtype="seg" mid="2">Dois.</mrk>'
    states = """<seg-defs xmlns="http://sdl.com/FileTypes/SdlXliff/1.0">
    <seg id="1" conf="Translated"/><seg id="2" conf="Draft"/></seg-defs>"""
    assert read({"a.sdlxliff": segmented(target, states)}) == [("Uno.", "Um.")]


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ('<g ctype="bold">H</g>ola<x ctype="lb"/>mundo', "Hola mundo"),
        ('Hola <x id="INTERPOLATION" equiv-text="{{ name }}"/>.', "Hola {{ name }}."),
        ('<x equiv-text="&lt;b>"/>H<x equiv-text="&lt;/b>"/>ola <ph>%s</ph>', "Hola %s"),
        ("<bpt>&lt;b></bpt>a<ept>&lt;/b></ept><bx/>b<ex/><it>&lt;i></it>c<x/>d", "abc d"),
        ('<g ctype="x-html-li">a</g><g ctype="x-html-li">b</g>', "a b"),
        ('Usa <mrk mtype="protected">Git</mrk>', "Usa Git"),
    ],
)
def test_inline_codes_of_version_1(read, marked, plain):
    assert read({"a.xlf": version_1(file(UNIT.replace("sí", marked)))}) == [(plain, "sim")]


def test_version_2(read):
    body = f"""<file><group><unit>
    <m:matches xmlns:m="urn:oasis:names:tc:xliff:matches:2.0"><m:match>{PAIR}</m:match></m:matches>
    <originalData><data id="d1">%d</data><data id="d2">&lt;br/></data></originalData>
    <segment state="final"><source><ph dataRef="d1" disp="[n]"/> <pc>g</pc>atos</source>
      <target order="3"><sc/>Os<ec/><ph dataRef="d2"/><ph dataRef="d1"/> gatos</target></segment>
    <ignorable><source>*</source><target>*</target></ignorable>
    <segment><source>Hola <ph equiv="INTERPOLATION" disp="{{{{a}}}}"/></source>
      <target order="1"><sm/>Olá<em/><ph subType="xlf:lb"/><mrk translate="no">Ana</mrk></target>
    </segment>
    <segment state="initial">{PAIR}</segment>
    <segment><source>solo</source></segment>
    <segment><source>a<cp hex="0001"/></source><target>b</target></segment>
    </unit></group></file>
    <file translate="no"><unit><segment>{PAIR}</segment></unit>
    <group translate="yes"><unit><segment>{PAIR}</segment></unit></group></file>"""
    pairs = [("%d gatos", "Os %d gatos"), ("Hola {{a}}", "Olá Ana"), ("sí", "sim")]
    assert read({"a.xlf": version_2(body)}) == pairs
    assert read.skipped == {
        "in the state initial": 1,
        "untranslated": 1,
        "with a character that XML forbids": 1,
        "not to be translated": 1,
    }


USES_ENTITY = version_1(file(UNIT.replace("sí", "&e;")))
REFUSED = {
    "declares the entity e": f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "own.txt">]>{USES_ENTITY}',
    "line 2: it uses the entity &e;": f'<!DOCTYPE xliff SYSTEM "own.dtd">{USES_ENTITY}',
    "line 2: not well-formed XML.*Export it again": version_1(file(UNIT))[:-12],
    "line 1: it is <tmx>, not <xliff>": "<tmx/>",
    "256": version_1(file("<group>" * 300)),
    "within 8 MiB": version_2("<file><unit>" + f"<note>{'a' * 1000}</note>" * 9000),
}


@pytest.mark.parametrize("message", REFUSED)
def test_the_safeguards_of_xml(read, tmp_path, message):
    (tmp_path / "own.txt").write_text("private")
    (tmp_path / "own.dtd").write_text('<!ENTITY e "private">')
    with pytest.raises(InputError, match=f"a.xlf.*{message}"):
        read({"a.xlf": REFUSED[message]})


def test_finished_groups_and_files_are_freed(tmp_path):
    (path := tmp_path / "a.xlf").write_text(version_1(file(f"<group>{UNIT}</group>" * 50) * 200))
    units = unit_elements(path, "xliff", ["trans-unit"], "")
    held = [unit.xpath("count(preceding::*)") for unit in units]
    assert len(held) == 10_000
    assert max(held) < 10
