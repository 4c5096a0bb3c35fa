"""SentencePiece models that real Marian trained, packed as OPUS-MT's are, beside Marian itself."""

import random
import shutil
import subprocess
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import nmtsmt
from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines

sentencepiece = pytest.importorskip("sentencepiece")

SPANISH = ["el", "gato", "perro", "come", "pan", "niño", "verde", "no"]
WORDS = {
    "por": dict(
        zip(SPANISH, ["o", "gato", "cão", "come", "pão", "menino", "verde", "não"], strict=True)
    ),
    "glg": dict(
        zip(SPANISH, ["o", "gato", "can", "come", "pan", "neno", "verde", "non"], strict=True)
    ),
}
WEIGHTS = "opus.spm32k-spm32k.transformer.model1.npz.best-perplexity.npz"
VOCABULARIES = {
    "joint": ["opus.spm32k-spm32k.vocab.yml"] * 2,
    "separate": ["opus.spm32k-spm32k.src.vocab", "opus.spm32k-spm32k.trg.vocab"],
    "spm": ["vocab.espt.spm"] * 2,
}
# The network is that of OPUS-MT-train's lib/train.mk, but smaller.
TRAINING = """
    --type transformer --enc-depth 1 --dec-depth 1 --dim-emb 32 --transformer-heads 2
    --transformer-dim-ffn 48 --transformer-postprocess-emb d --transformer-postprocess dan
    --label-smoothing 0.1 --optimizer-params 0.9 0.98 1e-09 --clip-norm 5 --sync-sgd
    --exponential-smoothing --learn-rate 0.008 --lr-warmup 30 --lr-decay-inv-sqrt 100
    --cost-type ce-mean-words --mini-batch 24 --after-batches 400 --seed 1 --maxi-batch 1
    --valid-metrics perplexity --valid-freq 400 --keep-best --overwrite --beam-size 6 --normalize 1
"""


def sentences(count, seed):
    chance = random.Random(seed)
    return [" ".join(chance.sample(SPANISH, chance.randint(2, 4))) for _ in range(count)]


def translated(lines, language="por"):
    return [" ".join(map(WORDS[language].get, line.split())) for line in lines]


SOURCES = sentences(200, 2)


def learn(path, lines, size, **options):
    with path.open("wb") as stream:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=stream,
            model_type="bpe",
            vocab_size=size,
            num_threads=1,
            minloglevel=2,
            **options,
        )
    return sentencepiece.SentencePieceProcessor(model_file=str(path))


def pieces_of(model):
    return [model.id_to_piece(index) for index in range(model.get_piece_size())]


