"""The weights that training starts from."""

import torch
from torch import Tensor

from nmtsmt.nmt.architecture import Architecture, is_layer_matrix
from nmtsmt.nmt.settings import TrainingSettings
from nmtsmt.nmt.transformer import position_frequencies

_RESIDUAL_SCALE = 0.25
_NEIGHBOUR_SHARPNESS = 2.0
_DIAGONAL_SHARPNESS = 0.7


def initial_weights(
    architecture: Architecture, settings: TrainingSettings, seed: int
) -> dict[str, Tensor]:
    """The kind of weights that the settings name. The seed fixes them, on any device."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        make = copying_weights if settings.initialisation == "copy" else glorot_weights
        return make(architecture)


def glorot_weights(architecture: Architecture) -> dict[str, Tensor]:
    """Uniform matrices, zero biases and unit scales, from torch's random state."""
    weights = {}
    for name, shape in architecture.shapes().items():
        if "_ln_scale" in name:
            weights[name] = torch.ones(shape)
        elif is_layer_matrix(name) or name.endswith(("Wemb", "_Wt")):
            weights[name] = torch.nn.init.xavier_uniform_(torch.empty(shape))
        else:
            weights[name] = torch.zeros(shape)
    return weights


def copying_weights(architecture: Architecture) -> dict[str, Tensor]:
    """Weights that already look at neighbouring words, and copy the source near the diagonal.

    A randomly initialised model spends its first epoch on finding those two patterns.
    """
    settings = architecture.settings
    width, half = settings.width, settings.width // 2
    weights = glorot_weights(architecture)
    # A few fast sine and cosine pairs tell nearby positions apart. Words start out absent there.
    pairs = torch.linspace(0, half // 3, min(width // settings.heads // 4, half // 3)).long()
    content = torch.ones(width)
    content[pairs] = content[pairs + half] = 0
    for name, weight in weights.items():
        if name.endswith("Wemb"):
            weight.normal_(std=0.7 * width**-0.5).mul_(content)
        elif name.endswith(("_Wo", "_W2")):
            weight.mul_(_RESIDUAL_SCALE)

    def aim(block: str, offsets: list[int], sharpness: float) -> None:
        """Make each head prefer the key that lies its offset away from the query."""
        size = width // settings.heads
        gain = (sharpness * size**0.5) ** 0.5
        queries, keys = weights[f"{block}_Wq"].mul_(0.5), weights[f"{block}_Wk"].mul_(0.5)
        for head, offset in enumerate(offsets):
            sines = head * size + torch.arange(len(pairs))
            cosines = sines + len(pairs)
            for matrix, shift in ((queries, offset), (keys, 0)):
                angles = shift * position_frequencies(architecture)[pairs]
                matrix[:, sines] = matrix[:, cosines] = 0
                matrix[pairs, sines] = matrix[pairs + half, cosines] = gain * angles.cos()
                matrix[pairs + half, sines] = gain * angles.sin()
                matrix[pairs, cosines] = -gain * angles.sin()

    heads = range(settings.heads)
    around = [(head // 2 + 1) * (1 if head % 2 else -1) for head in heads]
    for depth, layer in enumerate(architecture.layers("encoder")):
        aim(f"{layer}_self", around, _NEIGHBOUR_SHARPNESS / (1 + depth))
    for depth, layer in enumerate(architecture.layers("decoder")):
        aim(f"{layer}_self", [-1 - head // 2 for head in heads], _NEIGHBOUR_SHARPNESS / (1 + depth))
        aim(f"{layer}_context", [0] * settings.heads, _DIAGONAL_SHARPNESS)
        rotation = torch.nn.init.orthogonal_(torch.empty(width, width))
        weights[f"{layer}_context_Wv"] = (content[:, None] * rotation).contiguous()
        weights[f"{layer}_context_Wo"] = (rotation.T * content).contiguous()
    return weights
