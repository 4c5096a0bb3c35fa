import random

import pytest

import nmtsmt

NOUNS = {"gato": "gato", "perro": "cão", "libro": "livro", "niño": "menino", "coche": "carro"}
ADJECTIVES = {"rojo": "vermelho", "viejo": "velho", "nuevo": "novo", "pequeño": "pequeno"}
VERBS = {"ve": "vê", "tiene": "tem", "quiere": "quer", "busca": "procura"}

TINY = """
base: wmt19
text: {bpe_merges: 60}
smt:
  training: {alignment: {model: fast_align}, buffer_mib: 16}
  tuning: {iterations: 2, nbest: 5}
  nbest: 5
nmt:
  left_to_right: 2
  beams: [2, 3]
  model: {width: 16, feed_forward: 32, heads: 2, encoder_layers: 1, decoder_layers: 1}
  training:
    {max_updates: 20, warmup: 5, learning_rate: 0.01, batch_tokens: 300, accumulate: 1,
     validation_beam: 0}
backtranslation: {lines: 30, beam: 1}
rerank: {splices: 3, features: [L2R, R2L, LEX, LM, LEN, SMT, CONSENSUS], ablation_seeds: 1}
data: {dir: data}
"""


def write_corpus(folder):
    """A toy language pair. The second line of dev and test is blank."""
    generator = random.Random(0)

    def pair():
        kinds = (NOUNS, ADJECTIVES, VERBS, NOUNS, ADJECTIVES)
        words = zip(*(generator.choice(list(kind.items())) for kind in kinds), strict=True)
        patterns = ("El {} {} {} un {} {}.", "O {} {} {} um {} {}.")
        return [pattern.format(*side) for pattern, side in zip(patterns, words, strict=True)]

    folder.mkdir()
    for name, count in {"train": 200, "dev": 12, "test": 12, "mono": 40}.items():
        pairs = [pair() for _ in range(count)]
        pairs[1] = ["", ""]
        for language, lines in zip(("es", "pt"), zip(*pairs, strict=True), strict=True):
            (folder / f"{name}.{language}").write_text("".join(f"{line}\n" for line in lines))
    return folder


@pytest.fixture
def data(tmp_path):
    return write_corpus(tmp_path / "data")


@pytest.fixture(scope="module")
def tiny_recipe(tmp_path_factory):
    """A folder with data and the recipe tiny.yaml."""
    folder = tmp_path_factory.mktemp("a recipe")
    write_corpus(folder / "data")
    (folder / "tiny.yaml").write_text(TINY)
    return folder


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder with data, the recipe tiny.yaml, and its finished work folder."""
    folder = tmp_path_factory.mktemp("a run")
    write_corpus(folder / "data")
    (folder / "tiny.yaml").write_text(TINY)
    nmtsmt.run(folder / "tiny.yaml", folder / "work")
    return folder
