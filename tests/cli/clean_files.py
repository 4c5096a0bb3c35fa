"""Three segments in every form that a command reads, and small models to go with them."""

import shutil

import numpy as np
import pytest

from nmtsmt import Scorer, fit_combiner, read_nbest, train_lm, train_smt, write_weights
from nmtsmt.core.weights import Weights
from nmtsmt.nmt.architecture import OUTPUT_BIAS, Architecture
from nmtsmt.nmt.npz import write_npz
from nmtsmt.nmt.settings import ModelSettings
from nmtsmt.nmt.vocabulary import Vocabulary
from nmtsmt.smt.compile import compile_model
from nmtsmt.system.description import Description, GeneratorSpec, SelectorSpec, Spec
from nmtsmt.text.processor import TextPair, TextProcessor

SOURCE = ["el niño come pan", "la niña bebe té", "el gato bebe agua"]
REFERENCE = ["o menino come pão", "a menina bebe chá", "o gato bebe água"]
SYSTEMS = {
    "a": ["o menino come pão", "a menina toma chá", "um gato bebe água"],
    "b": ["o rapaz come pão", "a menina bebe chá", "o gato bebe água"],
    "c": ["o menino come bolo", "uma menina bebe chá", "o gato bebe leite"],
}


def nbest(*names):
    return [
        f"{segment} ||| {SYSTEMS[name][segment]} ||| F0= -{rank} G= {len(name)} 2 ||| -{rank}"
        for segment in range(3)
        for rank, name in enumerate(names, 1)
    ]


TEXTS = {
    "src": SOURCE,
    "ref": REFERENCE,
    "links": ["0-0 1-1 2-2 3-3"] * 3,
    **{f"{name}.txt": lines for name, lines in SYSTEMS.items()},
    "flat": [text for texts in zip(*SYSTEMS.values(), strict=True) for text in texts],
    "x.nbest": nbest("a", "b", "c"),
    "y.nbest": nbest("c"),
    "es.vec": ["4 2", "come 1 0.5", "niño 0.25 -1", "bebe -1 0.125", "té 0.5 0.5"],
    "pt.vec": ["4 2", "come 0.5 1", "menino -1 0.25", "bebe 0.125 -1", "chá 0.5 0.5"],
    "pairs.tsv": list(map("\t".join, zip(SOURCE, REFERENCE, strict=True))),
}
"""The user's text, which --encoding applies to."""


def write_files(folder):
    """The texts, and the models that need no optional package."""
    for name, lines in {**TEXTS, "weights": ["F0= 1", "G= 0 0"]}.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    source, reference, lm = folder / "src", folder / "ref", folder / "lm.arpa"
    train_lm([reference], lm, order=2)
    ini = train_smt(source, reference, lm, folder / "smt", folder / "links")
    fit_combiner(SYSTEMS, SOURCE, [REFERENCE], "pt").save(folder / "combiner")
    write_model(folder / "model", ini, read_nbest(folder / "x.nbest"))


def write_model(model, ini, lists):
    """A model folder whose network is random, but soon ends each sentence."""
    compile_model(ini, model / "smt")
    shutil.copytree(ini.parent, model / "lex", ignore=shutil.ignore_patterns("*.gz", "*.ini"))
    vocabulary = Vocabulary(["</s>", "<unk>", *sorted({*" ".join(SOURCE + REFERENCE).split()})])
    vocabulary.save(model / "nmt/vocab.yml")
    shape = ModelSettings(width=8, feed_forward=8, heads=2, encoder_layers=1, decoder_layers=1)
    architecture = Architecture(shape, len(vocabulary), len(vocabulary))
    generator = np.random.default_rng(0)
    arrays = {
        name: generator.normal("scale" in name, 0.3, size).astype(np.float32)
        for name, size in architecture.shapes().items()
    }
    arrays[OUTPUT_BIAS][0, vocabulary.end] = 5
    write_npz(model / "nmt/model.npz", architecture, arrays)
    for place in ("text", "nmt/text"):
        TextPair(TextProcessor("es"), TextProcessor("pt")).save(model / place)
    models = {
        "NEURAL": ("NMT", "nmt"),
        "LEX": ("LEX", "lex"),
        "LM": ("LM", "smt"),
        "SMT": ("SMT", "smt"),
    }
    generators = [
        ("smt", "smt", {"model": "smt"}, {"search": {"stack_size": 5}, "nbest": 2}),
        ("beam", "nmt", {"models": ["nmt"]}, {"beams": [2], "normalize": 0}),
    ]
    Description(
        source_language="es",
        target_language="pt",
        generators=tuple(
            GeneratorSpec(
                kind=kind, name=name, system=name, view="words", files=files, settings=own
            )
            for kind, name, files, own in generators
        ),
        features=tuple(
            Spec(kind=kind, name=name, view="words", files={"model": place})
            for name, (kind, place) in models.items()
        ),
        selectors=(
            SelectorSpec(
                kind="linear",
                name="combined",
                view="words",
                files={"weights": "weights.txt"},
                lists=("smt", "nmt"),
                features=tuple(models),
            ),
        ),
        best="combined",
    ).save(model)
    (model / "weights.txt").touch()
    added = Scorer.load(model).score(lists, SOURCE).features.items()
    weights = {name: [name == "SMT"] * size for name, size in added if name not in lists.features}
    write_weights(model / "weights.txt", Weights(weights))


def write_datastore(folder):
    pytest.importorskip("faiss")
    from nmtsmt.nmt.knn.files import build_from_files
    from nmtsmt.nmt.knn.settings import IndexSettings

    pair = folder / "src", folder / "ref"
    build_from_files(folder / "model/nmt", pair, folder / "store", IndexSettings(), 1)


def write_reranker(folder):
    """DrNMT, on a random encoder of one layer."""
    transformers = pytest.importorskip("transformers")
    from nmtsmt.selection.drnmt.lists import ListFiles
    from nmtsmt.selection.drnmt.settings import DrnmtSettings
    from nmtsmt.selection.drnmt.train import train_drnmt

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "o", "a", "bebe", "come", "gato"]
    encoder = folder / "encoder"
    transformers.BertTokenizer(vocab={w: n for n, w in enumerate(words)}).save_pretrained(encoder)
    sizes = {"hidden_size": 4, "intermediate_size": 4, "max_position_embeddings": 32}
    config = transformers.BertConfig(
        vocab_size=len(words), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    transformers.BertModel(config).save_pretrained(encoder)
    lists = ListFiles(folder / "x.nbest", folder / "src", [folder / "ref"])
    settings = DrnmtSettings(encoder=str(encoder), epochs=1, head_width=4)
    train_drnmt([lists], lists, "pt", folder / "reranker", settings)


ON_DEMAND = {"knn": write_datastore, "drnmt": write_reranker}
"""What a command group needs besides. Each skips the test if its extra is not installed."""
