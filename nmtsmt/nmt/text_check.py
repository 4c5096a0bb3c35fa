"""Checking a user's parallel text against the neural model that is going to read it."""

from collections.abc import Sequence

import numpy as np

from nmtsmt.core.lines import StrPath
from nmtsmt.core.progress import silenced
from nmtsmt.core.wmt.files import TextFiles
from nmtsmt.nmt.model import NmtModel
from nmtsmt.nmt.model_text import ModelText
from nmtsmt.text.faults.alarms import Alarms
from nmtsmt.text.faults.files import check_parallel
from nmtsmt.text.processor import TextPair

_PAIRS, _FEWEST_PAIRS = 100, 5
_LEAST_SHARE, _LEAST_NATS = 0.75, 0.5


def check_for_model(
    model: NmtModel,
    text: ModelText | None,
    pair: Sequence[StrPath],
    alarms: Alarms | None = None,
    opened: TextFiles | None = None,
) -> None:
    """As ``check_parallel``, and stop if the model explains the source by the target far better.

    A joint vocabulary knows both languages alike, so the model's scores decide.
    """
    alarms = alarms or Alarms()
    languages = (text.source.language, text.target.language) if isinstance(text, TextPair) else None
    [(source, target)] = check_parallel(pair, languages=languages, alarms=alarms, opened=opened)
    rows = zip(source.lines, target.lines, strict=True)
    pairs = [row for row in rows if all(map(str.strip, row)) and row[0] != row[1]]
    if "languages" in alarms.accepted or len(pairs) < _FEWEST_PAIRS:
        return
    sources, targets = zip(*pairs[:: -(-len(pairs) // _PAIRS)], strict=True)
    gains = _score(model, text, targets, sources) - _score(model, text, sources, targets)
    if (gains > 0).mean() >= _LEAST_SHARE and np.median(gains) >= _LEAST_NATS:
        cause = f"it and {pair[1]} seem swapped: the model translates in the other direction"
        raise alarms.error("languages", cause, pair[0], 1, "Exchange the two.")


def _score(
    model: NmtModel, text: ModelText | None, sources: Sequence[str], targets: Sequence[str]
) -> np.ndarray:
    """Each pair's log probability per subword."""
    if text:
        sources, targets = list(text.source.encode(sources)), list(text.target.encode(targets))
    with silenced():
        scores, counts = model.score(sources, [[target] for target in targets])
    return scores / counts
