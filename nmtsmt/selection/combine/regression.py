"""Two learners of log odds: logistic regression, and a small network for what that leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from scipy.special import expit
from threadpoolctl import ThreadpoolController

_HIDDEN_UNITS = 32
_BATCH = 500
_EPOCHS = 3
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.1

_Function = TypeVar("_Function", bound=Callable)


def one_blas_thread(function: _Function) -> _Function:
    """On products this small, threads mostly wait, and they could change the last digits."""
    return ThreadpoolController().wrap(limits=1, user_api="blas")(function)


def fit_logistic(
    features: np.ndarray,
    labels: np.ndarray,
    penalties: np.ndarray,
    offsets: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Newton's method for logistic regression with an offset and a ridge penalty per weight."""

    def loss(weights: np.ndarray) -> float:
        odds = features @ weights + offsets
        misfit = np.logaddexp(0, np.where(labels, -odds, odds)).sum(dtype=np.float64)
        return float(misfit + penalties @ weights**2 / 2)

    weights = np.zeros(features.shape[1], np.float32)
    current = loss(weights)
    for _ in range(25):
        expected = expit(features @ weights + offsets)
        scaled = features * np.sqrt(expected * (1 - expected))[:, None]
        gradient = (labels - expected) @ features - penalties * weights
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalties), gradient).astype(np.float32)
        if step @ gradient < 1e-4 * current:
            return weights + step
        while (tried := loss(weights + step)) > current:
            step /= 2
        weights, current = weights + step, tried
    return weights


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer of rectified units; with no units, it gives 0."""

    inputs: np.ndarray
    biases: np.ndarray
    outputs: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """A change of log odds for each row."""
        return np.maximum(features @ self.inputs + self.biases, 0) @ self.outputs

    @classmethod
    def empty(cls, features: int) -> Self:
        """The network that changes nothing."""
        return cls(*(np.zeros(shape, np.float32) for shape in ((features, 0), 0, 0)))


def fit_network(
    features: np.ndarray, labels: np.ndarray, offsets: np.ndarray, seed: int
) -> Network:
    """Learn what to add to the log odds ``offsets``, by AdamW with a falling rate."""
    rng = np.random.default_rng(seed)
    mean, spread = features.mean(axis=0), features.std(axis=0) + np.float32(0.05)
    scaled = np.ascontiguousarray((features - mean) / spread)
    inputs = 0.1 * rng.standard_normal((features.shape[1], _HIDDEN_UNITS), np.float32)
    biases, outputs = np.zeros((2, _HIDDEN_UNITS), np.float32)
    weights = inputs, biases, outputs
    moments = [np.zeros((2, *weight.shape), np.float32) for weight in weights]
    steps = _EPOCHS * len(labels) // _BATCH
    for step, batch in enumerate(rng.integers(len(labels), size=(steps, _BATCH)), 1):
        rows = scaled[batch]
        hidden = np.maximum(rows @ inputs + biases, 0)
        error = (expit(hidden @ outputs + offsets[batch]) - labels[batch]) / _BATCH
        blame = (hidden > 0) * error[:, None] * outputs
        rate = _LEARNING_RATE * (1 - step / steps)
        gradients = rows.T @ blame, blame.sum(axis=0), error @ hidden
        for weight, (first, second), gradient in zip(weights, moments, gradients, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            size = np.sqrt(second / (1 - 0.99**step)) + 1e-8
            weight -= rate * (first / size + _WEIGHT_DECAY * weight)
    inputs /= spread[:, None]
    return Network(inputs, biases - mean @ inputs, outputs)
