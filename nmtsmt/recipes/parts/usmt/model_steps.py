"""Steps that put a round's tables into a model, and tune it."""

import json
import shutil
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nmtsmt.core.lines import read_lines
from nmtsmt.core.output import write_text
from nmtsmt.core.progress import Progress, silenced
from nmtsmt.core.weights import Weights, write_weights
from nmtsmt.moses_wrappers.installation import find_moses
from nmtsmt.recipes.files import link_files
from nmtsmt.recipes.parts.smt_steps import set_weights, tune_weights
from nmtsmt.recipes.steps import Sides
from nmtsmt.smt.compile import compile_model
from nmtsmt.smt.ini import LANGUAGE_MODEL, Feature, MosesIni, read_ini, write_ini
from nmtsmt.smt.lm.model import LanguageModel
from nmtsmt.smt.moses_engine import MosesEngine
from nmtsmt.smt.phrases.tables import PHRASE_TABLE, REORDERING_TABLE
from nmtsmt.smt.search_settings import SearchSettings
from nmtsmt.smt.settings import EngineName
from nmtsmt.usmt import model as parts
from nmtsmt.usmt import refinement
from nmtsmt.usmt.model import Table, UsmtDecoder
from nmtsmt.usmt.round_trip import Direction, tune_direction
from nmtsmt.usmt.settings import RoundTripSettings

_TABLE_WEIGHT = 0.2
_CLASS_LM_WEIGHT = 0.15


def build_model(
    out: Path,
    induced: Path | None,
    refined: Path | None,
    spelling: Path | None,
    lms: list[Path],
    earlier: Path | None,
    order: int,
    distortion_limit: int,
    reordering_type: str,
    buffer_mib: int,
    engine: EngineName,
    class_lm: Path | None = None,
) -> None:
    """Write a model of the given tables, which starts from an earlier round's weights."""
    with TemporaryDirectory() as name:
        tables = []
        if induced:
            scores = next(read_lines(induced)).split(" ||| ")[2].split()
            tables.append(Table(parts.INDUCED, induced, (_TABLE_WEIGHT,) * len(scores)))
        if refined:
            weights = refinement.BACKED_OFF_WEIGHTS if induced else refinement.WEIGHTS
            tables.append(Table(parts.REFINED, refined / PHRASE_TABLE, weights))
        if spelling:
            tables.append(parts.spelling_stub(Path(name)))

        def with_lms(file: str) -> MosesIni:
            reordering = refined / REORDERING_TABLE if refined else None
            files = [lm / file for lm in lms]
            ini = parts.model_ini(
                tables, reordering, files, order, distortion_limit, reordering_type
            )
            if class_lm:
                classes = Feature(LANGUAGE_MODEL, "ClassLM0", path=class_lm)
                ini = ini.with_feature(classes, _CLASS_LM_WEIGHT)
            return parts.inherit_weights(ini, read_ini(earlier / "moses.ini")) if earlier else ini

        write_ini(Path(name, "moses.ini"), with_lms("lm.bin"))
        compile_model(Path(name, "moses.ini"), out / "model", buffer_mib=buffer_mib)
        if engine == "moses":
            MosesEngine(find_moses()).export(with_lms("lm.arpa"), out / "model")
    if spelling:
        link_files(spelling, out / "model" / parts.SPELLING_FOLDER)


def tune_on_dev(
    out: Path, model: Path, dev: Sides, spellings: int, threads: int, **tuning: Any
) -> None:
    """Run the decode-and-tune loop, and write the tuned model."""
    prepared = out / "prepared"
    if not any(prepared.rglob("moses.ini")):  # Tuning resumes only if its files are unchanged.
        shutil.rmtree(prepared, ignore_errors=True)
        UsmtDecoder(model, spellings).prepare(read_lines(dev[0]), prepared, threads)
    tune_weights(out, prepared, dev, threads=threads, **tuning)
    shutil.rmtree(prepared)
    set_weights(out / "model", model, out / "weights")


def tune_round_trip(
    out: Path,
    models: list[Path],
    sentences: list[Path],
    spellings: int,
    max_length: int,
    settings: RoundTripSettings,
    search: SearchSettings,
    threads: int,
) -> None:
    """Tune both directions in turn, and write their models as ``0`` and ``1``."""
    directions = []
    for model, path in zip(models, sentences, strict=True):
        lines = sorted(read_lines(path), key=lambda line: line.count(" ") >= max_length)
        lm = LanguageModel(read_ini(model / "moses.ini").of_kind(LANGUAGE_MODEL)[0].file)
        kept = list(islice(lines, settings.lines))
        directions.append(Direction(UsmtDecoder(model, spellings), kept, lm))
    record = out / "turns.json"
    turns = json.loads(record.read_bytes()) if record.exists() else []
    progress = Progress("Tuning on round trips", 2 * settings.iterations)
    for turn in range(2 * settings.iterations):
        own, other = directions[turn % 2], directions[1 - turn % 2]
        if turn == len(turns):
            with silenced():
                score = tune_direction(own, other, settings.nbest, search, threads)
            weights = {name: row.tolist() for name, row in own.decoder.weights.items()}
            turns.append({"objective": score, "weights": weights})
            write_text(record, json.dumps(turns))
        own.decoder.weights = Weights(turns[turn]["weights"])
        progress.advance()
    for number, (model, direction) in enumerate(zip(models, directions, strict=True)):
        write_weights(out / f"{number}.weights", direction.decoder.weights)
        set_weights(out / str(number), model, out / f"{number}.weights")
