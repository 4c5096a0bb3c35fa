"""Every command, on a set of clean files that each test spoils in one way.

A test that takes ``command`` runs for each command. The fixtures at the end narrow that down.
"""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest

from nmtsmt import Scorer, fit_combiner, read_nbest, train_lm, train_smt, write_weights
from nmtsmt.core.weights import Weights
from nmtsmt.nmt.architecture import OUTPUT_BIAS, Architecture
from nmtsmt.nmt.npz import write_npz
from nmtsmt.nmt.settings import ModelSettings
from nmtsmt.nmt.vocabulary import Vocabulary
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.system.description import Description, FeatureSpec, NmtSpec, SmtSpec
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
    "pairs.tsv": list(map("\t".join, zip(SOURCE, REFERENCE, strict=True))),
}
"""The user's text, which --encoding applies to."""

OUTPUTS = "--systems a.txt b.txt c.txt"
COMMANDS = {
    "translate": "translate --model model < src",
    "smt-decode": "smt decode --ini smt/moses.ini < src",
    "nmt-generate": "nmt generate --model model/nmt --beam 2 < src",
    "lm-train": "lm train --text ref --order 2 --out out",
    "smt-train": "smt train --source src --target ref --alignment links --lm lm.arpa --out out",
    "merge": "merge --nbest x.nbest",
    "score": "score --nbest x.nbest --source src --model model",
    "tune": "tune --nbest x.nbest --ref ref --optimizer pro --out out",
    "rerank": "rerank --nbest x.nbest --weights weights",
    "mbr-nbest": "mbr --nbest x.nbest --source src",
    "mbr-systems": f"mbr {OUTPUTS} --source src",
    "mbr-flat": "mbr --candidates flat --per-source 3 --source src",
    "combine-fit": f"combine fit {OUTPUTS} --source src --ref ref --lang es-pt --out out",
    "combine-apply": f"combine apply {OUTPUTS} --source src --model combiner",
    "evaluate": f"evaluate {OUTPUTS} --ref ref --source src --lang es-pt --trials 9 --json",
    "corpus-import": "corpus import pairs.tsv --lang es-pt --out out",
}


def texts_of(command):
    return [word for word in COMMANDS[command].split() if word in TEXTS]


@pytest.fixture(scope="session")
def clean_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    for name, lines in {**TEXTS, "weights": ["F0= 1", "G= 0 0"]}.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    source, reference, lm = folder / "src", folder / "ref", folder / "lm.arpa"
    train_lm([reference], lm, order=2)
    ini = train_smt(source, reference, lm, folder / "smt", folder / "links")
    fit_combiner(SYSTEMS, SOURCE, [REFERENCE], "pt").save(folder / "combiner")
    write_model(folder / "model", ini, read_nbest(folder / "x.nbest"))
    return folder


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
    models = {"neural": "nmt", "lex": "lex", "lm": "smt", "smt": "smt"}
    Description(
        generators=(
            SmtSpec(name="smt", models=("smt",), search=SearchSettings(stack_size=5), nbest=2),
            NmtSpec(name="nmt", models=("nmt",), beams=(2,), normalize=0),
        ),
        features=tuple(FeatureSpec(kind=k, name=k.upper(), models=(m,)) for k, m in models.items()),
    ).save(model)
    added = Scorer.load(model).score(lists, SOURCE).features.items()
    weights = {name: [name == "SMT"] * size for name, size in added if name not in lists.features}
    write_weights(model / "weights.txt", Weights(weights))


class Desk:
    """A copy of the clean files, in the current folder."""

    def __init__(self, call, clean_files, clean_results):
        self.call, self._clean_files, self._clean_results = call, clean_files, clean_results
        shutil.copytree(clean_files, ".", dirs_exist_ok=True)

    texts_of = staticmethod(texts_of)

    def lines(self, name):
        return Path(name).read_bytes().decode().split("\n")[:-1]

    def write(self, name, lines):
        Path(name).write_bytes("".join(f"{line}\n" for line in lines).encode())

    def edit(self, names, change):
        """Apply ``change`` to the text of each file. It may return bytes."""
        for name in [names] if isinstance(names, str) else names:
            text = change(Path(name).read_bytes().decode())
            Path(name).write_bytes(text.encode() if isinstance(text, str) else text)

    def run(self, command, *options):
        """A command by name, or spelt out. The result's ``made`` is all that it wrote."""
        words, _, stdin = COMMANDS.get(command, command).partition(" < ")
        result = self.call(*words.split(), *options, stdin=stdin and Path(stdin).read_bytes())
        out, result.made = Path("out"), result.stdout
        for file in sorted(filter(Path.is_file, [out, *out.rglob("*")])):
            content = file.read_bytes()
            result.made += (gzip.decompress(content) if file.suffix == ".gz" else content).decode(
                errors="backslashreplace"
            )
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        assert not list(Path().glob(".tmp-*"))
        return result

    def result(self, command, *options):
        result = self.run(command, *options)
        assert result.returncode == 0, result.stderr
        return result.made

    def output(self, command, *options):
        return self.result(command, *options).split("\n")[:-1]

    def clean_result(self, command):
        """Ask for this before spoiling the files."""
        if command not in self._clean_results:
            self._clean_results[command] = self.result(command)
        return self._clean_results[command]

    def stops(self, command, *phrases, status=2):
        """The command fails, writes nothing, and gives one message with all of the phrases."""
        result = self.run(command)
        assert (result.returncode, result.made) == (status, ""), result.stderr
        _, message = result.stderr.split("error: ")
        assert [phrase for phrase in phrases if phrase not in message] == [], message


@pytest.fixture(scope="session")
def clean_results():
    return {}


@pytest.fixture
def desk(call, clean_files, clean_results):
    return Desk(call, clean_files, clean_results)


def each(names):
    return pytest.fixture(params=list(names))(lambda request: request.param)


command = each(COMMANDS)
translator = each(name for name, words in COMMANDS.items() if " < " in words)
trainer = each(name for name, words in COMMANDS.items() if " --out " in words)
list_reader = each(name for name in COMMANDS if "x.nbest" in texts_of(name))
output_reader = each(name for name in COMMANDS if "a.txt" in texts_of(name))
pairing_command = each(name for name in COMMANDS if len(texts_of(name)) > 1)
