"""A selector: the candidate whose length is nearest to what the tuning set leads one to expect.

selectors: [kbmira, "length_selector:ExpectedLength"]
"""

import nmtsmt


class ExpectedLength(nmtsmt.Selector):
    """``fit`` finds the ``ratio``, and the model folder keeps it."""

    def __init__(self, ratio: float = 1.0):
        self.ratio = ratio

    def fit(self, nbest, sources, references):
        return {"ratio": sum(map(len, references[0])) / sum(map(len, sources))}

    def select(self, nbest, sources):
        return [
            min(texts, key=lambda text: abs(len(text) - self.ratio * len(source)))
            for source, texts in zip(sources, nbest.lists(), strict=True)
        ]
