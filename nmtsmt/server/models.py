"""The models that are served, and the choice among them."""

import asyncio
from collections.abc import Sequence
from functools import partial

from nmtsmt.server.batching import BATCH_CHARACTERS, Lane, Work
from nmtsmt.server.languages import distance, listed_name
from nmtsmt.server.limits import Refusal
from nmtsmt.server.options import Setup
from nmtsmt.system.translator import Translator
from nmtsmt.text.language_id import language_chances

LONG_TEXT = BATCH_CHARACTERS
_TRIAL = "This is test 1 of %s."
_CERTAIN = 0.9


class Model:
    """A long text cannot be interrupted, so those have a lane and a translator of their own."""

    def __init__(self, setup: Setup, queue: int) -> None:
        self.setup, self.name = setup, "-".join(setup.pair)
        self.source, self.target = setup.pair
        self._queue, self._requests = queue, 0
        # A command starts anew for each batch.
        characters = BATCH_CHARACTERS * (10 if setup.commands else 1)
        self._short = Lane(self.name, self._open, characters)
        self._long = Lane(self.name, self._open)

    def load(self) -> None:
        """Translate a line, which loads every part, and tries commands and endpoints."""
        self._short.try_out(_TRIAL)

    def close(self) -> None:
        """Unload it. nanobind would report a decoder that is still there at exit."""
        self._short.close()
        self._long.close()

    async def translate(self, texts: Sequence[str], alternatives: int) -> list[list[str]]:
        """Each text's translation, and then up to so many others."""
        if self._requests >= self._queue:
            message = f"{self.name} has {self._queue} requests already, which is the limit."
            raise Refusal(429, f"{message} Try again shortly.")
        self._requests += 1
        try:
            long = [text for text in texts if len(text) > LONG_TEXT]
            short = [text for text in texts if len(text) <= LONG_TEXT]
            shorts = iter(await self._short.translate(short, alternatives))
            longs = iter(await self._long.translate(long, alternatives))
        finally:
            self._requests -= 1
        return [next(longs if len(text) > LONG_TEXT else shorts) for text in texts]

    def _open(self) -> Work:
        return partial(self._translate, self.setup.open())

    def _translate(
        self, translator: Translator, asked: Sequence[tuple[str, int]]
    ) -> list[list[str]]:
        """The first translation never comes from a list, so asking for more cannot change it."""
        system, commands = self.setup.system, self.setup.commands
        firsts = translator.translate([text for text, _ in asked], system, commands=commands)
        found = [[first] for _, first in zip(asked, firsts, strict=True)]
        for count in {count for _, count in asked if count}:
            numbers = [number for number, (_, own) in enumerate(asked) if own == count]
            texts = [asked[number][0] for number in numbers]
            blocks = translator.nbest(texts, count + 1, system, commands=commands, unmended=False)
            lists = (rows for block in blocks for rows in block.lists())
            for number, rows in zip(numbers, lists, strict=True):
                found[number] += [row for row in rows if row != found[number][0]][:count]
        return found


class Models:
    """No text passes through two of them."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.all = models
        codes = dict.fromkeys(code for model in models for code in model.setup.pair)
        self.names = {code: listed_name(code) for code in codes}
        self._detecting = asyncio.Lock()

    def targets(self, source: str) -> list[str]:
        """The languages that a listed one is translated into."""
        return sorted(model.target for model in self.all if model.source == source)

    def between(self, source: str, target: str) -> Model | None:
        """The model that fits best. None if both codes stand for one of the listed languages."""
        fits = [(distance(source, m.source), distance(target, m.target), m) for m in self.all]
        fitting = {m: (t, s) for s, t, m in fits if s is not None and t is not None}
        if fitting:
            return min(fitting, key=fitting.__getitem__)
        if any(None not in (distance(source, c), distance(target, c)) for c in self.names):
            return None
        raise self._unsupported(source, target)

    async def detect(self, text: str) -> list[tuple[str, float]]:
        """The listed languages with their probabilities, the likeliest first."""
        chances = await self._chances(text)
        return sorted(((c, chances.get(c, 0.0)) for c in self.names), key=lambda item: -item[1])

    async def source_for(self, text: str, target: str) -> tuple[str, float]:
        """The likeliest language that is translated into ``target``, unless that is the text's."""
        fitting = [model for model in self.all if distance(target, model.target) is not None]
        if not fitting:
            raise self._unsupported("auto", target)
        chances, own = await self._chances(text), fitting[0].target
        # A language that the detector does not know is as likely as all that are not listed.
        rest = max(1 - sum(chances.values()), 0)
        source = max((model.source for model in fitting), key=lambda c: chances.get(c, rest))
        if chances.get(own, 0) >= _CERTAIN > chances.get(source, 1):
            return own, chances[own]
        return source, chances.get(source, 0.0)

    async def _chances(self, text: str) -> dict[str, float]:
        async with self._detecting:  # The first call loads the detector.
            return await asyncio.to_thread(language_chances, text, self.names)

    def _unsupported(self, source: str, target: str) -> Refusal:
        served = ", ".join(f"{model.source} to {model.target}" for model in self.all)
        return Refusal(400, f"{source} to {target} is not supported. This server has {served}.")
