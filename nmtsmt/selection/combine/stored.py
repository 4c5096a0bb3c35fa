"""A fitted selector as JSON, and the checks that it is whole."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator
from scipy import sparse

from nmtsmt.selection.combine.evidence import CONTEXT_FEATURES, VOTE_FEATURES
from nmtsmt.selection.combine.memory import Memory
from nmtsmt.selection.combine.ngrams import ORDERS
from nmtsmt.selection.combine.posterior import Posterior
from nmtsmt.selection.combine.regression import Network
from nmtsmt.selection.combine.report import FitReport

_KEY_DIGITS = 16
_Key = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
_Keys = Annotated[str, Field(pattern="^([0-9a-f]{16})*$")]


class _Unit(BaseModel, allow_inf_nan=False):
    """A hidden unit of the network."""

    inputs: list[float]
    bias: float
    output: float


class _Remembered(BaseModel):
    """A segment of the memory, with its n-grams' keys run together."""

    held: Annotated[_Keys, Field(min_length=_KEY_DIGITS)]
    missed: _Keys


class StoredModel(BaseModel, allow_inf_nan=False):
    """``depths`` and ``priority_weights`` make the shortlist, and ``trust`` is by its outputs.

    ``function_words`` are for fusion; None if they were not stored.
    """

    report: FitReport
    depths: dict[str, Annotated[int, Field(ge=1, le=100)]]
    priority_weights: list[float]
    function_words: list[str] | None
    token_cost: float
    order_weights: list[float] = Field(min_length=ORDERS, max_length=ORDERS)
    trust: list[Annotated[float, Field(ge=0)]]
    vote_weights: list[float]
    context_weights: list[float]
    network: list[_Unit]
    score_scales: dict[str, Annotated[float, Field(gt=0)]]
    frequent_words: list[str]
    habits: dict[_Key, float]
    memory: list[_Remembered]

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        systems, outputs = self.report.systems, sum(self.depths.values())
        if (
            self.report.best_system not in systems
            or list(self.depths) != list(systems)
            or len(self.priority_weights) != 1 + len(self.score_scales)
            or len(self.trust) != outputs
            or len(self.vote_weights) != outputs + VOTE_FEATURES
            or len(self.context_weights) != CONTEXT_FEATURES + 2 * len(self.score_scales)
            or any(len(unit.inputs) != len(self.context_weights) + 1 for unit in self.network)
        ):
            raise ValueError("its weights do not fit its systems and scores")
        if not self.memory and (self.habits or self.frequent_words):
            raise ValueError("its memory is missing")
        return self

    @property
    def best(self) -> int:
        """The number of the best system, and of its first row among a shortlist's outputs."""
        return list(self.depths).index(self.report.best_system)

    @classmethod
    def of(cls, posterior: Posterior, **others: Any) -> Self:
        """A posterior with the other fields."""
        network = posterior.network
        habits = zip(posterior.habit_keys.tolist(), posterior.habits.tolist(), strict=True)
        units = zip(network.inputs.T, network.biases, network.outputs, strict=True)
        return cls(
            **others,
            trust=posterior.trust.tolist(),
            vote_weights=posterior.vote_weights.tolist(),
            context_weights=posterior.context_weights.tolist(),
            network=[_Unit(inputs=i.tolist(), bias=b, output=o) for i, b, o in units],
            score_scales=dict(posterior.score_scales),
            frequent_words=list(posterior.frequent_words),
            habits={f"{key:016x}": round(habit, 2) for key, habit in habits},
            memory=_remembered(posterior.memory) if posterior.memory else [],
        )

    def posterior(self) -> Posterior:
        """The posterior that was stored."""
        keys = sorted(self.habits)
        inputs = np.array([unit.inputs for unit in self.network], np.float32)
        return Posterior(
            trust=np.array(self.trust, np.float32),
            vote_weights=np.array(self.vote_weights, np.float32),
            habit_keys=np.array([int(key, 16) for key in keys], np.uint64),
            habits=np.array([self.habits[key] for key in keys], np.float32),
            frequent_words=self.frequent_words,
            score_scales=self.score_scales,
            memory=_memory(self.memory) if self.memory else None,
            context_weights=np.array(self.context_weights, np.float32),
            network=Network(
                inputs.reshape(len(inputs), len(self.context_weights) + 1).T.copy(),
                np.array([unit.bias for unit in self.network], np.float32),
                np.array([unit.output for unit in self.network], np.float32),
            ),
        )


def _remembered(memory: Memory) -> list[_Remembered]:
    def rows(matrix: sparse.csr_array) -> list[str]:
        keys = memory.keys[matrix.indices].astype(">u8")
        return [row.tobytes().hex() for row in np.split(keys, matrix.indptr[1:-1])]

    pairs = zip(rows(memory.held), rows(memory.missed), strict=True)
    return [_Remembered(held=held, missed=missed) for held, missed in pairs]


def _memory(segments: list[_Remembered]) -> Memory:
    held, missed = _pairs([s.held for s in segments]), _pairs([s.missed for s in segments])
    return Memory.of_pairs(len(segments), held, missed)


def _pairs(rows: list[str]) -> tuple[np.ndarray, np.ndarray]:
    keys = np.frombuffer(bytes.fromhex("".join(rows)), ">u8").astype(np.uint64)
    return np.arange(len(rows)).repeat([len(row) // _KEY_DIGITS for row in rows]), keys
