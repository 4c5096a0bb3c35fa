"""The LLM part: endpoints as generators, and as the feature JUDGE."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_serializer, model_validator

from nmtsmt.llm.settings import (
    JUDGE,
    MAX_TOKENS,
    SAMPLING_TEMPERATURE,
    Effort,
    Endpoint,
    MaxTokens,
    ModelName,
    Samples,
    Temperature,
    TopP,
)
from nmtsmt.recipes.parts.base import EARLY, Offer, Part
from nmtsmt.system.description import GeneratorSpec, Spec


class Judge(Endpoint):
    """An LLM and its endpoint. Only the former is written to ``results.json`` and the model."""

    model: ModelName = Field(description="The model's name, as the server knows it.")
    instructions: str = Field(default="", description="More sentences for the system message.")
    temperature: Temperature = Field(default=0.0, description="null sends none.")
    max_tokens: MaxTokens = Field(default=MAX_TOKENS, description="Of an answer. null sends none.")
    reasoning_effort: Effort = Field(default=None, description="Sent as it is, such as low.")

    @model_serializer
    def settings(self) -> dict[str, Any]:
        """The component's own."""
        return {name: value for name, value in self if name not in Endpoint.model_fields}

    @property
    def endpoint(self) -> Endpoint:
        """The rest."""
        return Endpoint(**{name: getattr(self, name) for name in Endpoint.model_fields})


class Llm(Judge):
    """An LLM that translates."""

    samples: Samples = Field(default=1, description="Translations of a sentence; one is greedy.")
    temperature: Temperature = Field(
        default=SAMPLING_TEMPERATURE, description="Of the other samples. null sends none at all."
    )
    top_p: TopP = Field(default=None, description="Of the other samples.")
    send_seed: bool = Field(default=True, description="Send a seed with each of those.")

    @model_validator(mode="after")
    def _check_sampling(self) -> Self:
        given = {"top_p", "send_seed", *(() if self.temperature is None else ["temperature"])}
        if self.samples == 1 and (unused := given & self.model_fields_set):
            raise ValueError(f"{min(unused)} has no effect on one sample. Raise samples.")
        if self.samples > 1 and self.temperature == 0:
            raise ValueError("at temperature 0 all samples would be equal. Raise it.")
        return self


def plan_llms(generators: Mapping[str, Llm], judge: Judge | None) -> Part:
    """Their steps mostly wait. A generator's come first, so that a wrong key shows at once."""
    part = Part()
    for name, llm in generators.items():
        spec = GeneratorSpec.of_system("llm", name, settings=llm.settings())
        needs = {"threads": 1, "priority": EARLY}
        part.generators.append(
            Offer(spec, needs=needs, rows=llm.samples, indicator=True, endpoint=llm.endpoint)
        )
    if judge:
        feature = Spec(kind=JUDGE, name=JUDGE, settings=judge.settings())
        offer = Offer(
            feature, needs={"threads": 1}, preload=True, costly=True, endpoint=judge.endpoint
        )
        part.features[JUDGE] = [offer]
    return part
