"""Settings for unsupervised SMT. The defaults are those of Marie et al. (2019)."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nmtsmt.nmt.settings import Device
from nmtsmt.smt.search_settings import SearchSettings

MAX_BETA = 100
"""Above this, the exponentials of a softmax over cosines leave single precision."""

Count = Annotated[int, Field(ge=1)]
Init = Literal["unsupervised", "identical"]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PhraseSettings(_Settings):
    """Which words and phrases get a vector."""

    passes: int = Field(
        default=3, ge=0, description="Passes of word2phrase. Each may double a phrase's length."
    )
    max_length: Count = Field(default=6, description="Most tokens in a phrase.")
    discount: Count = Field(default=5, description="Taken off a pair's count before it is scored.")
    threshold: float = Field(
        default=100, gt=0, description="Join pairs that are this many times as common as by chance."
    )
    min_count: Count = Field(default=5, description="Rarer words and phrases are left out.")
    size: Count = Field(default=300_000, description="The most frequent words and phrases to keep.")


class VectorSettings(_Settings):
    """How fastText's skip-gram vectors are trained."""

    dimensions: int = Field(default=512, ge=2, description="Numbers in a word's vector.")
    epochs: Count = Field(default=5, description="Passes over the text.")
    window: Count = Field(default=5, description="Most words of context on each side.")
    negatives: Count = Field(default=5, description="Random words for each real context word.")
    sample: float = Field(
        default=1e-4, ge=0, lt=1, description="Words with a larger share of the text are thinned."
    )
    shortest: Count = Field(default=3, description="Characters in the shortest subword.")
    longest: Count = Field(default=6, description="Characters in the longest subword.")
    buckets: Count = Field(default=2_000_000, description="Vectors that the subwords share.")
    threads: Count = Field(
        default=1, description="Threads for each language. Only one gives repeatable vectors."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError("shortest is above longest.")
        return self


class MappingSettings(_Settings):
    """How two languages' vectors are brought into one space."""

    init: Init = Field(
        default="unsupervised", description="The first dictionary: unsupervised or identical."
    )
    seed_words: int = Field(default=4000, ge=2, description="Words in the unsupervised seed.")
    words: int = Field(default=20_000, ge=2, description="Words that self-learning matches.")
    keep: float = Field(
        default=0.1, gt=0, le=1, description="Share of the candidates that it sees at first."
    )
    patience: Count = Field(
        default=50, description="Iterations without gain before that share doubles."
    )
    min_agreement: float = Field(
        default=0.6,
        ge=0,
        le=1,
        description="Stop if both directions match a smaller share of common words alike.",
    )
    device: Device = Field(default="auto", description="auto, cpu or cuda; also for induction.")


class InductionSettings(_Settings):
    """How mapped vectors become a phrase table."""

    targets: Count = Field(default=300, description="Translations kept for each phrase.")
    beta: Annotated[float, Field(gt=0, le=MAX_BETA)] | Literal["fit"] = Field(
        default=30.0, description="The softmax's inverse temperature, or fit to estimate it."
    )
    lexical: Literal["mean", "max"] = Field(
        default="mean", description="A word's weight over the other phrase's words: mean or max."
    )
    edit_distance: bool = Field(default=False, description="Two more scores, for like spelling.")
    context_dimensions: int = Field(
        default=0, ge=0, description="Add vectors of this size for each phrase's next neighbours."
    )


class SpellingSettings(_Settings):
    """What is made of words' letters: translations, and one spelling for a mixed text."""

    candidates: int = Field(
        default=0, ge=0, le=100, description="Offer this many respellings of each word; 0 for none."
    )
    pairs: Count = Field(default=15_000, description="Most word pairs to learn respelling from.")
    unify: bool = Field(
        default=False, description="Follow dev's spelling and quotes. Unused in round-trip tuning."
    )


class RefinementSettings(_Settings):
    """How the systems learn from their own translations."""

    rounds: int = Field(default=4, ge=0, description="Times to translate, train and tune again.")
    lines: Count = Field(default=1_500_000, description="Lines of each language in a round.")
    shard_lines: Count = Field(default=250_000, description="Lines translated by one step.")
    search: SearchSettings = SearchSettings(cube_pruning=1000)
    tables: Literal["pooled", "backward", "joint"] = Field(
        default="pooled",
        description="Train on both directions' text, on real target text only, or on each apart.",
    )
    min_count: Count = Field(default=1, description="Rarer phrase pairs are left out.")
    keep_induced: bool = Field(default=False, description="Keep the induced table as a second one.")


class RoundTripSettings(_Settings):
    """Tuning without parallel text."""

    lines: Count = Field(default=2000, le=2000, description="Held-out lines of each language.")
    iterations: Count = Field(default=10, description="Times that each direction is tuned.")
    nbest: int = Field(default=100, ge=2, description="Translations of each line.")
