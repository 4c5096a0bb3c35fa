"""Reading, joining and answering test sets in WMT's XML and NIST's SGML."""

import gzip
import io
import logging
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from nmtsmt.core.errors import InputError
from nmtsmt.core.segments import read_segments
from nmtsmt.core.shard import Shard
from nmtsmt.core.system_names import name_systems
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.core.wmt.submission import Submission

XML = """<?xml version='1.0' encoding='utf-8'?>
<dataset id="t">
 <collection id="general">
  <doc id="d1" origlang="en" domain="news">
   <src lang="en"><p><seg id="1">one &amp; two</seg></p>
     <p><seg id="2" type="x">three</seg></p></src>
   <ref lang="es" translator="A"><p><seg id="1">A1 ñ</seg><seg id="2">A2</seg></p></ref>
   <ref lang="es" translator="B"><p><seg id="1">B1</seg><seg id="2">B2</seg></p></ref>
   <hyp lang="es" system="x"><p><seg id="2">x2</seg><seg id="1">x1</seg></p></hyp>
   <hyp language="es" system="y z"><p><seg id="1">y1</seg><seg id="2"/></p></hyp>
   <supplemental type="clean_source"><p><seg id="1">other</seg></p></supplemental>
  </doc>
  <doc id="suite" origlang="en" testsuite="idioms">
   <src lang="en"><p><seg id="1">four</seg></p></src>
   <ref lang="es" translator="A"><p><seg id="1">A3</seg></p></ref>
   <hyp lang="es" system="x"><p><seg id="1">x3</seg></p></hyp>
  </doc>
  <doc id="bare" origlang="en"><src lang="en"><p><seg id="1">five</seg></p></src></doc>
 </collection>
 <collection id="medical">
  <doc id="d2" origlang="en">
   <src lang="en"><p><seg id="1">
      six
      seven </seg></p></src>
   <ref lang="es" translator="A"><p><seg id="1">A5</seg></p></ref>
   <hyp lang="es" system="x"><p><seg id="1">x5</seg></p></hyp>
  </doc>
 </collection>
</dataset>
"""
SOURCES = ["one & two", "three", "four", "five", "six seven"]
SCORED = [
    ("one & two", ("A1 ñ", "B1"), ("x1", "y1")),
    ("three", ("A2", "B2"), ("x2", "")),
    ("six seven", ("A5", "A5"), ("x5", None)),
]
SRC = """<srcset setid="t" srclang="any">
<doc sysid="ref" docid="d1" genre="news">
<h1><seg id="1">one</seg></h1>
<p><seg id="2">two</seg></p>
</doc>
<doc sysid="ref" docid="d2"><seg id="1">three</seg></doc>
</srcset>
"""
REF = """<REFSET SetID=t srclang='English' trglang="Spanish">
<DOC DocID="d2" SysID="r1"><SEG ID=1> R&D < 3 &amp;lt; <b>&#241;&copy=1</b> </SEG></DOC>
<!-- <doc docid="no"> -->
<DOC DocID="d1" SysID="r1"><P><SEG ID=1>uno</SEG><SEG ID=2>dos
 más</SEG></P></DOC>
</REFSET>
"""
HYP = """<tstset setid="t" srclang="any" trglang="es">
<doc sysid="a" docid="d1"><seg id="2">a2</seg><seg id="1">a1</seg></doc>
<doc sysid="b" docid="d2"><seg id="1">b3</seg></doc>
<doc sysid="a" docid="d2"><seg id="1">a3</seg></doc>
<doc sysid="b" docid="d1"><seg id="1">b1</seg><seg id="2"/></doc>
</tstset>
"""
MTEVAL = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE mteval SYSTEM "mteval-xml-v1.3.dtd">
<mteval>
<srcset setid="t" srclang="en"><doc docid="d"><url>a&b</url><seg id="1">one</seg></doc></srcset>
<refset setid="t" trglang="es" refid="p"><doc docid="d"><seg id="1">p1</seg></doc></refset>
<refset setid="t" trglang="es" refid="q"><doc docid="d"><seg id="1"><![CDATA[<&amp;]]></seg></doc>
</refset></mteval>
"""
FILES = {"t.xml": XML, "src.sgm": SRC, "ref.sgm": REF, "hyp.sgm": HYP, "nist.xml": MTEVAL}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        save(name, text)


def save(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(systems=(), source=None, references=(), languages=("en", "es")):
    opened = TextFiles(languages)
    segments = read_segments(name_systems(systems, opened), source, references, opened)
    return [(segment.source, segment.references, segment.outputs) for segment in segments]


def test_one_xml_file_gives_the_source_and_all_references_and_systems(caplog):
    with caplog.at_level(logging.INFO):
        assert read(["t.xml"], "t.xml", ["t.xml"]) == SCORED
    assert caplog.messages == [
        "t.xml: segments that belong to test suites are left out: 1, first in suite",
        "t.xml: segments that have no reference are left out: 1, first in bare",
        "t.xml: the reference B lacks 1 of the segments, where another takes its place",
    ]
    assert list(name_systems(["t.xml"], TextFiles())) == ["x", "y_z"]


def test_without_references_every_segment_is_read():
    assert [source for source, _, _ in read(["t.xml"], "t.xml")] == SOURCES


def test_names_pick_translators_systems_and_collections():
    assert read(["t.xml#y_z"], None, ["t.xml#B"]) == [
        (None, ("B1",), ("y1",)),
        (None, ("B2",), ("",)),
    ]
    assert read(["t.xml#medical,x"], None, ["t.xml#A"]) == [(None, ("A5",), ("x5",))]
    assert read(["human=t.xml#B"], None, ["t.xml#general,A"])[1] == (None, ("A2",), ("B2",))
    assert read([], "t.xml#B", ["t.xml#general,src"], ("es", "en"))[1] == ("B2", ("three",), ())
    assert read([save("a#b", "text\n")]) == [(None, (), ("text",))]


def test_sgml_is_joined_by_document_and_id():
    assert read(["hyp.sgm"], "src.sgm", ["ref.sgm"]) == [
        ("one", ("uno",), ("a1", "b1")),
        ("two", ("dos más",), ("a2", "")),
        ("three", ("R&D < 3 &lt; <b>ñ&copy=1</b>",), ("a3", "b3")),
    ]
    assert [outputs for _, _, outputs in read(["hyp.sgm#a"], None, ["ref.sgm"])] == [
        ("a3",),
        ("a1",),
        ("a2",),
    ]
    assert read([], "nist.xml", ["nist.xml"]) == [("one", ("p1", "<&amp;"), ())]


def test_documents_that_the_reference_lacks_are_left_out(caplog):
    short = save("short.sgm", REF.replace(REF.split("\n")[1], ""))
    for source in (None, "src.sgm"):
        assert [row[2] for row in read(["hyp.sgm#a"], source, [short])] == [("a1",), ("a2",)]
    assert [message.endswith("left out: 1, first in d2") for message in caplog.messages] == [1, 1]


@pytest.mark.parametrize("lines", ["1 2 3 4 5", "1 2 4 5", "1 2 5"])
def test_a_plain_file_may_have_lines_for_the_segments_that_are_left_out(lines):
    plain = save("plain", lines.replace(" ", "\n"))
    assert [outputs for _, _, outputs in read([plain], None, ["t.xml"])] == [("1",), ("2",), ("5",)]


def test_json_lines_count_the_segments_that_are_used():
    records = save("a.jsonl", '{"id": 2, "text": "c"}\n{"id": 0, "text": "a"}\n')
    assert [row[2] for row in read([records], None, ["t.xml"])] == [("a",), (None,), ("c",)]


SAVED = {
    "no suffix": ("t", XML),
    "text suffix": ("t.txt", XML),
    "windows": ("t.XML", XML.replace("\n", "\r\n").encode("utf-8-sig")),
    "one line": ("t.xml", " ".join(XML.split())),
    "utf-16": ("t.xml", XML.replace("utf-8", "utf-16").encode("utf-16")),
    "latin-1": ("t.xml", XML.replace("utf-8", "iso-8859-1").encode("latin-1")),
    "comment": ("t.xml", XML.replace("<dataset", "<!-- a\nb --><!-- c -->\n<dataset")),
    "packed": ("t.xml.gz", gzip.compress(XML.encode())),
}


@pytest.mark.parametrize("way", SAVED)
def test_other_ways_of_saving_change_nothing(way):
    file = save(*SAVED[way])
    assert read([file], file, [file]) == SCORED


@pytest.mark.parametrize("text", [XML, HYP, "\n" + HYP])
def test_standard_input_is_read_as_a_file_is(text, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    reference = "t.xml" if text == XML else "ref.sgm"
    assert read(["-"], None, [reference]) == read([save("file", text)], None, [reference])


@pytest.mark.parametrize("first", ["<b>bold</b>", "<dataset> is a tag", 'Write <seg id="1"> here'])
def test_text_with_tags_is_still_text(first, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{first}\nb\n".encode())))
    assert read(["-"], save("file", f"{first}\nb\n")) == [(first, (), (first,)), ("b", (), ("b",))]


ENTITY = '<!DOCTYPE dataset [<!ENTITY e SYSTEM "src.sgm">]>\n<dataset'
FAULTS = [
    (XML[:900], "not well-formed XML"),
    (XML.replace("x1", "x & y"), "line 9: not well-formed XML"),
    (XML.replace("x1", "x&#1;"), "line 9: the <seg> holds a character that XML forbids"),
    (XML.replace("x1", "<b>x</b>"), "line 9: the <seg> holds a tag"),
    (XML.replace("<dataset", ENTITY).replace("x1", "&e;"), "declares the entity e"),
    (XML.replace('"2">x2', '"1">x2'), "line 9: the system x already has segment 1 of the doc"),
    (XML.replace('<hyp lang="es"', '<hyp lang="fr"'), "its system x is in fr, not es"),
    (XML.replace('lang="en"', 'lang="deu"'), "x is a translation from deu, not en"),
    (HYP.replace("</tstset>", ""), "line 1: the file ends before this <tstset> does"),
    (HYP.replace("a2</seg>", "a2"), "line 2: the <seg> is not closed"),
    (HYP.replace('<seg id="2">a2', "<seg>a2"), "line 2: the <seg> has no id"),
    (HYP.replace('<seg id="2">a2</seg>', ""), "its system a lacks segment 2 of the document d1"),
    (HYP.replace('"2">a2', '"3">a2'), "line 2: segment 3 of the document d1 is not in ref.sgm"),
    (HYP.replace('docid="d', 'docid="e'), "no document id in common with ref.sgm"),
    (HYP.partition("\n")[2], "line 1: <doc> is out of place"),
    (HYP.replace("a1", "ñ").encode("latin-1"), "line 2: the file is not UTF-8"),
    (REF, "it holds no system. It has the reference r1"),
    ('<tstset setid="t">\n</tstset>', "has no segment"),
    ("a\nb\n", "it has 2 lines, and ref.sgm has 3 segments"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_fault_is_named(content, message):
    with pytest.raises(InputError, match=f"^bad.*{message}"):
        read([save("bad", content)], None, ["t.xml" if "<dataset" in str(content) else "ref.sgm"])


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        (["t.xml#w"], "called 'w'. It has the source src; the references A, B; the systems x, y z"),
        (["all=t.xml"], "it gives 2 texts where one system is read: x, y z"),
        (["plain#x"], "not a test set in XML or SGML, so #x picks nothing"),
        (["hyp.sgm#a", "hyp.sgm#b", "plain"], "plain: its lines cannot be placed"),
    ],
)
def test_what_cannot_be_picked_or_placed_is_refused(systems, message):
    save("plain", "1\n2\n3\n")
    with pytest.raises(InputError, match=message):
        read(systems)


def test_files_must_agree_in_their_languages_unless_a_label_is_no_code():
    with pytest.raises(InputError, match=r"is in fr, not es as in ref\.sgm"):
        read([save("fr", HYP.replace('"es"', '"fr"'))], None, ["ref.sgm"], (None, None))
    assert read([save("iv", HYP.replace('"es"', '"iv"'))], None, ["ref.sgm"], ("eng", "es-MX"))


def test_a_test_set_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("nmtsmt.core.wmt.opening.MAX_TEST_SET_BYTES", 200)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(HYP.encode())))
    for file in ("t.xml", "hyp.sgm", "-"):
        with pytest.raises(InputError, match="is read whole"):
            read([file])


def submission(source, name=None, languages=("en", "es")):
    return Submission.of(TextFiles(languages), [(source, "source")], name)


def test_a_submission_has_the_source_and_one_system():
    root = etree.fromstring("\n".join(submission("t.xml", 'my "<mt>"').lines("abcde")).encode())
    assert [c.get("id") for c in root] == ["general", "medical"]
    assert root.xpath("//src//seg/text()") == SOURCES
    assert root.xpath("//hyp//seg/text()") == list("abcde")
    assert [(e.tag, len(e)) for e in root.find(".//doc")] == [("src", 2), ("hyp", 2)]
    assert root.find(".//hyp").attrib == {"system": 'my "<mt>"', "lang": "es"}
    assert root.xpath("//@domain | //@type | //@testsuite") == ["news", "x", "idioms"]
    assert list(submission("src.sgm").lines("abc"))[:4] == [
        '<tstset setid="t" srclang="any" trglang="es">',
        '<doc sysid="nmtsmt" docid="d1" genre="news">',
        "<p>",
        '<seg id="1">a</seg>',
    ]
    with pytest.raises(InputError, match="names its language"):
        submission("src.sgm", languages=(None, None))


def test_a_character_that_xml_forbids_becomes_a_space(caplog):
    assert '<seg id="1">a b</seg>' in submission("nist.xml").lines(["a\x1eb"])
    assert "segment 1 of the document d has characters that XML forbids" in caplog.text


PIECES = [
    "</seg>",
    "<",
    "&",
    "&amp;",
    "&#10;",
    "<![CDATA[",
    "]]>",
    '"',
    "<!--",
    "é",
    "a  b",
    "\x85",
]


@pytest.mark.parametrize(("source", "size"), [("t.xml", 5), ("src.sgm", 3), ("nist.xml", 1)])
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), min_size=5), st.integers(1, 6))
def test_any_text_comes_back_from_a_submission_made_in_shards(source, size, texts, parts):
    answer, shards = submission(source), [Shard(n + 1, parts).of(size) for n in range(parts)]
    lines = [line for s in shards for line in answer.lines((texts[n] for n in s), s)]
    assert lines == list(answer.lines(texts[:size]))
    etree.fromstring(content := "\n".join(lines).encode())
    assert [row[2][0] for row in read([save("out", content)], source)] == texts[:size]
