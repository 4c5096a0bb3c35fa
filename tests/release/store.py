"""Store a tiny copy of all that users keep: python -m tests.release.store

Run it once for each release that changes a format. The archive holds what this release wrote,
and ``replies.json``: commands that read those files, with what they printed.
"""

import json
import random
import shlex
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from typer.testing import CliRunner

from nmtsmt.cli.main import build_app
from nmtsmt.core.output import write_lines
from nmtsmt.llm.answers import Answer
from nmtsmt.llm.cache import AnswerCache, digest
from nmtsmt.nmt.huggingface.languages import save_languages

from ..conftest import InlineExecutor
from ..usmt.conftest import Languages

NOUNS = {"gato": "gato", "perro": "cão", "libro": "livro", "niño": "menino", "coche": "carro"}
ADJECTIVES = {"rojo": "vermelho", "viejo": "velho", "nuevo": "novo", "pequeño": "pequeno"}
VERBS = {"ve": "vê", "tiene": "tem", "quiere": "quer", "busca": "procura"}

NETWORK = """
  model: {width: 16, feed_forward: 16, heads: 2, encoder_layers: 1, decoder_layers: 1}
  training: {max_updates: 200, warmup: 10, learning_rate: 0.02, batch_tokens: 300, accumulate: 1}
"""
SMT = """
smt:
  lm_order: 2
  training: {alignment: {model: fast_align}, max_phrase_length: 2, buffer_mib: 16}
  tuning: {iterations: 1, nbest: 3}
  nbest: 3
"""
RECIPES = {
    "wmt19": f"""base: wmt19-small
text: {{bpe_merges: 100, min_subword_count: 1}}
nmt:
  beams: [2]{NETWORK}backtranslation: {{lines: 10}}
rerank: {{splices: 2, ablation_seeds: 1}}{SMT}""",
    "selectors": f"""base: wmt19-small
nmt.enabled: false
selectors: [kbmira, mert, mbr, learned, fused]
glossary: terms.tsv
remember: true
rerank: {{ablation_seeds: 0}}{SMT}""",
    "usmt": f"""base: usmt-small
data.dir: related
nmt.enabled: false
selectors: []
phrases: {{discount: 5, size: 200}}
vectors: {{dimensions: 24, epochs: 5, window: 2, sample: 0, shortest: 9, longest: 9, buckets: 100}}
induction: {{context_dimensions: 24, targets: 2}}
refinement: {{rounds: 1, lines: 50}}{SMT}""",
    "wmt23": f"""base: wmt23-small
source: es
target: pt
text: {{pieces: 60}}
nmt:
  variants: [{{dropout: 0}}, {{dropout: 0.01}}]{NETWORK}knn:
  index: {{exact_up_to: 1000, subvectors: 4}}
candidates: {{beam: 2, samples: 2}}
drnmt: {{encoder: encoder, epochs: 2}}
rerank: {{held_out: 20}}
""",
}
OUTPUTS = "--systems smt=data/test.pt nmt=data/other.pt --source data/test.es"
WRITERS = [
    "corpus import pairs.tsv --lang es-pt --out data --dev 20 --test 4",
    *(f"run {kind}.yaml --work {kind} --threads 1" for kind in sorted(RECIPES)),
    "combine fit --systems smt=wmt19/outputs/smt.dev.txt nmt=data/dev.es --source data/dev.es "
    "--ref data/dev.pt --lang es-pt --out combiner --fuse --no-report "
    "--feature LEX,model=wmt19/model/lex",
    "combine fit --systems smt=wmt19/outputs/smt.dev.txt nmt=data/dev.es --source data/dev.es "
    "--ref data/dev.pt --lang es-pt --out quality --no-report",
    "usmt map --source words.vec --target words.vec --out mapping --init identical",
    "knn build --model wmt19/model/nmt/l2r1 --source data/dev.es --target data/dev.pt --out store",
]
READERS = [
    "score --model wmt19/model --nbest list.nbest --source data/test.es",
    "smt decode --ini wmt19/model/smt/moses.ini --nbest 1",
    "nmt generate --model wmt19/model/nmt/r2l1",
    "rerank --nbest wmt19/nbest/test.nbest.gz --weights wmt19/model/weights.txt",
    "knn generate --model wmt19/model/nmt/l2r1 --store store --weight 0.5",
    "drnmt apply --model wmt23/model/drnmt --nbest list.nbest --source data/test.es --feature",
    f"combine apply --model combiner {OUTPUTS}",
    f"combine apply --model quality {OUTPUTS}",
]
# Logs name places on this machine. The rest is large; wmt19's cache stands for the others.
LEFT_OUT = [
    "*/logs",
    "*/report.html",
    "*/plots/*.pdf",
    "selectors/cache",
    "usmt/cache",
    "wmt23/cache",
]


