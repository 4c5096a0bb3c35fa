"""Rerank Marian's and Moses' n-best lists together, and compare the result with each alone.

    python examples/marian_and_moses.py FOLDER LANGUAGE

FOLDER holds dev.marian, dev.moses and dev.ref, and the same three for test. The lists are as the
decoders wrote them. All six files must be tokenised and cased alike; subwords marked with @@ are
joined on reading. The output is written to FOLDER/test.combined.
"""

import sys
from pathlib import Path

import nmtsmt

if len(sys.argv) != 3:
    sys.exit(__doc__)
folder, language = Path(sys.argv[1]), sys.argv[2]


def read(name):
    lists = {by: nmtsmt.read_nbest(folder / f"{name}.{by}") for by in ("marian", "moses")}
    return lists, [list(nmtsmt.read_lines(folder / f"{name}.ref"))]


(dev, dev_references), (test, test_references) = read("dev"), read("test")

# Each list keeps its features, as marian.F0 or moses.LM0, and gets a weight of its own.
# No feature covers both, and KB-MIRA can then settle on one list; MERT's restarts get past that.
weights = nmtsmt.tune(nmtsmt.merge(dev), dev_references, optimizer="mert")
outputs = {by: [texts[0] for texts in nbest.lists()] for by, nbest in test.items()}
outputs["combined"] = nmtsmt.rerank(nmtsmt.merge(test), weights)

lines = "".join(f"{line}\n" for line in outputs["combined"])
(folder / "test.combined").write_text(lines, encoding="utf-8")
print(nmtsmt.evaluate(outputs, test_references, language, baseline="marian"))
