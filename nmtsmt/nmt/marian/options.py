"""Our settings as Marian's options, and those that it cannot honour."""

from collections.abc import Mapping

from nmtsmt.nmt.settings import ModelSettings, TrainingSettings

Value = bool | int | float | str
Options = Mapping[str, Value | tuple[Value, ...]]

CROSS_ENTROPY, BLEU = "ce-mean-words", "bleu-segmented"
_UPDATES_PER_POINT = 100


def unsupported(model: ModelSettings, training: TrainingSettings) -> str | None:
    """A message that names each setting that Marian cannot honour, if there is any."""
    found = []
    if model.norm != "post":
        found.append("nmt.model.norm=pre (its decoder is right only for post)")
    only = {
        "optimizer": "adam",
        "schedule": "inverse-sqrt",
        "weight_decay": 0,
        "max_minutes": None,
        "average_last": 0,
    }
    for name, possible in only.items():
        if (value := getattr(training, name)) != possible:
            written = "null" if possible is None else possible
            found.append(f"nmt.training.{name}={value} (only {written})")
    if training.precision not in ("auto", "float32"):
        found.append(f"nmt.training.precision={training.precision} (only float32)")
    if training.max_epochs and training.max_epochs % 1:
        found.append(f"nmt.training.max_epochs={training.max_epochs} (only whole numbers)")
    remedy = "Change that, or set nmt.engine=torch."
    return f"Marian cannot honour {'; '.join(found)}. {remedy}" if found else None


def training_options(training: TrainingSettings, seed: int) -> Options:
    """The options that say how to learn, validate and stop."""
    return {
        "transformer-dropout": training.dropout,
        "transformer-dropout-attention": training.attention_dropout,
        "transformer-dropout-ffn": training.feed_forward_dropout,
        "dropout-src": training.source_word_dropout,
        "dropout-trg": training.target_word_dropout,
        "label-smoothing": training.label_smoothing,
        "exponential-smoothing": training.exponential_smoothing,
        "learn-rate": training.learning_rate,
        "lr-warmup": training.warmup,
        "lr-decay-inv-sqrt": training.warmup,
        "optimizer-params": (*training.adam_betas, training.adam_epsilon),
        "clip-norm": training.clip_norm,
        "cost-type": CROSS_ENTROPY,
        "sync-sgd": True,
        "max-length": training.max_length + 1,  # Marian counts the end symbol.
        # It reads one update's words, and cuts them into the delay's batches for each device.
        "mini-batch-words": training.batch_tokens * training.accumulate,
        "optimizer-delay": training.accumulate // training.replicas,
        # Their product is the number of pairs that are sorted by length together.
        "mini-batch": 1000,
        "maxi-batch": 100,
        "after-batches": training.max_updates or 0,
        "after-epochs": int(training.max_epochs or 0),
        "valid-freq": training.validate_every,
        "valid-metrics": (CROSS_ENTROPY, BLEU) if training.validation_beam else CROSS_ENTROPY,
        "valid-mini-batch": 16,
        "beam-size": training.validation_beam or 1,
        "normalize": 1,
        "early-stopping": training.early_stopping,
        "keep-best": True,
        "save-freq": training.checkpoint_every,
        "overwrite": True,
        "disp-freq": _UPDATES_PER_POINT,
        "lr-report": True,
        "quiet-translation": True,
        "sigterm": "exit-immediately",
        "seed": seed + 1,  # Marian takes 0 to mean the time.
    }
