"""fastText's skip-gram vectors, trained by gensim."""

from collections.abc import Sequence
from pathlib import Path

from nmtsmt.core.errors import require
from nmtsmt.core.progress import Progress
from nmtsmt.smt.counting.words import count_words
from nmtsmt.usmt.settings import VectorSettings
from nmtsmt.usmt.vector_files import Vectors

_FASTTEXT_LEARNING_RATE = 0.05


def train_vectors(
    text: Path, words: Sequence[str], settings: VectorSettings, seed: int, threads: int
) -> Vectors:
    """Vectors for ``words``, which are listed most frequent first. Rarer tokens are skipped."""
    models = require("gensim.models", extra="usmt", purpose="Training word vectors")
    progress = Progress("Training word vectors", settings.epochs)

    class Reporter(models.callbacks.CallbackAny2Vec):  # type: ignore[name-defined, misc]
        def on_epoch_end(self, model: object) -> None:
            progress.advance()

    counts = count_words(text)
    model = models.FastText(
        sg=1,
        vector_size=settings.dimensions,
        window=settings.window,
        negative=settings.negatives,
        sample=settings.sample,
        min_count=counts[words[-1]],
        min_n=settings.shortest,
        max_n=settings.longest,
        bucket=settings.buckets,
        alpha=_FASTTEXT_LEARNING_RATE,
        seed=seed,
        workers=threads,
    )
    model.build_vocab_from_freq(counts)
    model.train(
        corpus_file=str(text),
        total_words=counts.total(),
        epochs=settings.epochs,
        callbacks=[Reporter()],
    )
    return Vectors(words, model.wv[list(words)])
