"""What a recipe says about a neural model. The defaults are those of Marie et al. (2019)."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]
Rate = Annotated[float, Field(ge=0, lt=1)]


class ModelSettings(BaseModel, frozen=True, extra="forbid"):
    """The shape of a Transformer."""

    width: int = Field(default=512, ge=4, multiple_of=2, description="Size of the hidden states.")
    feed_forward: int = Field(default=2048, ge=1, description="Size of the feed-forward layers.")
    heads: int = Field(default=8, ge=1, description="Attention heads; they divide the width.")
    encoder_layers: int = Field(default=6, ge=1, description="Depth of the encoder.")
    decoder_layers: int = Field(default=6, ge=1, description="Depth of the decoder.")
    norm: Literal["post", "pre"] = Field(
        default="post", description="Normalise after each block, or before it."
    )
    activation: Literal["swish", "relu"] = Field(
        default="swish", description="Activation of the feed-forward layers."
    )
    tying: Literal["none", "target", "source", "all"] = Field(
        default="target",
        description="What shares the target embedding: the output layer (target), "
        "the source embedding (source), both (all) or nothing.",
    )

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide the width {self.width}")
        return self


class TrainingSettings(BaseModel, frozen=True, extra="forbid"):
    """How a Transformer is trained, and when training stops."""

    initialisation: Literal["glorot", "copy"] = Field(
        default="glorot",
        description="Random weights, or weights that start by copying the source in order, "
        "which saves time between close languages with tying: all.",
    )
    dropout: Rate = Field(default=0.1, description="Dropout between blocks.")
    attention_dropout: Rate = Field(default=0, description="Dropout of attention weights.")
    feed_forward_dropout: Rate = Field(
        default=0, description="Dropout inside the feed-forward layers."
    )
    source_word_dropout: Rate = Field(
        default=0.1, description="Dropout of whole source embeddings."
    )
    target_word_dropout: Rate = Field(
        default=0.1, description="Dropout of whole target embeddings."
    )
    label_smoothing: Rate = Field(
        default=0.1, description="Probability spread over the vocabulary."
    )
    exponential_smoothing: Rate = Field(
        default=1e-4,
        description="Rate of the moving average of weights that is validated and kept; 0: none.",
    )

    optimizer: Literal["adam", "muon", "soap"] = Field(
        default="adam",
        description="Optimiser of the layers' matrices; the other weights always use Adam.",
    )
    learning_rate: float = Field(default=3e-4, gt=0, description="Peak learning rate.")
    adam_betas: tuple[float, float] = Field(
        default=(0.9, 0.98), description="Decay of the first and second moments."
    )
    adam_epsilon: float = Field(default=1e-9, gt=0, description="Added to Adam's denominator.")
    weight_decay: float = Field(default=0, ge=0, description="Decoupled decay of the matrices.")
    clip_norm: float = Field(default=5, ge=0, description="Largest gradient norm; 0: no limit.")
    warmup: int = Field(default=16000, ge=1, description="Updates over which the rate rises.")
    schedule: Literal["inverse-sqrt", "linear"] = Field(
        default="inverse-sqrt",
        description="After the warm-up the rate falls with the root of the update count, "
        "or holds and then falls linearly to zero at the end of training.",
    )
    decay_fraction: float = Field(
        default=1, gt=0, le=1, description="Last part of training in which a linear rate falls."
    )

    max_length: int = Field(default=80, ge=1, description="Skip pairs with more subwords a side.")
    batch_tokens: int = Field(
        default=6000, ge=1, description="Subwords a side in one batch, padding included."
    )
    accumulate: int = Field(default=4, ge=1, description="Batches in one update.")

    max_epochs: float | None = Field(default=None, gt=0, description="Stop after so many epochs.")
    max_updates: int | None = Field(default=None, ge=1, description="Stop after so many updates.")
    max_minutes: float | None = Field(
        default=None,
        gt=0,
        description="Stop after so many minutes. The model then depends on the machine's speed.",
    )
    validate_every: int = Field(default=5000, ge=1, description="Updates between validations.")
    validation_beam: int = Field(
        default=12,
        ge=0,
        description="Beam for the dev BLEU that picks the model to keep; 0: pick by cross-entropy.",
    )
    average_last: int = Field(
        default=0,
        ge=0,
        description="Keep the mean of the weights at so many last validations; 0: the best one.",
    )
    early_stopping: int = Field(
        default=5,
        ge=0,
        description="Stop after so many validations without a lower cross-entropy; 0: never.",
    )
    checkpoint_every: int = Field(default=5000, ge=1, description="Updates between checkpoints.")

    device: Device = Field(default="auto", description="Where to train; auto prefers CUDA.")
    replicas: int = Field(
        default=1,
        ge=1,
        description="GPUs, or processes on the CPU, that share the batches of each update.",
    )
    precision: Precision = Field(
        default="auto",
        description="Of products in training. auto: bfloat16 or float16 if the hardware has it.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not all(0 <= beta < 1 for beta in self.adam_betas):
            raise ValueError("adam_betas must be at least 0 and below 1")
        if self.accumulate % self.replicas:
            raise ValueError(
                f"{self.replicas} replicas cannot share an update's {self.accumulate} batches: "
                "make accumulate a multiple of replicas"
            )
        if not (self.max_epochs or self.max_updates or self.max_minutes):
            limits = "max_epochs, max_updates or max_minutes"
            if self.schedule == "linear":
                raise ValueError(f"the linear schedule needs an end: set {limits}")
            if not self.early_stopping:
                raise ValueError(f"training would never stop: set early_stopping, {limits}")
        return self
