"""A translation memory: exact and near matches, mending, and the cache."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt import InputError
from nmtsmt.features.memory import MemoryFeature
from nmtsmt.text.corpus.units import Unit
from nmtsmt.text.known import memory_cache
from nmtsmt.text.known.memory import Match, Memory, preferred
from nmtsmt.text.known.memory_cache import open_memory
from nmtsmt.text.known.mending import mended

TEXTS = st.lists(st.sampled_from(["a", "b", "É", "猫", "1", " ", "."]), min_size=1, max_size=5)
TEXTS = TEXTS.map(lambda parts: "".join(parts).strip()).filter(bool)


def memory_of(pairs):
    return Memory.of(preferred(Unit(Path(), 0, *pair) for pair in pairs))


@given(st.lists(st.tuples(TEXTS, st.sampled_from("xyz")), max_size=30))
def test_each_source_gets_its_most_frequent_and_then_latest_target(pairs):
    memory = memory_of(pairs)
    for source in dict(pairs):
        targets = [target for own, target in pairs if own == source]
        most = max(Counter(targets).values())
        assert memory.exact(source) == [t for t in targets if targets.count(t) == most][-1]
        assert memory.near(source, 1)[0].likeness == 1
    assert memory.exact("c") is None and memory.near("c", 1) == [] == memory.near("", 1)


def test_a_date_says_which_is_the_latest():
    dated = [("new", "20240131T120000Z"), ("old", "20190131T120000Z")]
    assert preferred(Unit(Path(), 0, "a", text, changed=date) for text, date in dated) == {
        "a": "new"
    }


def test_white_space_follows_the_line_and_case_counts():
    memory = memory_of([("Sí,\nclaro", "Yes,\nsure")])
    assert memory.exact(" Si\u0301, claro\t") == " Yes, sure\t"
    assert memory.exact("Sí,\nclaro") == "Yes,\nsure" and memory.exact("sí, claro") is None


def test_the_nearest_sources_are_found_among_many_and_score_hypotheses(tmp_path):
    pairs = [(f"el gato {n} come pan {n % 7}", f"cat {n} eats") for n in range(5000)]
    memory = memory_of([*pairs, ("el gato negro come pan", "the black cat eats bread")])
    assert memory.near("El gato negro come pescado", 3)[0][::2] == (0.8, "the black cat eats bread")
    memory.save(tmp_path)
    rows = MemoryFeature(tmp_path, 1).score(
        ["el gato negro come pescado"], [["The black cat", "x"]]
    )
    assert rows == pytest.approx(np.array([[2.4, 1.6, 0.8, 0, 0.48], [0] * 5]))


@pytest.mark.parametrize(
    ("source", "old", "new", "result"),
    [
        ("Borra 5 filas ya", "Erase 3 lines now", "Erase 5 lines now", "Delete 5 rows now"),
        (
            "Borra 3 filas ya, Ana",
            "Erase 3 lines now",
            "Erase 3 lines now, Ana",
            "Delete 3 rows now, Ana",
        ),
        ("Borra 3 notas ya", "Erase 3 lines now", "Erase 3 notes now", None),
        ("No borra 3 filas ya", "Erase 3 lines now", "Erase 3 lines now", None),
        ("Borra 5 filas nunca", "Erase 3 lines now", "Erase 5 lines now", None),
        ("Borra 5", "Erase 3", "Erase 5", None),
    ],
)
def test_a_match_is_mended_only_where_the_change_is_plain(source, old, new, result):
    assert mended(Match(0.7, "Borra 3 filas ya", "Delete 3 rows now"), source, old, new) == result


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (path := tmp_path / "own" / "memory.tsv").parent.mkdir()
    path.write_text("es\ten\nuno\tone\n")
    return path


def test_the_cache_is_private_used_and_follows_the_file(table, tmp_path, monkeypatch):
    assert open_memory(table, ("es", "en")).exact("uno") == "one"
    cache = tmp_path / "cache/nmtsmt/memories"
    assert not any(path.stat().st_mode & 0o077 for path in [cache, *cache.rglob("*")])
    with monkeypatch.context() as patch:
        patch.delattr(memory_cache, "usable_units")
        assert open_memory(table, ("es", "en")).exact("uno") == "one"
    stat = table.stat()
    table.write_text("es\ten\nuno\tace\n")
    os.utime(table, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert open_memory(table, ("es", "en")).exact("uno") == "ace"
    assert len(list(cache.iterdir())) == 1 and list(table.parent.iterdir()) == [table]
    assert open_memory(table, ("en", "es")).exact("ace") == "uno"


def test_a_damaged_or_unwritable_cache_costs_only_time(table, tmp_path, monkeypatch, caplog):
    open_memory(table, ("es", "en"))
    (file,) = tmp_path.rglob("postings.npy")
    np.save(file, np.array([7], np.uint32))
    with pytest.raises(InputError, match="is damaged"):
        Memory.load(file.parent)
    assert open_memory(table, ("es", "en")).exact("uno") == "one" and Memory.load(file.parent)
    monkeypatch.setenv("XDG_CACHE_HOME", str(table))
    assert open_memory(table, ("es", "en")).exact("uno") == "one"
    assert "Set XDG_CACHE_HOME" in caplog.text


def test_a_model_without_language_codes_takes_the_file_s(table):
    memory = open_memory(table, (None, None))
    assert (len(memory), memory.exact("uno")) == (1, "one")
    variants = '<tuv xml:lang="es"><seg>dos</seg></tuv><tuv xml:lang="ja"><seg>二</seg></tuv>'
    (path := table.with_suffix(".tmx")).write_text(f"<tmx><body><tu>{variants}</tu></body></tmx>")
    assert open_memory(path, (None, None)).exact("dos") == "二"
    assert open_memory(path, (None, "es")).exact("二") == "dos"


def test_a_line_puts_its_own_tags_into_a_unit_of_a_tmx_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    pair = '<bpt i="{0}" x="{1}"/>{2}<ept i="{0}"/>'.format
    pairs = [
        (f"{pair(1, 1, 'a')} & {pair(2, 2, 'b')}", f"{pair(1, 2, 'B')} & {pair(2, 1, 'A')}"),
        ('<ph x="1"/> de <ph x="2"/>', '<ph x="2"/> - <ph x="1"/>'),
        ("c <hi>d</hi>", "C D"),
        ("e & f", "E & F"),
        ("Borrar", "Apagar"),
        ("Borrar <ph/>", "Apagar o <ph/>"),
    ]
    side = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    body = "".join(f"<tu>{side('es-ES', a)}{side('pt-BR', b)}</tu>" for a, b in pairs)
    body = body.replace("&", "&amp;")
    (path := tmp_path / "m.tmx").write_text(f"<tmx><body>{body}</body></tmx>")
    memory = open_memory(path, ("es", "pt"))
    due = {
        '<a href="?x&amp;y">a</a> &amp; <i>b</i>': '<i>B</i> &amp; <a href="?x&amp;y">A</a>',
        "a & b": "B & A",
        "<u>a<i> & </i>b</u>": None,
        "{n} de %s": "%s - {n}",
        "%s de %s": None,
        "Borrar": "Apagar",
        "Borrar %s": "Apagar o %s",
        "c <b>d</b>": None,
        "e &amp; f": "E &amp; F",
    }
    assert {line: memory.exact(line) for line in due} == due
    assert {match.source for match in memory.near("a & b de", 9)} == {"a & b", "de", "e & f"}


PIECES = ["a", " ", "<b>", "</b>", "<br/>", "%s", "{0}", "&amp;", "<", "\1", "\2", "0"]


@given(*[st.lists(st.sampled_from(PIECES), max_size=6).map("".join)] * 3)
def test_a_match_by_its_tags_has_those_of_the_line(source, target, line):
    memory = memory_of([(f"x{source}x", f"y{target}y")])
    assert memory.exact(f"x{source}x") == f"y{target}y"
    if line.replace(" ", "") != source.replace(" ", "") and (found := memory.exact(f"x{line}x")):
        assert [*map(found.count, PIECES[2:7])] == [*map(line.count, PIECES[2:7])]
