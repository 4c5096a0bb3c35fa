"""What kNN-MT gains on a domain that the model was not trained on.

    python benchmarks/knn_domain.py DATA/es-pt --work DIR [--domain bible] [--updates 2000]

The folder has train, dev and test, each as NAME.es.xz, NAME.pt.xz and NAME.domain.xz with a label
for each line. A model with the settings of wmt19-small is trained without the domain. The domain's
training pairs become the datastore, its dev lines tune the vote, and its test lines are scored.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

from nmtsmt.core.lines import read_lines, read_parallel
from nmtsmt.core.output import write_lines
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.nmt.knn.files import KnnModel, build_from_files
from nmtsmt.nmt.knn.settings import IndexSettings, Vote
from nmtsmt.nmt.train import train_nmt
from nmtsmt.nmt.vocabulary import build_vocabulary
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.text.processor import TextPair, TextProcessor
from nmtsmt.text.subwords import learn_bpe
from nmtsmt.text.tokenize import tokenize

LANGUAGES = ("es", "pt")
BEAM = 4


def select(options, name, inside, limit=None):
    """Write a set's pairs inside or outside the domain, at most so many, from all over it."""
    files = (options.data / f"{name}.{kind}.xz" for kind in (*LANGUAGES, "domain"))
    rows = [row for row in read_parallel(*files) if (row[2] == options.domain) == inside]
    if not rows:
        raise SystemExit(f"{name} has no line {'in' if inside else 'outside'} {options.domain}")
    rows = list(islice(rows, 0, None, max(len(rows) // (limit or len(rows)), 1)))[:limit]
    paths = [options.work / f"{name}.{'in' if inside else 'out'}.{side}" for side in LANGUAGES]
    for side, path in enumerate(paths):
        write_lines(path, (row[side] for row in rows))
    print(f"{name}, {'in' if inside else 'outside'} {options.domain}: {len(rows)} pairs")
    return tuple(paths)


def train(options, folder):
    """Train on the other domains. Their text alone decides the subwords, too."""
    recipe = load_recipe("wmt19-small", {"nmt.training.max_updates": options.updates})
    pairs = [select(options, "train", False, options.pairs), select(options, "dev", False, 200)]
    for pair in pairs:
        for path, language in zip(pair, LANGUAGES, strict=True):
            write_lines(path, tokenize(read_lines(path), language, options.threads))
    codes, vocabulary = options.work / "bpe.codes", options.work / "vocab.yml"
    learn_bpe(pairs[0], codes, recipe.text.bpe_merges)
    build_vocabulary(pairs[0], codes, vocabulary, recipe.text.min_subword_count)
    settings = (recipe.nmt.model, recipe.nmt.training)
    train_nmt(pairs[:1], pairs[1], codes, vocabulary, folder, *settings, threads=options.threads)
    TextPair(*map(TextProcessor, LANGUAGES)).save(folder / "text")


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a model found there is kept")
    parser.add_argument("--domain", default="bible")
    parser.add_argument("--updates", type=int, default=2000)
    parser.add_argument("--pairs", type=int, help="train on only so many pairs")
    parser.add_argument("--store-pairs", type=int, help="store only so many pairs")
    parser.add_argument("--dev-pairs", type=int, help="tune on only so many pairs")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    name = f"{options.domain}-{options.updates}-{options.pairs or 'all'}"
    model, store, threads = options.work / name, options.work / "store", options.threads
    if not (model / "text").is_dir():
        train(options, model)
    print(f"trained after {time.process_time():.0f} CPU seconds")
    index = IndexSettings(centroids=1024, subvectors=32, probes=8)
    stored = select(options, "train", True, options.store_pairs)
    build_from_files(model, stored, store, index, threads)
    print(f"stored after {time.process_time():.0f} CPU seconds")
    knn = KnnModel([model], store, threads)
    tuned = knn.tune(select(options, "dev", True, options.dev_pairs))
    sources, references = (list(read_lines(path)) for path in select(options, "test", True))
    for label, vote in {"plain": Vote(neighbours=1, weight=0), f"kNN-MT, {tuned}": tuned}.items():
        lists = knn.generate(sources, vote, BEAM, 1)
        scores = corpus_scores([t for block in lists for t in block.texts], [references], "pt")
        print(f"{scores['bleu']:6.2f} BLEU {scores['chrf']:6.2f} chrF  {label}")


if __name__ == "__main__":
    main()
