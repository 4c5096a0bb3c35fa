"""What a run puts at the top of its work folder, and whether it may."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from nmtsmt.analysis.report.files import ReportFiles
from nmtsmt.core.errors import InputError
from nmtsmt.core.listing import MODEL, Content, Listing, files_under, listing_path, write_listing
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.output import staging_directory
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.core.progress import silenced
from nmtsmt.metrics.report import signatures
from nmtsmt.pipeline.files import remove, unfinished_writes
from nmtsmt.pipeline.hashing import digest_of
from nmtsmt.pipeline.lock import claim_work
from nmtsmt.pipeline.runner import Run
from nmtsmt.pipeline.step import Output, ordered_steps
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.plan import Plan
from nmtsmt.recipes.settings import BaseRecipe
from nmtsmt.system.description import MANIFEST

RESULTS = "results.json"
_FORMAT, _VERSION = "nmtsmt-results", 1
_REPORT_VERSION = 5
"""Raise it when the same run starts to give another report."""
_MODEL_FILES = (MANIFEST, "model.npz", "compiled.json")
"""A folder with one of these can be used alone, and so lists its own files."""


class Publisher:
    """Making one stops the run if a file of the user's is in its way. That writes nothing."""

    def __init__(self, recipe: BaseRecipe, plan: Plan, work: Path, force: bool) -> None:
        self._recipe, self._plan, self._work = recipe, plan, work
        steps = ordered_steps(plan.targets)
        inputs = [path for step in steps for path in step.user_paths]
        claim_work(work, (step.name for step in steps), inputs, force)
        self._outputs = {"model": plan.model, **plan.copies}
        places = [RESULTS, "outputs/*.txt"]
        for place, output in self._outputs.items():
            places += [f"{place}/**/*", f"{place}/{MANIFEST}"] if output.name == "." else [place]
        languages = f"{recipe.source}-{recipe.target}"
        self._claim = FolderClaim(work, "run", places, inputs, languages=languages, force=force)
        self._report = ReportFiles(work, inputs, force)
        if recipe.report:
            self._report.claim()

    def prepare(self) -> None:
        """With the work folder locked, before any step."""
        self._claim.remember()
        for folder in (self._work, self._report.plots):
            for leftover in unfinished_writes(folder):
                remove(leftover)

    def publish(self, finished: Run) -> dict[str, Any]:
        """Put the results in place, and then the report. Returns ``results.json``'s content."""
        files: dict[str, Path] = {}
        for place, output in self._outputs.items():
            found = files_under(finished.path(output)).items()
            files |= {Path(place, name).as_posix(): file for name, file in found}
        systems = _scores(self._plan.evaluations, finished)
        for system, sets in systems.items():
            for name in sets:
                output = self._plan.evaluations[name] / f"{system}.txt"
                files[f"outputs/{system}.{name}.txt"] = finished.path(output)
        with staging_directory(self._work) as drafts:
            files |= _list_models(files, drafts)
            files[RESULTS] = drafts / RESULTS
            write_manifest(files[RESULTS], _FORMAT, _VERSION, self._results(systems, finished))
            self._claim.publish(files, link_files)
        results = read_results(self._work)
        if self._recipe.report:
            self._update_report(results, finished)
        else:
            self._report.remove()
        return results

    def _update_report(self, results: dict[str, Any], finished: Run) -> None:
        """A report that is of these very results stays, and costs no heavy import."""
        stamp = digest_of([_REPORT_VERSION, results, [f.name for f in finished.folders.values()]])
        if not self._report.are_current(stamp):
            from nmtsmt.analysis.report.page import write_report
            from nmtsmt.recipes.report_page import run_page

            with silenced():
                page = run_page(results, self._plan, finished, self._work)
            write_report(self._report, page, stamp)

    def _results(self, systems: dict[str, Any], finished: Run) -> dict[str, Any]:
        recipe, plan = self._recipe, self._plan
        model = json.loads(finished.path(plan.model / MANIFEST).read_bytes())
        runs = [systems, *(_scores(evaluations, finished) for evaluations in plan.repeats.values())]
        references = [
            *{1 + len(recipe.data.references.get(name, ())) for name in plan.evaluations}
        ] or [1]
        return {
            "source": recipe.source,
            "target": recipe.target,
            "systems": systems,
            "best": model["best"],
            **({"combined": model["combined"]} if model["combined"] else {}),
            **({"seeds": _over_seeds([recipe.seed, *plan.repeats], runs)} if plan.repeats else {}),
            "signatures": signatures(recipe.target, 0 if references[1:] else references[0]),
            **{name: json.loads(finished.path(o).read_bytes()) for name, o in plan.details.items()},
            "peak_memory_gib": finished.peak_memory_gib,
            "steps": {
                name: {key: value for key, value in asdict(record).items() if key != "cached"}
                for name, record in finished.records.items()
            },
            "recipe": _without_paths(recipe.model_dump()),
        }


def _scores(evaluations: dict[str, Output], finished: Run) -> dict[str, dict[str, Any]]:
    """By system and set."""
    systems: dict[str, dict[str, Any]] = {}
    for name, folder in evaluations.items():
        file = finished.path(folder / "scores.json")
        for system, scores in json.loads(file.read_bytes()).items():
            systems.setdefault(system, {})[name] = scores
    return systems


def _over_seeds(seeds: list[int], runs: list[dict[str, Any]]) -> dict[str, Any]:
    """Each score's mean, its standard deviation and its value in each run."""

    def summary(system: str, name: str) -> Iterator[tuple[str, Any]]:
        for metric in runs[0][system][name]:
            values = [run[system][name][metric] for run in runs]
            yield from ((metric, mean(values)), (f"{metric}_sd", stdev(values)))
            yield f"{metric}_runs", values

    systems = {s: {name: dict(summary(s, name)) for name in sets} for s, sets in runs[0].items()}
    return {"values": seeds, "systems": systems}


def read_results(work: Path) -> dict[str, Any]:
    """The content of a finished run's ``results.json``."""
    if not (work / RESULTS).is_file():
        raise InputError(
            f"is not a finished run: it has no {RESULTS}",
            path=work,
            remedy="Name the folder that `nmtsmt run` had as --work, once that has ended.",
        )
    return read_manifest(work / RESULTS, _FORMAT, _VERSION)


def _list_models(files: dict[str, Path], drafts: Path) -> dict[str, Path]:
    """Write a list for each model among the files, and return those by their places."""
    paths = {Path(name): file for name, file in files.items() if not name.endswith(".files.json")}
    lists = {}
    for folder in sorted({path.parent for path in paths if path.name in _MODEL_FILES}):
        inside = (path for path in paths if path.is_relative_to(folder))
        contents = {path.relative_to(folder).as_posix(): Content.of(paths[path]) for path in inside}
        place = listing_path(folder, MODEL)
        write_listing(drafts / place, Listing(contents))
        lists[place.as_posix()] = drafts / place
    return lists


def _without_paths(settings: Any) -> Any:
    """Results are passed on, and so name no place on this machine."""
    if isinstance(settings, dict):
        return {key: _without_paths(v) for key, v in settings.items() if not _is_path(v)}
    return settings


def _is_path(value: object) -> bool:
    return isinstance(value, Path) or (isinstance(value, tuple) and any(map(_is_path, value)))