@pytest.fixture(scope="module")
def release(marian, tmp_path_factory):
    """Gives a model of a kind, with what Marian makes of SOURCES. The joint one has two targets."""

    @cache
    def make(kind):
        work, folder = tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp(kind)

        def run(*arguments, cwd):
            command = [*marian, *map(str, arguments), "--cpu-threads", "1", "--workspace", "16"]
            done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            return done.stdout.splitlines()

        sources, names = sentences(600, 1), VOCABULARIES[kind]
        languages = ["por", "glg"] if kind == "joint" else ["por"]
        targets = [line for code in languages for line in translated(sources, code)]
        if kind == "spm":
            learn(folder / names[0], sources + targets, 56, bos_id=-1, eos_id=0, unk_id=1)
        else:
            models = (
                learn(folder / "source.spm", sources, 36),
                learn(folder / "target.spm", targets, 42),
            )
            (folder / "preprocess.sh").write_text("touch ran\n")
        if kind == "joint":
            tokens = sorted({*pieces_of(models[0]), *pieces_of(models[1]), ">>por<<", ">>glg<<"})
            numbered = {token: index for index, token in enumerate(tokens)}
            (folder / names[0]).write_text(yaml.safe_dump(numbered, allow_unicode=True), "utf-8")
        elif kind == "separate":
            for name, model in zip(names, models, strict=True):
                write_lines(folder / name, pieces_of(model))

        def split(side, lines, code="por"):
            tag = [f">>{code}<<"] * (kind == "joint" and side == 0)
            if kind == "spm":
                return lines
            return [" ".join(tag + models[side].encode(line, out_type=str)) for line in lines]

        write_lines(work / "s", [line for code in languages for line in split(0, sources, code)])
        write_lines(work / "t", split(1, targets))
        write_lines(work / "test.s", split(0, SOURCES))
        write_lines(work / "test.t", split(1, translated(SOURCES)))
        run(
            *("train", *TRAINING.split(), "--model", WEIGHTS.partition(".best")[0]),
            "--tied-embeddings" if kind == "separate" else "--tied-embeddings-all",
            *("-t", "s", "t", "--valid-sets", "test.s", "test.t"),
            *("--vocabs", *(folder / name for name in names)),
            cwd=work,
        )
        shutil.copy(work / WEIGHTS, folder)
        options = yaml.safe_load((work / f"{WEIGHTS}.decoder.yml").read_text())
        options |= {"models": [WEIGHTS], "vocabs": names, "relative-paths": True}
        (folder / "decoder.yml").write_text(yaml.safe_dump(options))

        rows = run("decode", "-c", "decoder.yml", "-i", work / "test.s", "--n-best", cwd=folder)
        best = {}
        for number, text, score, _ in (row.split(" ||| ") for row in rows):
            raw = text if kind == "spm" else text.replace(" ", "").replace("▁", " ").lstrip()
            best.setdefault(number, (raw, float(score.split()[1])))
        texts, scores = zip(*best.values(), strict=True)
        pair = work / "test.s", work / "test.t"
        forced = run("score", "-m", WEIGHTS, "-v", *names, "-t", *pair, cwd=folder)
        return SimpleNamespace(
            folder=folder,
            texts=np.array(texts),
            scores=np.array(scores),
            forced=np.array(forced, float),
        )

    return make


def rows(result):
    assert result.returncode == 0, result.stderr
    fields = [line.split(" ||| ") for line in result.stdout.splitlines()]
    return np.array([row[1] for row in fields]), [row[2].split() for row in fields]


@pytest.mark.parametrize("engine", ["torch", "marian", "ctranslate2"])
@pytest.mark.parametrize("kind", VOCABULARIES)
def test_translations_and_scores_are_marians(kind, engine, release, call):
    if engine == "ctranslate2":
        pytest.importorskip("ctranslate2")
    model = release(kind)
    options = ["--model", model.folder, "--engine", engine, "--lang", "es-pt", "--threads", 1]
    texts, features = rows(call("nmt", "generate", *options, stdin="\n".join(SOURCES)))
    same = texts == model.texts
    error = np.abs(np.array([row[1] for row in features], float) - model.scores)[same].max()
    right = (texts == translated(SOURCES)).sum()
    print(f"{kind}, {engine}: {same.sum()} of 200 the same, within {error:.1e}; {right} right")
    assert same.mean() >= 0.99 and error < 1e-3
    assert right > 100, "the model has learnt too little"
    assert not (model.folder / "ran").exists()


@pytest.mark.parametrize("kind", VOCABULARIES)
def test_rescoring_gives_marians_scores(kind, release, call, tmp_path):
    model, lists = release(kind), [[text] for text in translated(SOURCES)]
    write_lines(tmp_path / "source", SOURCES)
    nmtsmt.write_nbest(tmp_path / "list", [nmtsmt.NBest.from_lists(lists)])
    files = ["--nbest", "list", "--source", "source", "--l2r", model.folder / WEIGHTS]
    _, features = rows(call("score", *files, "--lang", "es-pt", "--threads", 1))
    scores = np.array([row[row.index("L2R1=") + 1] for row in features], float)
    print(f"{kind}: forced scores within {np.abs(scores - model.forced).max():.1e}")
    assert scores == pytest.approx(model.forced, abs=1e-3)
    assert "raw text" in call("score", *files, "--lang", "es-pt", "--tokenized").stderr


