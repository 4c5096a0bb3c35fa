"""The names and shapes of a Transformer's weights, as Marian lays them out."""

from dataclasses import dataclass
from typing import Any, Literal

from nmtsmt.nmt.settings import ModelSettings

Side = Literal["encoder", "decoder"]
OUTPUT_BIAS = "decoder_ff_logit_out_b"
UNTIED_OUTPUT = "decoder_ff_logit_out_Wt"
MARIAN_NAMES = {
    "width": "dim-emb",
    "feed_forward": "transformer-dim-ffn",
    "heads": "transformer-heads",
    "encoder_layers": "enc-depth",
    "decoder_layers": "dec-depth",
    "activation": "transformer-ffn-activation",
}


@dataclass(frozen=True)
class Architecture:
    """All that is needed, besides the weights, to run a model."""

    settings: ModelSettings
    source_size: int
    target_size: int
    right_to_left: bool = False
    top_norm: bool = True
    """Whether a pre-norm model normalises the output of its last layer."""
    norm_epsilon: float = 1e-6
    position_shift: int = 1
    """Position frequency i is 10000^(-i / (width/2 - shift)): 1 in Marian, 0 in Hugging Face."""

    @property
    def pre_norm(self) -> bool:
        return self.settings.norm == "pre"

    def marian_options(self) -> dict[str, Any]:
        """The options that give Marian the same shape and direction."""
        return {
            "type": "transformer",
            "dim-vocabs": (self.source_size, self.target_size),
            **{option: getattr(self.settings, name) for name, option in MARIAN_NAMES.items()},
            "tied-embeddings": self.settings.tying == "target",
            "tied-embeddings-src": self.settings.tying == "source",
            "tied-embeddings-all": self.settings.tying == "all",
            "right-left": self.right_to_left,
        }

    def embedding(self, side: Side) -> str:
        """The name of a side's embedding matrix."""
        return "Wemb" if self.settings.tying in ("source", "all") else f"{side}_Wemb"

    @property
    def output(self) -> str:
        """The name of the output layer's matrix."""
        tied = self.settings.tying in ("target", "all")
        return self.embedding("decoder") if tied else UNTIED_OUTPUT

    def layers(self, side: Side) -> list[str]:
        """The prefix of each layer's weights."""
        depth = self.settings.encoder_layers if side == "encoder" else self.settings.decoder_layers
        return [f"{side}_l{number}" for number in range(1, depth + 1)]

    def block_norm(self, block: str) -> tuple[str, str]:
        """The names of the scale and bias that normalise an attention or feed-forward block."""
        stem = f"{block}_ffn_ln" if block.endswith("ffn") else f"{block}_Wo_ln"
        suffix = "_pre" if self.pre_norm else ""
        return f"{stem}_scale{suffix}", f"{stem}_bias{suffix}"

    def final_norm(self, side: Side) -> tuple[str, ...]:
        """The names of the scale and bias after a side's last layer, if it has them."""
        present = self.pre_norm and self.top_norm
        return (f"{side}_top_ln_scale", f"{side}_top_ln_bias") if present else ()

    def shapes(self) -> dict[str, tuple[int, int]]:
        """Every weight's shape. Layers compute x·W + b, and vectors are single rows."""
        width, inner = self.settings.width, self.settings.feed_forward
        row = (1, width)
        shapes = {
            self.embedding("encoder"): (self.source_size, width),
            self.embedding("decoder"): (self.target_size, width),
            self.output: (self.target_size, width),
            OUTPUT_BIAS: (1, self.target_size),
        }
        attentions: dict[Side, list[str]] = {"encoder": ["self"], "decoder": ["self", "context"]}
        for side, kinds in attentions.items():
            for layer in self.layers(side):
                for block in (f"{layer}_{kind}" for kind in kinds):
                    for part in "qkvo":
                        shapes |= {f"{block}_W{part}": (width, width), f"{block}_b{part}": row}
                    shapes |= dict.fromkeys(self.block_norm(block), row)
                block = f"{layer}_ffn"
                shapes |= {f"{block}_W1": (width, inner), f"{block}_b1": (1, inner)}
                shapes |= {f"{block}_W2": (inner, width), f"{block}_b2": row}
                shapes |= dict.fromkeys(self.block_norm(block), row)
            shapes |= dict.fromkeys(self.final_norm(side), row)
        return shapes


def is_layer_matrix(name: str) -> bool:
    """Whether a weight is the matrix of an attention or feed-forward block."""
    return name.endswith(("_Wq", "_Wk", "_Wv", "_Wo", "_W1", "_W2"))
