"""How a datastore is indexed and consulted. The defaults are those of Deguchi et al. (2023)."""

from pydantic import BaseModel, Field


class IndexSettings(BaseModel, frozen=True, extra="forbid"):
    """An exact index for a small store, and OPQ with IVFPQ for a large one."""

    exact_up_to: int = Field(
        default=100_000, ge=1000, description="A store of at most so many tokens is exact."
    )
    centroids: int = Field(
        default=131_072, ge=1, description="Cells of a larger one; at most one for 40 tokens."
    )
    subvectors: int = Field(
        default=64, ge=1, description="Bytes that stand for a key. They must divide the width."
    )
    bits: int = Field(
        default=8,
        ge=4,
        le=8,
        multiple_of=4,
        description="Of a code, 8 or 4. With 4, a byte holds two, and look-ups are far quicker.",
    )
    probes: int = Field(default=32, ge=1, description="Cells that a query visits.")

    @property
    def codes(self) -> int:
        """The parts into which a key is cut."""
        return self.subvectors * 8 // self.bits


class Vote(BaseModel, frozen=True, extra="forbid"):
    """How the neighbours change the model's probabilities."""

    neighbours: int = Field(default=64, ge=1)
    temperature: float = Field(default=100, gt=0, allow_inf_nan=False)
    weight: float = Field(default=0.1, ge=0, lt=1)
