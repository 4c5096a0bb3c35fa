"""Estimates of cost, at the rates of one core of an AMD EPYC (Zen 3) on small runs."""

from dataclasses import dataclass

from nmtsmt.nmt.settings import ModelSettings, TrainingSettings
from nmtsmt.pipeline.step import Cost
from nmtsmt.recipes.sizes import Size

_CORE_FLOPS = 3e10
_SUBWORDS_PER_WORD = 1.4
_EPOCHS_UNTIL_STOPPING = 20
_TORCH_SECONDS = 3


def per_word(text: Size, microseconds: float, disk: float = 6, memory: float = 0) -> Cost:
    """Work in proportion to a text. By default it leaves a copy."""
    return Cost(text.words * microseconds / 1e6, text.words * disk, text.words * memory)


def computing(flops: float, overhead: float = 0) -> Cost:
    """Running a network."""
    seconds = flops / _CORE_FLOPS + overhead
    return Cost(_TORCH_SECONDS + seconds, neural=seconds)


@dataclass(frozen=True)
class Network:
    """A Transformer and the size of its vocabulary."""

    shape: ModelSettings
    vocabulary: int

    @property
    def _decoder_weights(self) -> int:
        width, shape = self.shape.width, self.shape
        return width * (
            shape.decoder_layers * (8 * width + 2 * shape.feed_forward) + self.vocabulary
        )

    @property
    def _weights(self) -> int:
        width, shape = self.shape.width, self.shape
        encoder = width * shape.encoder_layers * (4 * width + 2 * shape.feed_forward)
        return encoder + self._decoder_weights

    def training(self, pairs: Size, settings: TrainingSettings) -> Cost:
        epochs = settings.max_epochs or _EPOCHS_UNTIL_STOPPING
        tokens = pairs.words * _SUBWORDS_PER_WORD * epochs
        if settings.max_updates:
            updates = settings.max_updates * settings.batch_tokens * settings.accumulate
            tokens = min(tokens, updates) if settings.max_epochs else updates
        cost = computing(6 * self._weights * tokens, overhead=tokens * 2e-5)
        layers = self.shape.encoder_layers + self.shape.decoder_layers
        activations = settings.batch_tokens * (30 * layers * self.shape.width + 2 * self.vocabulary)
        return Cost(
            cost.seconds,
            disk=6 * self._weights,
            memory=4 * (6 * self._weights + activations),
            neural=cost.neural,
            time_limit=60 * (settings.max_minutes or float("inf")),
        )

    def searching(self, text: Size, hypotheses: int) -> Cost:
        steps = text.words * _SUBWORDS_PER_WORD * hypotheses
        cost = computing(2 * self._decoder_weights * steps, overhead=steps * 5e-5)
        return cost + per_word(text, 0, disk=6 * hypotheses)

    def scoring(self, hypotheses: Size) -> Cost:
        """About half of a list's prefixes are distinct."""
        return computing(self._decoder_weights * hypotheses.words * _SUBWORDS_PER_WORD)

    def reading(self, pairs: Size) -> Cost:
        return computing(2 * self._weights * pairs.words * _SUBWORDS_PER_WORD)
