import shutil
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from nmtsmt.cli.main import build_app
from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest
from nmtsmt.core.nbest_io import read_nbest
from nmtsmt.nmt.generate import load_search
from nmtsmt.nmt.huggingface.folder import save_folder
from nmtsmt.nmt.huggingface.loading import is_huggingface
from nmtsmt.nmt.huggingface.model import HuggingFaceModel
from nmtsmt.nmt.huggingface.search import beam_search, sample
from nmtsmt.system.scoring import Scorer
from nmtsmt.system.views import Views

LANGUAGES = {"opus": None, "opus-many": "spa-por", "nllb": "spa_Latn-por_Latn", "m2m": "es-pt"}
LANGUAGES |= {"mbart": "es_XX-pt_XX", "madlad": "es-pt"}
SOURCES = ["el gato come pan", "", "perro"]


def by_transformers(network, tokenizer, source, target, unscored=0):
    """The log probability as transformers' own training loss has it."""
    batch = tokenizer(source, text_target=target, return_tensors="pt")
    with torch.no_grad():
        logits = network(**batch).logits[0].log_softmax(1)
    return float(logits.gather(1, batch["labels"].T)[unscored:].sum())


@pytest.mark.parametrize("kind", LANGUAGES)
def test_scores_are_those_of_transformers_with_the_right_tags(kind, tiny):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tagged = kind in ("nllb", "m2m", "mbart")
    codes = LANGUAGES[kind].split("-") if tagged else []
    options = dict(zip(("src_lang", "tgt_lang"), codes, strict=False))
    tokenizer = AutoTokenizer.from_pretrained(tiny(kind), **options)
    network = AutoModelForSeq2SeqLM.from_pretrained(tiny(kind))
    prefix = {"opus-many": ">>por<< ", "madlad": "<2pt> "}.get(kind, "")
    lists = [["gato come pão", "cão", ""], ["casa"], ["cão verde"]]
    expected = [
        by_transformers(network, tokenizer, prefix + source, text, int(tagged))
        for source, texts in zip(SOURCES, lists, strict=True)
        for text in texts
    ]
    model = HuggingFaceModel.load(tiny(kind), LANGUAGES[kind])
    scores, counts = model.score(SOURCES, lists, threads=1)
    assert scores == pytest.approx(expected, abs=1e-3)
    assert counts.tolist() == [4, 2, 1, 2, 3]


@pytest.mark.parametrize("kind", LANGUAGES)
def test_a_list_has_plain_text_in_order_and_its_scores(kind, tiny):
    model = HuggingFaceModel.load(tiny(kind), LANGUAGES[kind])
    nbest = beam_search(model, SOURCES, 3, 2, threads=1, first_id=7)
    assert nbest.first_id == 7 and nbest.sizes.tolist() == [2, 1, 2]
    assert nbest.texts[2] == "" and nbest.totals[0] >= nbest.totals[1]
    assert nbest.texts[0] and not set("<>_▁") & set("".join(nbest.texts))
    scores, _ = model.score(SOURCES[:1], nbest.lists()[:1], threads=1)
    assert nbest.values[:2, 0] == pytest.approx(scores, abs=1e-3)


def test_samples_depend_on_the_seed_and_the_text_alone(tiny):
    model = HuggingFaceModel.load(tiny("opus"))
    whole = sample(model, SOURCES, 4, top_p=0.9, threads=1).lists()
    assert sample(model, SOURCES[2:], 4, top_p=0.9, threads=1, first_id=9).lists() == whole[2:]
    assert sample(model, SOURCES[2:], 4, top_p=0.9, seed=2**64 + 1).lists() != whole[2:]
    assert len(set(whole[0])) > 1
    assert len(set(sample(model, SOURCES[2:], 4, epsilon=0.99, threads=1).texts)) == 1


