"""Steps that tune the choice on dev, apply it, and gather the results."""

import json
from collections import Counter
from pathlib import Path

from nmtsmt.core.lines import read_lines
from nmtsmt.core.nbest_io import read_nbest, read_nbest_blocks
from nmtsmt.core.output import write_lines, write_text
from nmtsmt.core.weights import write_weights
from nmtsmt.metrics import metric_named
from nmtsmt.metrics.report import corpus_scores
from nmtsmt.nmt.knn.settings import Vote
from nmtsmt.recipes.blocks import tracked_blocks
from nmtsmt.recipes.files import link_files
from nmtsmt.selection.drnmt import stages
from nmtsmt.selection.drnmt.weights import ListWeights, tune_weights
from nmtsmt.selection.rerank import tune
from nmtsmt.system.description import BLOCK_LINES, COMBINED, WEIGHTS_FILE
from nmtsmt.system.staged.chooser import Chooser
from nmtsmt.system.staged.description import Staged
from nmtsmt.system.staged.names import TWO_STAGE
from nmtsmt.system.staged.settings import CandidateSettings
from nmtsmt.system.staged.utility import with_model

ORACLE = "oracle"


def tune_choice(
    out: Path,
    pool: Path,
    sides: list[Path],
    record: Path,
    vote: Path | None,
    utility_models: list[Path | None],
    models: int,
    candidates: CandidateSettings,
    utility: list[str],
    tokenize: str,
    kbmira: bool,
    seed: int,
    threads: int,
) -> None:
    """Tune each list's weights and KB-MIRA's, and name the system with the best dev BLEU."""
    nbest, (sources, references) = read_nbest(pool), (list(read_lines(side)) for side in sides)
    metric = metric_named("bleu", tokenize)
    statistics = metric.statistics(nbest, [references], threads=threads, composed=True)
    unit = ListWeights(**json.loads(record.read_bytes())["kept"]["weights"]).length_unit
    weights = {}
    for name in nbest.origin_names:
        rows = stages.rows_of(nbest, name)
        weights[name], _ = tune_weights(nbest.take(rows), statistics[rows], metric, unit, seed)
    if kbmira:
        tuned = tune(
            nbest, [references], metric=metric, indicators=True, seed=seed, threads=threads
        )
        write_weights(out / WEIGHTS_FILE, tuned)
    for index, model in enumerate(utility_models):
        if model:
            link_files(model, out / f"utility{index + 1}")
            utility[index] = with_model(utility[index], f"./utility{index + 1}")
    description = Staged(
        models=models,
        candidates=candidates,
        seed=seed,
        vote=Vote.model_validate_json(vote.read_bytes()) if vote else None,
        utility=tuple(utility),
        tokenize=tokenize,
        weights=weights,
        kbmira=kbmira,
    )
    chooser = Chooser(description, out, threads)

    def bleu(system: str) -> float:
        return metric.corpus_score(chooser.choose(system, nbest, sources), [references])

    description.model_copy(update={"combined": max(description.systems, key=bleu)}).save(out)


def evaluate_set(
    out: Path, pool: Path, sides: list[Path], choice: Path, language: str, threads: int
) -> None:
    """Write each system's output and scores, the oracle's, and where the two stages' came from."""
    description = Staged.load(choice)
    chooser, references = Chooser(description, choice, threads), list(read_lines(sides[1]))
    outputs: dict[str, list[str]] = {name: [] for name in (*description.systems, ORACLE)}
    credit: Counter[str] = Counter()
    blocks = zip(
        tracked_blocks(sides[0], "Choosing"), read_nbest_blocks(pool, BLOCK_LINES), strict=True
    )
    for (sources, first_id), block in blocks:
        picks = stages.first_stage(block, description.weights)
        own = references[first_id : first_id + len(sources)]
        rows = {
            TWO_STAGE: stages.second_stage(picks, sources, chooser.mbr),
            ORACLE: stages.oracle(picks, sources, own, chooser.mbr),
        }
        credit.update(stages.credit(picks, rows[TWO_STAGE]))
        for name, texts in outputs.items():
            if name in rows:
                texts += [picks.texts[row] for row in rows[name].tolist()]
            else:
                texts += chooser.choose(name, block, sources)
    outputs[COMBINED] = outputs[description.combined]
    scores = {}
    for name, texts in outputs.items():
        write_lines(out / f"{name}.txt", texts)
        scores[name] = corpus_scores(texts, [references], language)
    shares = {name: count / len(references) for name, count in credit.items()}
    # The oracle has seen the references, so it is no system.
    write_text(out / "analysis.json", json.dumps({ORACLE: scores.pop(ORACLE), "shares": shares}))
    write_text(out / "scores.json", json.dumps(scores))


def gather_analysis(out: Path, sets: dict[str, Path], choice: Path) -> None:
    """Write what was chosen on dev, and each set's oracle and shares."""
    description = Staged.load(choice)
    content = description.model_dump(mode="json", include={"combined", "vote", "weights"})
    parts = {name: json.loads(path.read_bytes()) for name, path in sets.items()}
    for key in (ORACLE, "shares"):
        content[key] = {name: part[key] for name, part in parts.items()}
    write_text(out / "analysis.json", json.dumps(content))


def assemble_model(out: Path, parts: dict[str, Path]) -> None:
    """Gather all that ``translate`` needs."""
    for name, path in parts.items():
        link_files(path, out / name)
