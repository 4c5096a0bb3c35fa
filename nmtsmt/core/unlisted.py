"""What is known to be ours in a folder that nmtsmt 0.1 wrote, which has no list of its files.

A run's cache has the digest of all that it published. Elsewhere a file counts if the folder's
manifest implies it, and it is no newer than that manifest, which was written last.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from nmtsmt.core.errors import InputError
from nmtsmt.core.json_text import read_json
from nmtsmt.core.listing import Content, Listing, files_under

_FILES = {
    "combiner": [],
    "datastore": ["keys.faiss", "tokens.npy"],
    "mapping": ["source.vec", "target.vec"],
    "drnmt": [
        "head.safetensors",
        *(f"encoder/{name}.json" for name in ("config", "tokenizer", "tokenizer_config")),
        "encoder/model.safetensors",
    ],
}
_MODEL_FILE = re.compile(
    r"""(reverse-)?model/ (
        system\.json | weights\.txt | lex/lex\.(e2f|f2e)
        | (nmt/\w+/)? text/ (text\.json | truecase\.(source|target) | (source|target)\.spm)
        | nmt/\w+/ (model\.npz(\.decoder)?(\.yml)? | (vocab|source|target)\.yml | bpe\.codes
                    | training\.json)
        | u?smt/ (spelling/speller/|moses/)? (moses\.(ini|json) | compiled\.json | table\d+(\.gz)?
                                              | (lm|phrases|reordering)\d+\.(bin|kenlm))
        | usmt/spelling/(source|target)-words
        | datastore/ (datastore\.json | keys\.faiss | tokens\.npy)
        | drnmt/ (drnmt\.json | head\.safetensors
                  | encoder/ ((config|tokenizer|tokenizer_config)\.json | model\.safetensors))
    )""",
    re.VERBOSE,
)
_REPORT_MARKS = (b'<link rel="icon" href="data:,">\n<title>', b'<nav aria-label="Sections">')


def infer_listing(folder: Path, kind: str) -> Listing:
    """The files of this kind that are known to be as they were written."""
    path = folder / ("results.json" if kind == "run" else f"{kind}.json")
    languages, names = None, []
    match kind, _manifest(path):
        case "run", {"source": str(source), "target": str(target), "systems": dict(systems)}:
            return Listing(_run_files(path, systems), f"{source}-{target}")
        case "corpus", {"languages": [str(source), str(target)], "sets": dict(sets)}:
            languages = f"{source}-{target}"
            names = [f"{name}.{code}" for name in sets for code in (source, target)]
        case "plots", {"plots": dict(plots)}:
            names = [name for name in plots if name.endswith(".pdf")]
        case _, {"format": _} if kind in _FILES:
            names = _FILES[kind]
        case _:
            return Listing()
    inside = [name for name in names if name in _FILES.get(kind, ()) or "/" not in name]
    files = _no_newer(path, inside)
    if kind == "combiner" and is_unsigned_report(folder / "report.html"):
        drawn = (f"plots/{name}" for name in infer_listing(folder / "plots", "plots").files)
        files |= {name: Content.of(folder / name) for name in ("report.html", *drawn)}
    return Listing(files, languages)


def is_unsigned_report(path: Path) -> bool:
    """Whether this is a ``report.html`` as it was written, just before the ``plots/`` beside it."""
    index = path.with_name("plots") / "plots.json"
    if not (_manifest(index) and path.is_file() and _time(path) <= _time(index)):
        return False
    page = path.read_bytes()
    return all(mark in page for mark in _REPORT_MARKS) and page.endswith(b"</body>\n</html>")


def _manifest(path: Path) -> dict[str, Any] | None:
    with suppress(InputError):
        match path.is_file() and read_json(path, remedy=""):
            case dict({"format": name, "version": 1}) as content if name == f"nmtsmt-{path.stem}":
                return content
    return None


def _time(path: Path) -> int:
    return path.stat().st_mtime_ns


def _no_newer(manifest: Path, names: Iterable[str]) -> dict[str, Content]:
    files = {name: manifest.parent / name for name in (*names, manifest.name)}
    return {
        name: Content.of(file)
        for name, file in files.items()
        if file.is_file() and _time(file) <= _time(manifest)
    }


def _run_files(results: Path, systems: dict[str, Any]) -> dict[str, Content]:
    work = results.parent
    folders = ("model", "reverse-model", "outputs", "sets", "nbest")
    found = [
        f"{top}/{n}" for top in folders if (work / top).is_dir() for n in files_under(work / top)
    ]
    found.append("dictionary.tsv")
    if cached := _cached_files(work / "cache"):
        files = {name: Content.of(work / name) for name in found if (work / name).is_file()}
        in_model = {name for name in files if name.split("/", 1)[0].endswith("model")}
        return _no_newer(results, ()) | {
            name: content
            for name, content in files.items()
            if (name.partition("/")[2] in cached.get(content, ()) and name in in_model)
            or (content in cached and _is_result(name))
        }
    sets = {name for scores in systems.values() if isinstance(scores, dict) for name in scores}
    names = {"dictionary.tsv", *filter(_MODEL_FILE.fullmatch, found)}
    for name in sets:
        names |= {f"outputs/{system}.{name}.txt" for system in systems}
        names |= {f"sets/{side}.{name}.txt" for side in ("source", "reference", "oracle")}
        names |= {f"nbest/{name}.{part}.gz" for part in ("nbest", "originals")}
    return _no_newer(results, names.intersection(found))


def _is_result(name: str) -> bool:
    """Earlier runs in the folder left their outputs too."""
    patterns = r"outputs/[\w-]+\.[\w.-]+\.txt|sets/(source|reference|oracle)\.[\w.-]+\.txt"
    return bool(
        re.fullmatch(rf"{patterns}|nbest/[\w.-]+\.(nbest|originals)\.gz|dictionary\.tsv", name)
    )


def _cached_files(cache: Path) -> dict[Content, set[str]]:
    """The names under which steps wrote each content; nothing, unless one made a model folder."""
    found: dict[Content, set[str]] = {}
    for path in cache.glob("*.json"):
        with suppress(InputError, KeyError, TypeError, AttributeError):
            for name, entry in read_json(path, remedy="")["files"].items():
                found.setdefault(Content(*entry), set()).add(name)
    return found if any("system.json" in names for names in found.values()) else {}