def test_long_lines_are_cropped_with_a_warning(tiny, caplog):
    model, long = HuggingFaceModel.load(tiny("opus")), "gato " * 2000
    assert beam_search(model, ["el", long, "pan"], 1, threads=1).sizes.tolist() == [1, 1, 1]
    assert "Line 2 has 2001 subwords" in caplog.text
    assert model.score(["el"], [[long]], threads=1)[1].tolist() == [64]
    assert "translation of line 1" in caplog.text


@pytest.mark.parametrize(
    ("kind", "languages", "message"),
    [
        ("nllb", None, "needs to be told"),
        ("nllb", "es-zh", "zho_Hans or zho_Hant"),
        ("madlad", None, "needs to be told.*es, pt, zh, zh_Hant"),
        ("madlad", "es-ca", "does not know ca"),
        ("mbart", "es-zh-TW", "does not know zh-TW"),
        ("m2m", "es-xx", "does not know xx"),
        ("opus-many", "es-fr", "glg, por"),
        ("opus", "es", "not a pair"),
    ],
)
def test_wrong_languages_are_explained(kind, languages, message, tiny):
    with pytest.raises(InputError, match=message):
        HuggingFaceModel.load(tiny(kind), languages)


@pytest.mark.parametrize(
    ("kind", "languages", "source", "prompt"),
    [
        ("madlad", "spa_Latn-zh-TW", "▁ <2zh_Hant> ▁el ▁ <unk> </s>", "<unk>"),
        ("mbart", "es-pt-BR", "es_XX ▁el ▁ <unk> </s>", "</s> pt_XX"),
        ("opus-many", "es-gl", ">>glg<< ▁el <unk> </s>", "<pad>"),
    ],
)
def test_usual_codes_become_the_models_tags(kind, languages, source, prompt, tiny):
    model = HuggingFaceModel.load(tiny(kind), languages)
    names = model.tokenizer.convert_ids_to_tokens
    assert names(model.source_ids(["el 猫"])[0]) == source.split()
    assert names(model.prompt) == prompt.split()


def test_madlad_keeps_its_own_output_layer_in_a_copy(tiny, tmp_path):
    """The published checkpoint has no shared.weight, which some transformers fill from lm_head."""
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(tiny("madlad"), tmp_path / "published")
    saved = load_file(tiny("madlad") / "model.safetensors")
    renamed = {k.replace("shared", "decoder.embed_tokens"): v for k, v in saved.items()}
    save_file(renamed, folder / "model.safetensors", {"format": "pt"})
    save_folder(HuggingFaceModel.load(folder, "es-pt"), "es-pt", tmp_path / "copy")
    network = HuggingFaceModel.load(tmp_path / "copy").network
    assert not saved["lm_head.weight"].equal(saved["shared.weight"])
    assert network.lm_head.weight.equal(saved["lm_head.weight"])
    assert network.get_encoder().embed_tokens.weight.equal(saved["shared.weight"])
    assert not network.config.scale_decoder_outputs


def test_mbart_25_is_refused(tiny, tmp_path):
    from transformers import MBartTokenizer

    shutil.copytree(tiny("mbart"), tmp_path, dirs_exist_ok=True)
    entries = [(name, 0.0) for name in ("<s>", "<pad>", "</s>", "<unk>", "▁", "▁el", "▁gato")]
    MBartTokenizer(vocab=entries).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not mBART-50's"):
        HuggingFaceModel.load(tmp_path, "es-en")


def test_names_are_told_from_mistyped_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("work").mkdir()
    assert is_huggingface("google-t5/t5-small")
    assert not any(map(is_huggingface, ["work", "work/l2r", "run1", "a/m.npz", "a/b/c", "/a"]))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_model_runs_no_code_and_must_be_whole(tiny, tmp_path):
    folder, mark = shutil.copytree(tiny("opus"), tmp_path / "model"), tmp_path / "ran"
    weights = HuggingFaceModel.load(folder).network.state_dict()
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    assert HuggingFaceModel.load(folder).score(["el"], [["cão"]])[0] < 0
    del weights["model.encoder.layers.0.fc1.weight"]
    for content, message in ((weights, "lacks the weights"), (Touch(mark), "cannot be loaded")):
        torch.save(content, folder / "pytorch_model.bin")
        with pytest.raises(InputError, match=message):
            HuggingFaceModel.load(folder)
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w')")
    (folder / "config.json").write_text('{"model_type":"own","auto_map":{"AutoConfig":"own.C"}}')
    with pytest.raises(InputError, match="cannot be loaded"):
        HuggingFaceModel.load(folder)
    assert not mark.exists()


