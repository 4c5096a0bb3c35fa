"""Aligns one direction with sil-thot. It is run as a program, so that it has a process of its own.

Arguments: model, seed, the side that is picked from, the side that picks, the file for the picks.
It prints ``done SHARE`` each time a further share of the training is done.
"""

import sys
from collections import Counter
from collections.abc import Callable

from thot import alignment as thot

from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_lines

_WORD_CLASSES = 50
_FAST_ALIGN_ITERATIONS = 5
# GIZA++'s schedule. Each model starts from the one before it.
_CASCADE: list[tuple[Callable[..., thot.AlignmentModel], int]] = [
    (thot.Ibm1AlignmentModel, 5),
    (thot.HmmAlignmentModel, 5),
    (thot.Ibm3AlignmentModel, 3),
    (thot.Ibm4AlignmentModel, 3),
]
_STAGES = {"hmm": 2, "ibm4": 4}


def _train(model: thot.AlignmentModel, iterations: int, share: float = 1) -> None:
    model.start_training()
    if isinstance(model, thot.EflomalAlignmentModel):  # It sets its own, by the size of the text.
        iterations = model.scheduled_iterations
    for _ in range(iterations):
        model.train()
        print("done", share / iterations, flush=True)
    model.end_training()


def _eflomal(seed: int) -> thot.AlignmentModel:
    model = thot.EflomalAlignmentModel()
    model.seed = seed % 2**32
    model.deterministic = True
    model.num_samplers = 1
    return model


def _cascade(given: str, picking: str, stages: int) -> thot.AlignmentModel:
    model = _CASCADE[0][0]()
    model.read_sentence_pairs(given, picking)
    if stages == len(_CASCADE):
        _assign_classes(given, model.map_src_word_to_word_class)
        _assign_classes(picking, model.map_trg_word_to_word_class)
    for stage, (following, iterations) in enumerate(_CASCADE[:stages]):
        model = following(model) if stage else model
        model.emit_training_alignments = stage == stages - 1
        _train(model, iterations, 1 / stages)
    return model


def _assign_classes(text: str, assign: Callable[[str, str], None]) -> None:
    """Classes are bands of frequency with equal shares of the text: common words get their own."""
    counts = Counter(word for line in read_lines(text) for word in line.split())
    total, seen = counts.total(), 0
    for word, count in counts.most_common():
        assign(word, str(seen * _WORD_CLASSES // total))
        seen += count


def _picks(model: thot.AlignmentModel, pair: int) -> str:
    links = model.get_training_alignment(pair)[1].to_numpy()
    if not links.size:
        return ""
    return " ".join(map(str, ((links.argmax(axis=0) + 1) * links.any(axis=0)).tolist()))


def main(name: str, seed: str, given: str, picking: str, out: str) -> None:
    """Train the model ``name`` and write its alignment of the training text."""
    if name in _STAGES:
        model = _cascade(given, picking, _STAGES[name])
    else:
        model = _eflomal(int(seed)) if name == "eflomal" else thot.FastAlignModel()
        model.emit_training_alignments = True
        model.read_sentence_pairs(given, picking)
        _train(model, _FAST_ALIGN_ITERATIONS)
    write_lines(out, (_picks(model, pair) for pair in range(model.num_training_alignments)))


if __name__ == "__main__":
    main(*sys.argv[1:])
