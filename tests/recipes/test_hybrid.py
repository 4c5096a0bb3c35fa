"""The recipe hybrid-small, and the keys that make its phrase-based model richer."""

import math
import random

import pytest

import nmtsmt
from nmtsmt.core.errors import InputError
from nmtsmt.core.output import write_lines
from nmtsmt.features.language_model import LanguageModelFeature
from nmtsmt.features.phrase_based import PhraseBasedFeature
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.run import dry_run
from nmtsmt.smt.markup import ForcedPhrase, MarkedSentence
from nmtsmt.smt.phrases.tables import PHRASE_TABLE, write_tables
from nmtsmt.smt.settings import TrainingSettings
from nmtsmt.smt.spelling.decoder import load_model
from nmtsmt.smt.spelling.rare_words import RareWordTable, learn_rare_words

from .conftest import write_corpus

SMALL = {
    "nmt.enabled": False,
    "report": False,
    "rerank.features": "LM,SMT,LEN",
    "smt.training.alignment.model": "fast_align",
    "smt.training.buffer_mib": 16,
    "smt.word_classes": 8,
    "smt.tuning.iterations": 2,
}


def lines(path):
    return list(nmtsmt.read_lines(path))


@pytest.fixture(scope="module")
def work(tmp_path_factory, run_inline):
    """A run on text with many nouns that end in -ción and -ção, each of them seen once."""
    folder, generator = tmp_path_factory.mktemp("hybrid"), random.Random(0)
    data = write_corpus(folder / "data")
    for name, count in {"train": 150, "dev": 12, "test": 5}.items():
        syllables = [first + second for first in "bdlmnprst" for second in "aeiou"]
        stems = ["".join(generator.choices(syllables, k=3)) for _ in range(count)]
        for language, pattern in {"es": "El gato ve {}ción.", "pt": "O gato vê {}ção."}.items():
            path = data / f"{name}.{language}"
            write_lines(path, [*lines(path), *map(pattern.format, stems)])
    run_inline("hybrid-small", folder / "work", SMALL | {"data.dir": data})
    return folder / "work"


@pytest.mark.parametrize("system", ["smt", "combined"])
def test_unknown_words_are_respelt_in_the_run_and_by_its_model(work, system):
    output = lines(work / f"outputs/{system}.test.txt")
    assert output == lines(work / "sets/reference.test.txt")
    translator = nmtsmt.Translator(work / "model")
    assert list(translator.translate(lines(work / "sets/source.test.txt"), system)) == output


@pytest.mark.parametrize(
    ("word", "expected"),
    [("Perro", "Cão"), ("PERRO", "CÃO"), ("Manoción", "Manoción"), ("x2ción", "x2ción")],
)
def test_other_cases_are_translated_and_names_are_copied(work, word, expected):
    best = load_model(work / "model/smt").decode([f"el gato ve un {word} rojo ."])
    assert best.texts[0] == f"o gato vê um {expected} vermelho ."


@pytest.mark.parametrize("mode", ["exclusive", "constraint"])
def test_a_forced_phrase_overrules_the_spelling(work, mode):
    marked = MarkedSentence("el gato ve manoción .", [ForcedPhrase(3, 4, "isto")], mode=mode)
    best = load_model(work / "model/smt").decode([marked, marked.text, ""])
    assert list(best.texts) == ["o gato vê isto .", "o gato vê manoção .", ""]


def test_the_features_give_the_decoders_own_values(work):
    source, decoder = "el gato ve manoción .", load_model(work / "model/smt")
    best = decoder.decode([source])
    forced = PhraseBasedFeature(work / "model/smt").score([source], [list(best.texts)])
    assert forced[0] == pytest.approx([*best.matrix(decoder.features)[0], 0, 0, 0], abs=1e-3)
    fluency = LanguageModelFeature(work / "model/smt", count=2).score([source], [list(best.texts)])
    lms = dict.fromkeys(["LM0", "ClassLM0"], 1)
    assert fluency == pytest.approx(best.matrix(lms))


def test_count_scores_follow_from_the_counts(tmp_path):
    write_lines(tmp_path / "s", ["a b", "a", *["a b"] * 70, "c"])
    write_lines(tmp_path / "t", ["x y", "z", *["x y"] * 70, "z"])
    write_lines(tmp_path / "links", ["0-0 1-1", "0-0", *["0-0 1-1"] * 70, "0-0"])
    files = [tmp_path / name for name in ("s", "t", "links")]
    write_tables(*files, tmp_path, TrainingSettings(buffer_mib=16), 1, count_scores=True)
    rows = [line.split(" ||| ") for line in lines(tmp_path / PHRASE_TABLE)]
    assert len(rows) == 5
    for row in rows:
        target, source, pair = map(int, row[4].split())
        found = [-math.log(float(score)) for score in row[2].split()[4:]]
        assert found == pytest.approx(
            [int(pair == 1), pair**-0.5, source**-0.5, target**-0.5], abs=1e-5
        )


def test_without_like_words_only_other_cases_are_offered(tmp_path, caplog):
    write_lines(tmp_path / "s", ["perro"])
    write_lines(tmp_path / "t", ["cão"])
    write_lines(tmp_path / "lex.f2e", ["cão perro 1.0"])
    learn_rare_words(tmp_path / "s", tmp_path / "t", None, tmp_path, tmp_path, 1)
    assert "none is respelt" in caplog.text
    offered = [line.split(" ||| ")[:2] for line in RareWordTable(tmp_path).lines(["Perro", "can"])]
    assert offered == [["Perro", "Perro"], ["Perro", "Cão"], ["can", "can"]]


@pytest.mark.parametrize("key", ["word_classes", "count_scores", "spelling"])
def test_moses_refuses_what_it_lacks(key):
    assert not getattr(load_recipe("hybrid-small", ["smt.engine=moses"]).smt, key)
    with pytest.raises(InputError, match=f"moses has no {key}"):
        load_recipe("hybrid-small", ["smt.engine=moses", f"smt.{key}=1"])


def test_only_close_languages_are_respelt_and_searched_narrowly():
    close, distant = (load_recipe("hybrid-small", [f"target={code}"]).smt for code in ("pt", "ja"))
    assert (close.spelling, distant.spelling) == (True, False)
    assert close.search.cube_pruning < distant.search.cube_pruning


def test_without_smt_none_is_trained(data):
    steps = dry_run("hybrid-small", data / "w", {"data.dir": data, "smt.enabled": False})
    assert not [step.name for step, _ in steps if step.name.startswith("smt")]


def test_the_operation_models_order_can_be_typed():
    assert load_recipe("demo", ["smt.training.osm_order=4"]).smt.training.osm_order == 4
    with pytest.raises(InputError, match="must be 2 to 6, or 0"):
        load_recipe("demo", ["smt.training.osm_order=1"])


def test_a_list_does_not_depend_on_the_other_sentences(work):
    decoder, plain = load_model(work / "model/smt"), "el gato rojo ve un perro viejo ."
    alone, together = (decoder.decode(texts, nbest=5) for texts in ([plain], [plain, "manoción"]))
    assert alone.totals == pytest.approx(together.totals[together.rows(0)])


def test_as_a_generator_knn_leaves_most_of_the_vote_to_the_model():
    assert min(load_recipe("hybrid-small", []).knn.weights) > 0.5
    assert max(load_recipe("hybrid-small", ["knn.enabled=true"]).knn.weights) <= 0.5