def test_a_folder_without_a_tokeniser_or_of_another_kind_is_refused(tiny, tmp_path):
    from transformers import GPT2Config, T5Config, T5ForConditionalGeneration

    config = T5Config(vocab_size=9, d_model=4, d_kv=2, d_ff=4, num_layers=1, num_heads=2)
    T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no tokeniser"):
        HuggingFaceModel.load(tmp_path)
    GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="is a gpt2 model"):
        HuggingFaceModel.load(tmp_path)


def test_other_uses_are_refused(tiny):
    folder = tiny("opus")
    with pytest.raises(InputError, match="ensemble"):
        load_search([folder, folder], 2, 1)
    with pytest.raises(InputError, match="--l2r"):
        Scorer.load(r2l=[folder])
    with pytest.raises(InputError, match="raw text"):
        Scorer.load(l2r=[folder], tokenized=True)
    with pytest.raises(InputError, match="--lang has no effect"):
        Scorer.load(languages="es-pt", tokenized=True)


def test_raw_features_get_raw_text_and_the_others_tokens():
    from nmtsmt.features.base import PairFeature
    from nmtsmt.text.processor import TextPair, TextProcessor

    class Words(PairFeature):
        def __init__(self, name, view):
            self.name, self.view = name, view

        def score(self, sources, hypotheses):
            return [len(sources[0].split() + hypotheses[0][0].split())]

    text = TextPair(TextProcessor("es", None), TextProcessor("pt", None))
    scorer = Scorer([Words("tokens", "words"), Words("raw", "raw")], Views({"words": text}.get))
    scored = scorer.score(NBest.from_lists([["Olá, gato."]]), ["Hola, gato."])
    assert (scored.feature("raw").item(), scored.feature("tokens").item()) == (4, 8)


def test_rescoring_t5_gives_the_generators_scores_back(tmp_path):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("sentencepiece")
    name, sources = "google-t5/t5-small", ["The house is wonderful.", "", "I like cats."]
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    except OSError:
        pytest.skip(f"needs {name} from the Hugging Face Hub")
    (tmp_path / "source").write_text("".join(f"{line}\n" for line in sources))

    def run(out, *arguments):
        arguments = [*map(str, arguments), "--lang", "en-de", "--threads", "1"]
        stdin = (tmp_path / "source").read_bytes()
        result = CliRunner().invoke(build_app(), arguments, stdin, catch_exceptions=False)
        (tmp_path / out).write_bytes(result.stdout_bytes)
        return read_nbest(tmp_path / out)

    run("list", "nmt", "generate", "--model", name, "--nbest", 3, "--beam", 3)
    files = ("--nbest", tmp_path / "list", "--source", tmp_path / "source")
    scored = run("scored", "score", *files, "--l2r", name)
    assert scored.sizes.tolist() == [3, 1, 3] and scored.texts[0] == "Das Haus ist wunderbar."
    filled = [0, 1, 2, 4, 5, 6]
    assert scored.feature("L2R1")[filled] == pytest.approx(scored.feature("F0")[filled], abs=1e-3)

    # Both come from our scorer, so they are also held against transformers' own beam search.
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    own = network.generate(
        **tokenizer(f"translate English to German: {sources[0]}", return_tensors="pt"),
        num_beams=3,
        max_new_tokens=20,
        output_scores=True,
        return_dict_in_generate=True,
    )
    assert scored.totals[0] == pytest.approx(own.sequences_scores.item(), abs=1e-3)
