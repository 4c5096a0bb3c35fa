import numpy as np

from nmtsmt.analysis.ablation import Options
from nmtsmt.analysis.candidates import Candidates
from nmtsmt.analysis.trimming import FEWEST_SEGMENTS, trim
from nmtsmt.core.nbest import NBest
from nmtsmt.selection.merge import merge


def trials(segments, tolerance):
    """`helpful` is right on every other line, `idle` never. Two features tell right from wrong."""
    references = [f"this is right in line {n}" for n in range(segments)]
    wrong = [text.replace("right", "wrong") for text in references]
    outputs = {
        "base": [(wrong if n % 2 else references)[n] for n in range(segments)],
        "helpful": [(references if n % 2 else wrong)[n] for n in range(segments)],
        "idle": wrong,
    }
    nbest = merge({name: NBest.from_lists([[t] for t in texts]) for name, texts in outputs.items()})
    right = np.array(["right" in text for text in nbest.texts], float)
    nbest = nbest.with_feature("ONE", right).with_feature("TWIN", right)
    dev = Candidates(nbest, [references], "13a")
    options = Options(seeds=1, threads=1)
    return trim(dev, ["helpful", "idle"], ["ONE", "TWIN"], tolerance, options, False)


def test_what_earns_nothing_goes_but_only_one_of_two_that_stand_in_for_each_other():
    found = {trial.name: trial for trial in trials(FEWEST_SEGMENTS, 0.1)}
    assert {name for name, trial in found.items() if trial.kept} == {"helpful", "TWIN"}
    assert found["idle"].loss == found["ONE"].loss == 0
    assert found["helpful"].loss > 10 and found["TWIN"].loss > 10


def test_a_small_tuning_set_leaves_out_nothing():
    assert trials(FEWEST_SEGMENTS - 1, 100) == []
