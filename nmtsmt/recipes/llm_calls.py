"""How many requests a run would send to its LLM endpoints. Nothing is called to tell."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nmtsmt.core.lines import read_lines
from nmtsmt.core.progress import silenced
from nmtsmt.llm.endpoints import count_line
from nmtsmt.pipeline.cache import Cache
from nmtsmt.pipeline.step import Output, Step, ordered_steps
from nmtsmt.recipes.demo_corpus import write_demo_corpus
from nmtsmt.recipes.parts.component_steps import load_component, with_sources
from nmtsmt.recipes.parts.stored_lists import read_blocks
from nmtsmt.recipes.plan import Plan
from nmtsmt.recipes.settings import BaseRecipe
from nmtsmt.recipes.text_check import text_sets
from nmtsmt.system.components import Components, with_features
from nmtsmt.system.views import Block, in_blocks
from nmtsmt.text.known.glossary import Glossary
from nmtsmt.text.known.memory_cache import open_memory


def count_calls(recipe: BaseRecipe, plan: Plan, work: Path) -> Iterator[str]:
    """A line for each LLM. A judge's count is a bound until its candidates have been made."""
    steps = ordered_steps(plan.targets)
    cache = Cache(work, steps)
    states = dict(cache.foresee(steps))
    sources = _sources(recipe, plan.details["overlap"].step)
    unsent, cached = (defaultdict[str, set[str]](set) for _ in range(2))
    known = _known(recipe)
    more: Counter[str] = Counter()
    calling = [step for step in steps if "endpoint" in step.settings]
    for step in (step for step in calling if not states[step]):
        merged = step.inputs.get("merged")
        lists = merged.step if isinstance(merged, Output) else step
        if not isinstance(source := lists.inputs.get("source"), Output):
            continue  # It only loads the component.
        given = {key: step.settings[key] for key in ("spec", "context", "endpoint")}
        components, spec = load_component(
            1,
            parts={"files": {}, "tuned": None, "texts": {}},
            whole_lines=lists.settings["whole_lines"],
            dry_run=True,
            **given,
        )
        components.fidelity = replace(components.fidelity, **known)
        blocks = _blocks(components, sources[source.name.rpartition(".")[0]])
        with silenced():
            if not isinstance(merged, Output):
                for block in blocks:
                    components.generate(spec, block, only_best=step.settings["only_best"])
            elif states[lists]:
                folder = cache.path(merged)
                for chunk in with_sources(components, folder, read_blocks(folder / "list"), ""):
                    with_features(*chunk, [components.load(spec)])
            else:
                segments = sum(bool(line.strip()) for block in blocks for line in block.lines)
                more[spec.name] += segments * plan.rows
        client = components.context["llm_endpoints"].client(spec.name)
        unsent[spec.name] |= client.unsent
        cached[spec.name] |= client.cached
    for name in dict.fromkeys(step.settings["spec"].name for step in calling):
        yield count_line(name, len(unsent[name]), len(cached[name]), more.get(name))


def _known(recipe: BaseRecipe) -> dict[str, Any]:
    """The user's glossary and memory, which change what is asked."""
    languages = (recipe.source, recipe.target)
    return {
        "glossary": recipe.glossary and Glossary.read(recipe.glossary, languages),
        "memories": [open_memory(recipe.memory, languages)] if recipe.memory else [],
        "near_match": recipe.near_match,
    }


def _blocks(components: Components, lines: list[str]) -> Iterator[Block]:
    for block in in_blocks(lines):
        yield from components.blocks(components.fidelity.split(*block), {})


def _sources(recipe: BaseRecipe, overlap: Step) -> Mapping[str, list[str]]:
    """The source lines of each set that is translated, whether or not any step has run."""
    if (data := overlap.needs[0]).user_paths:
        with text_sets(recipe, overlap) as sets:
            scored = (name for name in recipe.scored_sets if name in sets)
            return {name: [row[0] for row in sets[name].rows()] for name in scored}
    with TemporaryDirectory() as scratch:
        write_demo_corpus(Path(scratch), **data.settings)
        files = {name: Path(scratch, f"{name}.{recipe.source}") for name in recipe.scored_sets}
        return {name: list(read_lines(file, "utf-8")) for name, file in files.items()}
