"""Add a feature of your own to a finished run's lists, and see whether it helps.

python examples/custom_feature.py work/demo
"""

import sys
from pathlib import Path

import nmtsmt


class Copied(nmtsmt.PairFeature):
    """How many of a hypothesis's words are in the source, and so perhaps untranslated."""

    name = "COPIED"

    def score(self, sources, hypotheses):
        return [
            sum(word.isalpha() and word in source.split() for word in text.split())
            for source, texts in zip(sources, hypotheses, strict=True)
            for text in texts
        ]


if len(sys.argv) != 2:
    sys.exit(__doc__)
work = Path(sys.argv[1])
language = nmtsmt.TextPair.load(work / "model/text").target.language


def lines(kind, name):
    return list(nmtsmt.read_lines(work / f"sets/{kind}.{name}.txt"))


def with_feature(nbest, name):
    return nmtsmt.Scorer([Copied()]).score(nbest, lines("source", name))


def translate(dev, test):
    return nmtsmt.rerank(test, nmtsmt.tune(dev, [lines("reference", "dev")]))


dev, test = (nmtsmt.read_nbest(work / f"nbest/{name}.nbest.gz") for name in ("dev", "test"))
outputs = {
    "without COPIED": translate(dev, test),
    "with COPIED": translate(with_feature(dev, "dev"), with_feature(test, "test")),
}
print(nmtsmt.evaluate(outputs, [lines("reference", "test")], language))
