"""A Moses model as people have it: tuned by mert-moses.pl, with binary files and compact tables."""

import json
import shutil
from dataclasses import replace

import pytest

import nmtsmt
from nmtsmt.core.errors import InputError, MissingDependencyError
from nmtsmt.core.lines import read_lines
from nmtsmt.core.process import run_program
from nmtsmt.moses_wrappers.lmplz import run_build_binary
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.parts.given_smt import copy_model
from nmtsmt.recipes.plan import plan
from nmtsmt.smt.ini import read_ini
from nmtsmt.smt.moses_decoder import MosesDecoder

COMPACTORS = ("bin/processPhraseTableMin", "bin/processLexicalTableMin")
RECIPE = """
base: wmt19
source: es
target: en
report: false
data: {tests: [dev]}
nmt: {enabled: false}
smt: {engine: moses, nbest: 5}
rerank: {features: [LEX, LM, LEN]}
"""
INI = """\
# MERT optimized configuration
# decoder /opt/moses/bin/moses
[input-factors]
0

[mapping]
0 T 0

[distortion-limit]
6

[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryCompact name=TranslationModel0 num-features=4 path=phrases input-factor=0 \
output-factor=0
LexicalReordering name=LexicalReordering0 num-features=8 type=hier-mslr-bidirectional-fe-allff \
input-factor=0 output-factor=0 path=reordering
OpSequenceModel name=OpSequenceModel0 num-features=5 path=operationLM.bin
Distortion
KENLM name=LM0 factor=0 path=lm.arpa order=3

[s]
0

[dl]
4

[weight]
UnknownWordPenalty0= 1
WordPenalty0= -1
PhrasePenalty0= 0.2
TranslationModel0= 0.2 0.2 0.2 0.2
LexicalReordering0= 0.3 0.3 0.3 0.3 0.3 0.3 0.3 0.3
OpSequenceModel0= 0.08 -0.02 0.02 -0.001 0.03
Distortion0= 0.3
LM0= 0.5
"""


@pytest.fixture
def given(our_model, tmp_path):
    """The folder of INI. Its tables are only placeholders."""
    (folder := tmp_path / "given").mkdir()
    (folder / "moses.ini").write_text(INI)
    for name in ("lm.arpa", "lex.e2f", "lex.f2e"):
        shutil.copy(our_model.with_name(name), folder)
    (folder / "operationLM.bin").write_bytes(b"mmap lm http://kheafield.com/code\0")
    for name in ("phrases.minphr", "reordering.minlexr"):
        (folder / name).write_bytes(b"\0" + name.encode())
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    return folder


@pytest.fixture
def compact(moses, given, richer_model):
    """The same, with the files that Moses' programs make of ``richer_model``."""
    if missing := moses.missing(COMPACTORS):
        pytest.skip(f"needs a Moses that was built with cmph: there is no {missing[0]}")
    tables = {"phrases": "phrase-table.gz", "reordering": "reordering-table.gz"}
    for program, (name, table) in zip(COMPACTORS, tables.items(), strict=True):
        files = ["-in", richer_model.with_name(table), "-out", given / name]
        run_program([moses.program(program), *files, "-threads", 1], cwd=given)
    run_build_binary(moses, richer_model.with_name("osm.arpa"), given / "operationLM.bin")
    return given


def test_what_cannot_read_compact_tables_says_so_before_any_work(
    given, corpus, fake_moses, monkeypatch
):
    def planned(settings):
        settings |= {"data.dir": corpus, "smt.model": given}
        return plan(load_recipe(given.with_name("recipe.yaml"), settings))

    monkeypatch.setenv("MOSES_HOME", str(fake_moses().home))
    with pytest.raises(InputError, match=r"phrases\.minphr.*compact.*smt\.engine=moses"):
        planned({"smt.engine": "builtin"})
    with pytest.raises(InputError, match=r"phrases\.minphr.*Take SMT out"):
        planned({"rerank.features": ["LEX", "SMT"]})


def test_the_model_folder_holds_and_lists_the_compact_tables(
    given, fake_moses, tmp_path, monkeypatch
):
    monkeypatch.setenv("MOSES_HOME", str(fake_moses({"bin/build_binary": 'cp "$1" "$2"'}).home))
    copy_model(tmp_path / "out", given / "moses.ini", [], 16, "moses")
    folder = tmp_path / "out/model/moses"
    tables = [
        feature.file for feature in read_ini(folder / "moses.ini").features if feature.compact
    ]
    assert [table.read_bytes() for table in tables] == [
        b"\0phrases.minphr",
        b"\0reordering.minlexr",
    ]
    listed = json.loads((folder / "model.files.json").read_text())["files"]
    assert {table.name for table in tables} < set(listed)


def test_compact_tables_give_the_lists_of_the_text_tables(moses, compact, richer_model, corpus):
    sources = [*read_lines(corpus / "test.es"), "", "el zzz rojo"]
    ini = read_ini(compact / "moses.ini")
    text = replace(read_ini(richer_model), distortion_limit=4, search={"stack": 0})
    ours, theirs = (MosesDecoder(moses, model).decode(sources, nbest=3) for model in (text, ini))
    assert theirs.texts == ours.texts
    assert theirs.matrix(ours.features) == pytest.approx(ours.values, abs=1e-3)
    assert ours.matrix({"OpSequenceModel0": 5}).any()


def test_the_command_decodes_compact_tables_with_moses(compact, call):
    command, text = ["smt", "decode", "--ini", compact / "moses.ini"], "el gato rojo ve un perro"
    assert call(*command, "--engine", "moses", stdin=text).stdout == "the red cat sees a dog\n"
    result = call(*command, stdin=text)
    assert result.returncode == 2 and "--engine moses" in result.stderr


def test_a_recipe_takes_the_model_and_its_folder_translates(
    compact, corpus, run_inline, tmp_path, monkeypatch
):
    settings = {"data.dir": corpus, "smt.model": compact}
    run_inline(tmp_path / "recipe.yaml", tmp_path / "work", settings)
    moved = shutil.move(tmp_path / "work/model", tmp_path / "moved")
    for folder in (compact, tmp_path / "work"):
        shutil.rmtree(folder)
    sources, references = (list(read_lines(corpus / f"test.{side}")) for side in ("es", "en"))
    assert list(nmtsmt.Translator(moved).translate(sources)) == references
    monkeypatch.delenv("MOSES_HOME")
    with pytest.raises(MissingDependencyError, match="MOSES_HOME is not set"):
        list(nmtsmt.Translator(moved).translate(sources))