def test_the_tag_chooses_the_language(release, call):
    generate = ["nmt", "generate", "--model", release("joint").folder, "--threads", 1]
    for languages, expected in (("es-gl", "o can"), ("spa-por", "o cão")):
        texts, _ = rows(call(*generate, "--lang", languages, stdin="el perro\n\n"))
        assert texts.tolist() == [expected, ""]
    for options, message in (([], "needs to be told"), (["--lang", "es-fr"], "does not know fr")):
        result = call(*generate, *options, stdin="el perro\n")
        assert result.returncode == 2 and message in result.stderr and "glg, por" in result.stderr


def test_knn_reads_and_writes_raw_text(release, call, tmp_path):
    pytest.importorskip("faiss")
    write_lines(tmp_path / "s", SOURCES[:40])
    write_lines(tmp_path / "t", [line.replace("cão", "can") for line in translated(SOURCES[:40])])
    model = ["--model", release("joint").folder, "--lang", "es-pt", "--threads", 1]
    pair = ["--source", "s", "--target", "t"]
    assert call("knn", "build", *model, *pair, "--out", "store").returncode == 0
    vote = call("knn", "tune", *model, *pair, "--store", "store").stdout.split()
    source = next(line for line in SOURCES if "perro" in line)
    texts, _ = rows(call("knn", "generate", *model, "--store", "store", *vote, stdin=source))
    assert texts.tolist() == [translated([source])[0].replace("cão", "can")]


def test_a_recipe_keeps_all_that_the_models_need(release, run_inline, tmp_path):
    for name, lines in {
        "train": sentences(60, 3),
        "dev": SOURCES[:8],
        "test": SOURCES[8:16],
    }.items():
        write_lines(tmp_path / f"data/{name}.es", lines)
        write_lines(tmp_path / f"data/{name}.pt", translated(lines))
    given = {k: shutil.copytree(release(k).folder, tmp_path / "given" / k) for k in VOCABULARIES}
    settings = {
        "data.dir": tmp_path / "data",
        "data.accept": "overlap",
        "nmt.engine": "marian",
        "nmt.left_to_right": 0,
        "nmt.right_to_left": 0,
        "smt.training.alignment.model": "fast_align",
        "smt.training.buffer_mib": 16,
        "smt.tuning.iterations": 1,
        "smt.nbest": 2,
        "rerank.ablation_seeds": 0,
        "pretrained.joint": {"path": given["joint"], "beams": "6"},
        "pretrained.separate": {"path": given["separate"], "beams": "6", "score": "false"},
        "pretrained.spm": {"path": given["spm"] / WEIGHTS, "beams": "6", "score": "false"},
    }
    run_inline("wmt19-small", tmp_path / "work", settings)
    model = shutil.copytree(tmp_path / "work/model", tmp_path / "model")
    combined = list(read_lines(tmp_path / "work/outputs/combined.test.txt"))
    shutil.rmtree(tmp_path / "given")
    shutil.rmtree(tmp_path / "work")
    assert not [*model.rglob("*.sh"), *model.rglob("decoder.yml")]
    translator = nmtsmt.Translator(model, threads=1)
    for system, kind in (("nmt", "joint"), ("separate", "separate"), ("spm", "spm")):
        assert list(translator.translate(SOURCES[8:16], system)) == list(release(kind).texts[8:16])
    assert list(translator.translate(SOURCES[8:16])) == combined
    own = nmtsmt.NBest.from_lists([[text] for text in translated(SOURCES[:8])])
    scored = nmtsmt.Scorer.load(model, threads=1).score(own, SOURCES[:8])
    assert scored.feature("JOINT").ravel() == pytest.approx(release("joint").forced[:8], abs=1e-3)
