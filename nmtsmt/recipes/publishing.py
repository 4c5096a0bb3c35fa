"""What a run puts at the top of its work folder, and whether it may."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nmtsmt.analysis.report.files import ReportFiles
from nmtsmt.core.errors import InputError
from nmtsmt.core.listing import MODEL, Content, Listing, files_under, listing_path, write_listing
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.core.output import staging_directory
from nmtsmt.core.ownership import FolderClaim
from nmtsmt.metrics.report import signatures
from nmtsmt.pipeline.files import remove, unfinished_writes
from nmtsmt.pipeline.lock import claim_work
from nmtsmt.pipeline.runner import Run
from nmtsmt.pipeline.step import ordered_steps
from nmtsmt.recipes.common import BaseRecipe
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.kinds import Plan
from nmtsmt.recipes.report import update_report
from nmtsmt.system.description import MANIFEST

RESULTS = "results.json"
_FORMAT, _VERSION = "nmtsmt-results", 1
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
        systems: dict[str, dict[str, Any]] = {}
        for name, evaluation in self._plan.evaluations.items():
            folder = finished.path(evaluation)
            for system, scores in json.loads((folder / "scores.json").read_bytes()).items():
                systems.setdefault(system, {})[name] = scores
                files[f"outputs/{system}.{name}.txt"] = folder / f"{system}.txt"
        with staging_directory(self._work) as drafts:
            files |= _list_models(files, drafts)
            files[RESULTS] = drafts / RESULTS
            write_manifest(files[RESULTS], _FORMAT, _VERSION, self._results(systems, finished))
            self._claim.publish(files, link_files)
        results = read_results(self._work)
        update_report(self._report, results, self._plan, finished, self._work)
        return results

    def _results(self, systems: dict[str, Any], finished: Run) -> dict[str, Any]:
        recipe, plan = self._recipe, self._plan
        return {
            "source": recipe.source,
            "target": recipe.target,
            "systems": systems,
            "best": json.loads(finished.path(plan.model / MANIFEST).read_bytes())["best"],
            "signatures": signatures(recipe.target),
            **{name: json.loads(finished.path(o).read_bytes()) for name, o in plan.details.items()},
            "peak_memory_gib": finished.peak_memory_gib,
            "steps": {
                name: {key: value for key, value in asdict(record).items() if key != "cached"}
                for name, record in finished.records.items()
            },
            "recipe": _without_paths(recipe.model_dump()),
        }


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
        return {key: _without_paths(v) for key, v in settings.items() if not isinstance(v, Path)}
    return settings