def nmtsmt(command, stdin=""):
    result = CliRunner().invoke(build_app(), shlex.split(command), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def write_inputs():
    generator, pairs = random.Random(0), []
    for _ in range(300):
        kinds = (NOUNS, ADJECTIVES, VERBS, NOUNS, ADJECTIVES)
        words = zip(*(generator.choice(list(kind.items())) for kind in kinds), strict=True)
        patterns = ("El {} {} {} un {} {}.", "O {} {} {} um {} {}.")
        pairs.append([pattern.format(*side) for pattern, side in zip(patterns, words, strict=True)])
    write_lines("pairs.tsv", map("\t".join, pairs))
    write_lines("terms.tsv", ["coche\tautomóvel"])
    languages = Languages()
    for name, count in {"mono": 1500, "dev": 20, "test": 4}.items():
        write_lines(f"related/{name}.es", languages.sentences(count, name))
        seed = "another" if name == "mono" else name
        write_lines(
            f"related/{name}.pt", map(languages.translate, languages.sentences(count, seed))
        )
    rows = (f"{n // 2} ||| {pt} ||| F= {-n} ||| {-n}" for n, (_, pt) in enumerate(pairs[:8]))
    write_lines("list.nbest", rows)
    for kind, text in RECIPES.items():
        Path(f"{kind}.yaml").write_text(f"version: 1\ndata: {{dir: data}}\n{text}")
    vectors = (f"w{n} {generator.random():.2f} {generator.random():.2f}" for n in range(12))
    write_lines("words.vec", ["12 2", *vectors])
    Path("pretrained").mkdir(exist_ok=True)
    save_languages(Path("pretrained"), "es-pt")
    write_encoder(sorted({word for pair in pairs for word in " ".join(pair).split()}))


def write_encoder(words):
    ids = {word: index for index, word in enumerate(["[PAD]", "[UNK]", *words])}
    backend = Tokenizer(models.WordLevel(ids, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = processors.TemplateProcessing(
        single="[UNK] $A", special_tokens=[("[UNK]", 1)]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]")
    tokenizer.save_pretrained("encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 32}
    config = transformers.BertConfig(
        vocab_size=len(ids), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    transformers.BertModel(config).save_pretrained("encoder")


def write_answer():
    with patch.dict("os.environ", XDG_CACHE_HOME="home"), AnswerCache().entry(digest("?")) as entry:
        entry.write(Answer("O cão vê.", None))


def write_all():
    write_inputs()
    write_answer()
    nmtsmt(WRITERS[0])
    for language in ("es", "pt"):
        shutil.copy(f"data/train.{language}", f"data/mono.{language}")
    shutil.copy("data/test.es", "data/other.pt")
    for command in WRITERS[1:]:
        nmtsmt(command)
    commands = list(READERS)
    for kind in RECIPES:
        systems = json.loads(Path(kind, "results.json").read_bytes())["systems"]
        kept = ["usmt"] if kind == "usmt" else systems
        commands += [f"translate --model {kind}/model --system {name}" for name in kept]
    replies = []
    for command in commands:
        source = Path("related" if "usmt" in command else "data", "test.es").read_text("utf-8")
        replies.append({"command": command, "stdin": source, "stdout": nmtsmt(command, source)})
    Path("replies.json").write_text(json.dumps(replies, indent=2))


def anonymous(entry):
    if not any(Path(entry.name).match(pattern) for pattern in LEFT_OUT):
        return entry.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)
    return None


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name("stored") / f"{version('nmtsmt')}.tar.xz"
    if archive.exists():
        sys.exit(f"{archive} exists. What a release stored never changes: raise the version.")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with patch("nmtsmt.pipeline.runner.LocalExecutor", InlineExecutor):
            write_all()
        with tarfile.open(archive, "w:xz") as packed:
            for path in sorted(Path().iterdir()):
                packed.add(path, filter=anonymous)
