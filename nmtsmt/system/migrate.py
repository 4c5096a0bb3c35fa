"""Model folders, combiners and runs' lists of format version 1, converted as they are read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmtsmt.core.component import PIECES, RAW, SUPPLIED, WORDS
from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import names_a_path
from nmtsmt.core.json_text import read_json
from nmtsmt.core.lines import read_lines, unequal_lengths
from nmtsmt.core.manifest import read_manifest
from nmtsmt.core.nbest import NBest
from nmtsmt.nmt.vocabulary import Vocabulary, check_codes
from nmtsmt.selection.mbr.terms import parse_term
from nmtsmt.system.description import (
    COMBINED,
    FORMAT,
    MANIFEST,
    SPLICE,
    TEXT_FOLDER,
    VERSION,
    WEIGHTS_FILE,
)
from nmtsmt.text.processor import TextPair

Json = dict[str, Any]

_STAGED_FORMAT = "nmtsmt-staged-system"
_REMEDY = "Copy the model folder again."
_MOST_MODELS = 1000
_CANDIDATES = {"beam": 50, "samples": 50, "top_p": 0.7, "normalize": 1}


def read_current(folder: Path) -> Json:
    """The content of ``system.json`` as the present version has it."""
    path = folder / MANIFEST
    match read_json(path, remedy=_REMEDY):
        case {"format": name} if name == _STAGED_FORMAT:
            content, convert = read_manifest(path, _STAGED_FORMAT, 1), _from_wmt23
        case _:
            content, convert = read_manifest(path, FORMAT, VERSION), _from_wmt19
    del content["format"]
    if content.pop("version") == VERSION:
        return content
    try:
        return convert({"splices": 0, "combined": "two-stage", "best": COMBINED} | content, folder)
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"is damaged (at {error})", path=path, remedy=_REMEDY) from None


def with_raw_rows(nbest: NBest, model: Path, originals: Path) -> NBest:
    """A list of the run that made ``model``. Those of wmt19 held tokens, beside ``originals``."""
    match read_json(model / MANIFEST, remedy=_REMEDY):
        case {"format": name, "version": 1, "generators": list(generators)} if name == FORMAT:
            texts = list(TextPair.load(model / TEXT_FOLDER).target.decode(nbest.texts))
        case _:
            return nbest
    # An earlier recipe may have left such a file, so the model says whether it counts.
    if any(spec["kind"] in ("pretrained", "joined", "outside") for spec in generators):
        if len(own := list(read_lines(originals, "utf-8"))) != len(texts):
            raise unequal_lengths([("the list", len(texts)), (originals, len(own))])
        texts = [original or text for original, text in zip(own, texts, strict=True)]
    return replace(nbest, texts=texts, views={WORDS: nbest.texts})


def current_combiner(document: Json) -> Json:
    """Version 1 had one row from each system, and function words only with a memory."""
    match document:
        case {"version": 1, "report": {"systems": dict(systems)}, "score_scales": dict(scores)}:
            words = document.get("frequent_words") if document.get("memory") else None
            depths, weights = dict.fromkeys(systems, 1), [0.0] * (1 + len(scores))
            document |= {"depths": depths, "priority_weights": weights, "function_words": words}
    return document


def _spec(kind: str, name: str, view: str, files: Json | None = None, **settings: Any) -> Json:
    return {"kind": kind, "name": name, "view": view, "files": files or {}, "settings": settings}


def _from_wmt19(old: Json, folder: Path) -> Json:
    text = TextPair.load(folder / TEXT_FOLDER)
    for vocabulary in folder.glob("nmt/*/vocab.yml"):
        check_codes(Vocabulary.load(vocabulary), vocabulary.with_name("bpe.codes"))
    generators = [_generator(**spec) | {"system": spec["name"]} for spec in old["generators"]]
    features = [_feature(**spec) for spec in old["features"]]
    linear = _spec("linear", COMBINED, WORDS, {"weights": WEIGHTS_FILE}) | {
        "lists": [spec["name"] for spec in generators] + ([SPLICE] if old["splices"] else []),
        "features": [spec["name"] for spec in features],
    }
    return {
        "source_language": text.source.language,
        "target_language": text.target.language,
        "generators": generators,
        "splices": old["splices"],
        "features": features,
        "selectors": [linear] if features else [],
        "best": old["best"],
    }


def _generator(kind: str, name: str, models: Sequence[str] = (), **settings: Any) -> Json:
    if kind == "outside":
        return _spec(kind, name, SUPPLIED)
    if kind in ("nmt", "marian", "pretrained"):
        faster = "ctranslate2" if settings.pop("ctranslate2", False) else "torch"
        settings["engine"] = "marian" if kind == "marian" else faster
    if kind in ("nmt", "marian"):
        return _spec("beam", name, WORDS, {"models": models}, **settings)
    kind = {"smt": "smt", "usmt": "usmt", "pretrained": "pretrained", "joined": "model"}[kind]
    return _spec(kind, name, WORDS if "smt" in kind else RAW, {"model": models[0]}, **settings)


def _feature(
    kind: str,
    name: str,
    models: Sequence[str] = (),
    per_subword: bool = False,
    lexical: Json | None = None,
) -> Json:
    files = {"model": models[0]} if models else {}
    if kind in ("neural", "marian"):
        engine = "marian" if kind == "marian" else "torch"
        return _spec("NMT", name, WORDS, files, engine=engine, per_subword=per_subword)
    if kind == "pretrained":
        return _spec("PRETRAINED", name, RAW, files, per_subword=per_subword)
    settings = {"settings": lexical} if lexical else {}
    return _spec(name if kind == "plugin" else kind.upper(), name, WORDS, files, **settings)


def _from_wmt23(old: Json, folder: Path) -> Json:
    models = [f"nmt/m{number + 1}" for number in range(min(old["models"], _MOST_MODELS))]
    groups = {Path(model).name: [model] for model in models if len(models) > 1} | {"nmt": models}
    sizes, generators = _CANDIDATES | old["candidates"], []
    for name, members in (groups | ({"knn": models} if old["vote"] else {})).items():
        files: Json = {"models": members}
        shared = {"normalize": sizes["normalize"], "ensemble": "average"}
        if name == "knn":
            files["store"], shared["vote"] = "datastore", old["vote"]
        drawing = {"samples": sizes["samples"], "top_p": sizes["top_p"]}
        beam = _spec("beam", f"{name}.beam", PIECES, files, beams=[sizes["beam"]], **shared)
        generators.append(beam | {"system": name})
        generators.append(_spec("sampling", f"{name}.top-p", PIECES, files, **drawing, **shared))
    terms, weights = old["utility"], old["weights"]
    paths = filter(names_a_path, filter(None, (parse_term(term).model for term in terms)))
    utilities = {"models": {path: path for path in paths}}
    features = [
        _spec("DRNMT", "DRNMT", RAW, {"model": "drnmt"}),
        _spec("MBR", "MBR", RAW, utilities, utility=terms),
    ]
    everything = {"lists": [spec["name"] for spec in generators]}
    by_drnmt = everything | {"features": ["DRNMT"]}
    selectors = [
        _spec("drnmt", "drnmt", RAW, weights=weights) | by_drnmt | {"lists": ["nmt.beam"]},
        _spec("mbr", "mbr", RAW) | everything | {"features": ["MBR"]},
        _spec("two-stage", "two-stage", RAW, utilities, weights=weights, utility=terms) | by_drnmt,
    ]
    if old["kbmira"]:
        features.append(_spec("ENSEMBLE", "L2R", PIECES, {"models": models}))
        features += [_spec(name, name, PIECES) for name in ("LEN", "REPEATS")]
        linear = _spec("linear", "kbmira", RAW, {"weights": WEIGHTS_FILE})
        selectors.append(linear | everything | {"features": [spec["name"] for spec in features]})
    return {
        "source_language": None,
        # Only BLEU's tokeniser was stored, which these languages have to themselves.
        "target_language": {"ja-mecab": "ja", "zh": "zh", "ko-mecab": "ko"}.get(old["tokenize"]),
        "generators": generators,
        "features": features,
        "selectors": selectors,
        **{key: old[key] for key in ("seed", "combined", "best")},
    }
