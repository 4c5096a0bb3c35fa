import gzip
import os
import random
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmtsmt.core.errors import InputError
from nmtsmt.smt.compile import compile_model, compile_table
from nmtsmt.smt.decoder import Decoder
from nmtsmt.smt.ini import PHRASE_TABLE, Feature, default_ini
from nmtsmt.smt.lm.model import LanguageModel

SENTENCE = ["la casa verde"]


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def totals(ini):
    return Decoder.load(ini).decode(SENTENCE, nbest=9).totals.tolist()


def test_a_compiled_folder_stands_alone(toy_model, tmp_path):
    expected = totals(toy_model)
    compile_model(compile_model(toy_model, tmp_path / "first"), tmp_path / "second")
    shutil.rmtree(toy_model.parent)
    shutil.rmtree(tmp_path / "first")
    (tmp_path / "second").rename(tmp_path / "moved")
    assert totals(tmp_path / "moved" / "moses.ini") == expected


def test_compiling_never_replaces_the_text_model(toy_model):
    with pytest.raises(InputError, match="is an input"):
        compile_model(toy_model, toy_model.parent)
    assert toy_model.with_name("phrases").exists()


def test_bom_crlf_gzip_and_no_final_newline(toy_model):
    expected = totals(toy_model)
    for name in ("phrases", "reordering", "lm.arpa"):
        file = toy_model.with_name(name)
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    table = toy_model.with_name("phrases")
    table.with_suffix(".gz").write_bytes(gzip.compress(table.read_bytes()))
    table.unlink()
    assert totals(toy_model) == expected


def test_a_shuffled_table_larger_than_the_buffer(tmp_path):
    lines = [f"s{i % 9000} ||| t{i} ||| {1 / (i + 1)}\n" for i in range(60_000)]
    random.Random(0).shuffle(lines)
    (tmp_path / "pt").write_text("".join(lines))
    feature = Feature(PHRASE_TABLE, "Table", 1, tmp_path / "pt")
    compile_table(feature, tmp_path / "small", buffer_mib=1, threads=2)
    compile_table(feature, tmp_path / "large")
    assert (tmp_path / "small").read_bytes() == (tmp_path / "large").read_bytes()
    decoder = Decoder(default_ini(tmp_path / "small", None, [], 0, scores=1))
    found = decoder.decode([f"s{i}" for i in range(0, 9000, 9)], nbest=20)
    assert found.lists() == [[f"t{j}" for j in range(i, 60_000, 9000)] for i in range(0, 9000, 9)]


