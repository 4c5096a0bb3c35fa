"""Marian models with SentencePiece: finding their files, and refusing them when some are wrong."""

import os

import pytest

from nmtsmt.core.errors import InputError
from nmtsmt.core.output import write_lines
from nmtsmt.nmt.generate import load_search, own_beam
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.npz import write_npz
from nmtsmt.nmt.vocabulary import Vocabulary
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.plan import plan
from nmtsmt.system.scoring import load_feature

sentencepiece = pytest.importorskip("sentencepiece")

TEXTS = {"source": 'el "gato", el perro... no', "target": "o gato, o cão não"}
OPTIONS = "models: [opus.npz]\nvocabs: [opus.vocab.yml, opus.vocab.yml]\nbeam-size: 6\n"


def learn(path, text, **options):
    with path.open("wb") as stream:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([text] * 9),
            model_writer=stream,
            **{"model_type": "bpe", "vocab_size": 28, "hard_vocab_limit": False} | options,
            num_threads=1,
            minloglevel=2,
        )
    model = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return [model.id_to_piece(index) for index in range(model.get_piece_size())]


def save(model, path):
    weights = {name: weight.numpy() for name, weight in model.network.weights.items()}
    write_npz(path, model.network.architecture, weights)


@pytest.fixture
def opus(random_model, tmp_path):
    """An untrained release with one tag."""
    (folder := tmp_path / "opus").mkdir()
    pieces = {piece for side in TEXTS for piece in learn(folder / f"{side}.spm", TEXTS[side])}
    model = random_model(words=[*sorted(pieces - {"</s>", "<unk>"}), ">>por<<"])
    save(model, folder / "opus.npz")
    model.source.vocabulary.save(folder / "opus.vocab.yml")
    (folder / "decoder.yml").write_text(OPTIONS)
    (folder / "preprocess.sh").touch()
    return folder


def load(path):
    return NmtModel.load(path, languages="es-pt")


def test_sources_are_normalised_and_tagged_as_by_the_releases_script(opus):
    model = load(opus)
    tokens = model.source.vocabulary.tokens
    ids = model.source.encode(" el\x07“gato”、 el  perro…")
    assert ids == model.source.encode('el "gato", el perro...')
    assert tokens[ids[0]] == ">>por<<" and model.source.vocabulary.unknown not in ids
    assert model.source.encode(
        " \t"
    ) == [] and model.source.vocabulary.end not in model.source.encode("</s>")
    assert model.target.decode(ids[1:]) == 'el "gato", el perro...'
    (opus / "preprocess.sh").unlink()
    assert model.source.vocabulary.unknown in load(opus).source.encode("“gato”")


def test_other_arrangements_are_found(opus, tmp_path):
    expected = load(opus).source.encode("el perro")
    assert own_beam(opus) == 6
    (opus / "older.npz").touch()
    assert load(opus).source.encode("el perro") == expected
    (opus / "decoder.yml").unlink()
    with pytest.raises(InputError, match=r"several \.npz"):
        load(opus)
    assert load(opus / "opus.npz").source.encode("el perro") == expected
    (opus / "opus.vocab.yml").rename(opus / "vocab.yml")
    (opus / "opus.npz").rename(opus / "model.npz")
    assert load(opus).source.encode("el perro") == expected
    feature = load_feature(f"NMT,model={opus},languages=es-pt", {})
    assert feature.view == "raw"


def test_an_spm_vocabulary_has_its_own_ids_tags_and_bytes(random_model, tmp_path):
    options = {"byte_fallback": True, "vocab_size": 290, "user_defined_symbols": [">>por<<"]}
    pieces = learn(tmp_path / "vocab.spm", TEXTS["target"], eos_piece="<end>", **options)
    save(random_model(words=pieces[2:]), tmp_path / "model.npz")
    model = load(tmp_path)
    own = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "vocab.spm"))
    assert model.source.encode("o 猫") == own.encode(">>por<< o 猫")
    assert model.target.vocabulary.end == own.eos_id() == 2
    assert model.target.decode([*own.encode("o 猫"), own["<0x0A>"], *own.encode("o")]) == "o 猫 o"
    learn(tmp_path / "vocab.spm", TEXTS["target"])
    with pytest.raises(InputError, match=r"vocab\.spm: it has \d+ pieces, and the network has"):
        load(tmp_path)


def test_a_listed_vocabulary_skips_repeats_as_marian_does(tmp_path):
    write_lines(tmp_path / "a.vocab", ["<unk>", "<s>", "</s>", "a: 1", "<s>", "#"])
    assert Vocabulary.load(tmp_path / "a.vocab").tokens == ["<unk>", "<s>", "</s>", "a: 1", "#"]


@pytest.mark.parametrize("lost", ["source.spm", "target.spm", "source.spm target.spm"])
def test_it_never_runs_without_its_piece_models(lost, opus):
    for name in lost.split():
        (opus / name).unlink()
    with pytest.raises(InputError, match=f"{lost.split()[0]}: is missing"):
        NmtModel.load(opus)


def test_wrong_piece_models_are_refused(opus):
    (opus / "target.spm").write_text("text")
    with pytest.raises(InputError, match=r"target\.spm: .* not a SentencePiece model"):
        load(opus)
    for side in TEXTS:
        learn(opus / f"{side}.spm", "кошка и собака")
    with pytest.raises(InputError, match=r"not those of opus\.vocab\.yml"):
        load(opus)
    for side in TEXTS:
        (opus / f"{side}.spm").rename(opus / f"{side}-2.spm")
    with pytest.raises(InputError, match="which side"):
        load(opus)
    (opus / "source.bpe").touch()
    with pytest.raises(InputError, match="its own scripts"):
        load(opus)
    with pytest.raises(InputError, match="Unpack"):
        load(opus / "opus.zip")


def test_no_path_leaves_the_folder(opus, tmp_path):
    outside = (opus / "opus.vocab.yml").rename(tmp_path / "v.yml")
    (opus / "decoder.yml").write_text("models: [../other.npz]\nvocabs: [../v.yml, ../v.yml]\n")
    with pytest.raises(InputError, match="leaves the model folder"):
        load(opus)
    (opus / "v.yml").symlink_to(outside)
    with pytest.raises(InputError, match="link that leaves"):
        load(opus)
    (opus / "v.yml").unlink()
    (opus / "decoder.yml").unlink()
    os.mkfifo(opus / "decoder.yml")
    with pytest.raises(InputError, match="neither a file nor a folder"):
        load(opus)


def test_it_forms_no_ensemble_with_a_model_of_words(opus, trained):
    with pytest.raises(InputError, match="with and without SentencePiece"):
        load_search([opus, trained], 2, 1, languages="es-pt")


def test_a_recipe_stops_before_its_run(opus, tmp_path):
    for name in ("train.es", "train.pt", "dev.es", "dev.pt", "test.es", "test.pt", "mono.pt"):
        (tmp_path / name).write_text("a\n")
    settings = [f"data.dir={tmp_path}", f"pretrained.opus.path={opus}"]
    with pytest.raises(InputError, match="does not know fr"):
        plan(load_recipe("wmt19", [*settings, "pretrained.opus.languages=es-fr"]))
    for name in ("source.spm", "target.spm", "decoder.yml", "preprocess.sh"):
        (opus / name).unlink()
    with pytest.raises(InputError, match=r"source\.spm: is missing"):
        plan(load_recipe("wmt19", settings))