def test_the_cache_is_reused_renewed_and_cleared(toy_model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def cached():
        return {(file, file.stat().st_ino) for file in (tmp_path / "cache").rglob("*.bin")}

    beside = set(toy_model.parent.iterdir())
    totals(toy_model)
    first = cached()
    totals(toy_model)
    assert cached() == first
    assert set(toy_model.parent.iterdir()) == beside

    table = toy_model.with_name("phrases")
    before = table.stat()
    edit(table, b"||| verde |||", b"||| green |||")
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Decoder.load(toy_model).decode(["verde"]).texts == ["green"]
    assert len(cached()) == 3

    totals(toy_model.parent.rename(tmp_path / "moved") / "moses.ini")
    assert len(cached()) == 3


def test_a_cache_that_cannot_be_written(toy_model, monkeypatch):
    expected = totals(toy_model)
    monkeypatch.setenv("XDG_CACHE_HOME", str(toy_model))
    assert totals(toy_model) == expected


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("phrases", b"0.8 0.7 0.6", b"0.8 -- 0.6", "line 2: a score of TranslationModel0 is '--'"),
        ("phrases", b"0.8 0.7 0.6", b"0.8 nan 0.6", "line 2: .* not a finite number"),
        ("phrases", b"0.8 0.7 0.6", b"0.8 -0.7 0.6", "line 2: .* is negative"),
        ("phrases", b"0.8 0.7 0.6", b"0.8 0.6", "line 2: .* needs 4 scores, and there are 3"),
        ("phrases", b"verde ||| verde |||", b"verde |||", "line 3: expected 'source"),
        ("phrases", b"verde ||| verde", b"||| verde", "line 3: the source phrase is empty"),
        ("phrases", b"lar", b"caf\xe9", "line 6: the file is not UTF-8"),
        ("reordering", b"0.5 0.3", b"inf 0.3", "line 2: a score of LexicalReordering0 is 'inf'"),
        ("lm.arpa", b"-0.7\ta", b"nan\ta", "line 9: the log probability is 'nan'"),
        ("lm.arpa", b"-0.7\ta", b"0.7\ta", "line 9: the log probability is above 0"),
        ("lm.arpa", b"ngram 2=4", b"ngram 2=5", "line 21: .* promises 5 2-grams, and there are 4"),
        ("lm.arpa", b"ngram 2=4", b"ngram 2=3", "line 19: .* promises 3 2-grams"),
        ("lm.arpa", b"\ta casa", b"\tcasa verde", "line 18: this n-gram is listed twice"),
        ("lm.arpa", b"\ta casa", b"\tb casa", "line 17: this n-gram without its last word"),
        ("lm.arpa", b"\ta casa", b"\ta", "line 17: expected 2 words"),
        ("lm.arpa", b"\\end\\", b"", "line 21: the file stops here"),
        ("lm.arpa", b"\\data\\", b"", "is not an ARPA file"),
    ],
)
def test_damaged_text_stops_with_file_and_line(toy_model, tmp_path, name, old, new, message):
    edit(toy_model.with_name(name), old, new)
    with pytest.raises(InputError, match=f"{name}[,:] {message}"):
        compile_model(toy_model, tmp_path / "out")
    assert [file.name for file in tmp_path.iterdir()] == ["toy"]


def test_empty_and_missing_files(toy_model):
    toy_model.with_name("phrases").write_text("")
    with pytest.raises(InputError, match="phrases: the table is empty"):
        Decoder.load(toy_model)
    toy_model.with_name("lm.arpa").unlink()
    with pytest.raises(InputError, match="LM0 needs this file"):
        Decoder.load(toy_model)


def test_an_arpa_file_without_unk(toy_model):
    arpa = toy_model.with_name("lm.arpa")
    edit(arpa, b"-2\t<unk>\t0\n", b"")
    edit(arpa, b"1=8", b"1=7")
    assert LanguageModel(arpa).score(["b"]) / np.log(10) == pytest.approx([-101.1])


@pytest.mark.parametrize("name", ["phrases0.bin", "reordering0.bin", "lm0.bin"])
def test_truncated_and_newer_compiled_files(toy_model, tmp_path, name):
    ini = compile_model(toy_model, tmp_path / "out")
    ini.with_name("model.files.json").unlink()
    whole = ini.with_name(name).read_bytes()
    cases = [(whole[:-8], "is damaged"), (whole[:10], "is damaged")]
    for content, message in [*cases, (whole[:8] + b"\x63" + whole[9:], "has format version 99")]:
        ini.with_name(name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: {message}"):
            Decoder.load(ini)


@given(seed=st.integers(0, 10**6))
def test_damaged_compiled_files_never_crash(toy_model, tmp_path, seed):
    rng = random.Random(seed)
    shutil.rmtree(tmp_path / "out", ignore_errors=True)
    ini = compile_model(toy_model, tmp_path / "out")
    ini.with_name("model.files.json").unlink()
    file = rng.choice(sorted(ini.parent.glob("*.bin")))
    content = bytearray(file.read_bytes())
    for _ in range(rng.randint(1, 12)):
        content[rng.randrange(16, len(content))] = rng.choice([0, 1, 127, 255])
    file.write_bytes(content)
    try:
        decoder = Decoder.load(ini)
        assert decoder.decode(SENTENCE, nbest=9).texts
        assert np.isfinite(decoder.force(SENTENCE, [["o lar verde"]])).all()
    except InputError as error:
        assert file.name in str(error)
