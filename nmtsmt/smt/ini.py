"""Moses' configuration file: the parts of it that a phrase-based decoder needs."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self, cast, get_args

from nmtsmt.core.errors import InputError
from nmtsmt.core.lines import MAX_SETTINGS_BYTES, StrPath, read_whole, split_tokens
from nmtsmt.core.output import write_lines

PHRASE_TABLE = "PhraseDictionaryMemory"
REORDERING = "LexicalReordering"
LANGUAGE_MODEL = "KENLM"
OPERATION_SEQUENCE = "OpSequenceModel"
DISTORTION = "Distortion"
WORD_PENALTY = "WordPenalty"
PHRASE_PENALTY = "PhrasePenalty"
UNKNOWN_PENALTY = "UnknownWordPenalty"

NGRAM_MODELS = (LANGUAGE_MODEL, OPERATION_SEQUENCE)
"""The kinds whose file is an ARPA file or a KenLM binary, and not a table."""
COMPACT_SUFFIXES = {PHRASE_TABLE: ".minphr", REORDERING: ".minlexr"}
OPERATION_WEIGHTS = (0.08, -0.02, 0.02, -0.001, 0.03)
"""Moses' default weights for log10 probability, gap width, gaps, open gaps and deletions."""

XmlInput = Literal["exclusive", "inclusive", "constraint", "ignore", "pass-through"]

_COMPACT_TABLE = "PhraseDictionaryCompact"
_COMMON_ARGUMENTS = {"name", "num-features", "tuneable"}
_FACTOR_ARGUMENTS = {"factor", "input-factor", "output-factor"}
_OFF_ARGUMENTS = {"oov-feature", "require-sorting-after-source-context", "verbosity"}
_ARGUMENTS = {
    PHRASE_TABLE: {"path", "table-limit", "cache-size"},
    REORDERING: {"path", "type"},
    LANGUAGE_MODEL: {"path", "order", "lazyken", "load"},
    OPERATION_SEQUENCE: {"path", "support-features", "load"},
    DISTORTION: set(),
    WORD_PENALTY: set(),
    PHRASE_PENALTY: set(),
    UNKNOWN_PENALTY: set(),
}
# Other names under which Moses reads the same models.
_SAME_KIND = {"SRILM": LANGUAGE_MODEL, "IRSTLM": LANGUAGE_MODEL, _COMPACT_TABLE: PHRASE_TABLE}
_REORDERING_TYPE = re.compile(
    r"(?:wbe-|phrase-|hier-)?(msd|mslr|monotonicity|leftright)-(bidirectional|backward|forward)"
    r"-fe(?:-allff)?"
)
ORIENTATION_COUNTS = {"msd": 3, "mslr": 4, "monotonicity": 2, "leftright": 2}
_SEARCH_SECTIONS = {
    "stack",
    "beam-threshold",
    "search-algorithm",
    "cube-pruning-pop-limit",
    "max-phrase-length",
}
# The decoder adds weighted scores in single precision, which larger weights could overflow.
_LARGEST_NUMBER = 1_000_000
_RANGE = f" within ±{_LARGEST_NUMBER:,}"
_HARMLESS_SECTIONS = {"threads", "verbose", "minphr-memory", "minlexr-memory"}
_MODEL_SECTIONS = {"mapping", "distortion-limit", "xml-input", "feature", "weight"}
# Sections that may only hold 0, and what any other value asks for.
_ZERO_SECTIONS = {"input-factors": "factored input", "inputtype": "lattice or tree input"}
# Sections that may only hold Moses' default, each with its short name. 0 is also off.
_DEFAULTS = {
    ("cube-pruning-diversity", "cbd"): 0,
    ("cube-pruning-lazy-scoring", "cbls"): 0,
    ("cube-pruning-deterministic-search", "cbds"): 0,
    ("stack-diversity", "sd"): 0,
    ("early-discarding-threshold", "edt"): 0,
    ("translation-option-threshold", "tot"): 0,
    ("max-trans-opt-per-coverage",): 5000,
    ("max-partial-trans-opt",): 10000,
    ("disable-discarding", "dd"): 0,
    ("early-distortion-cost", "edc"): 0,
    ("monotone-at-punctuation", "mp"): 0,
    ("drop-unknown", "du"): 0,
    ("mark-unknown", "mu"): 0,
    ("phrase-drop-allowed", "da"): 0,
    ("minimum-bayes-risk", "mbr"): 0,
    ("lminimum-bayes-risk", "lmbr"): 0,
    ("consensus-decoding", "con"): 0,
    ("mbr-size",): 200,
    ("mbr-scale",): 1,
    ("n-best-factor",): 20,
    ("output-factors",): 0,
    ("time-out",): 0,
}
_DEFAULT_SECTIONS = {name: value for names, value in _DEFAULTS.items() for name in names}
_OFF = ("0", "false", "no", "n")
_SECTIONS = {*_MODEL_SECTIONS, *_SEARCH_SECTIONS, *_HARMLESS_SECTIONS, *_ZERO_SECTIONS}
_SHORT_NAMES = {
    "s": "stack",
    "b": "beam-threshold",
    "cbp": "cube-pruning-pop-limit",
    "dl": "distortion-limit",
    "xi": "xml-input",
    "th": "threads",
    "v": "verbose",
}

_Section = list[tuple[int, str]]


@dataclass(frozen=True)
class Feature:
    """One line of ``[feature]``. ``kind`` is one of this module's constants."""

    kind: str
    name: str
    width: int = 1
    path: Path | None = None
    table_limit: int = 20
    type: str = ""
    order: int = 0
    tuneable: bool = True

    @property
    def file(self) -> Path:
        """The table or language model that this feature reads."""
        assert self.path is not None
        return self.path

    @property
    def compact(self) -> bool:
        """Whether the file is one of Moses' compact tables, as its suffix tells."""
        return self.path is not None and self.path.suffix == COMPACT_SUFFIXES.get(self.kind)

    @property
    def hierarchical(self) -> bool:
        """Whether this is a reordering model whose orientations are those of blocks of phrases."""
        return self.type.startswith("hier-")


@dataclass(frozen=True)
class MosesIni:
    """A phrase-based model: its features, their weights and the reach of reordering.

    Each of ``decoding_paths`` lists phrase tables by number, and supplies the phrase pairs that
    all of its tables hold. ``search`` has the file's search sections, such as ``stack``, under
    their long names.
    """

    features: tuple[Feature, ...]
    weights: Mapping[str, tuple[float, ...]]
    distortion_limit: int = 6
    decoding_paths: tuple[tuple[int, ...], ...] = ((0,),)
    search: Mapping[str, float] = field(default_factory=dict)
    xml_input: XmlInput = "pass-through"

    @property
    def tuneable(self) -> dict[str, int]:
        """The name and width of each feature whose weights can be tuned."""
        return {feature.name: feature.width for feature in self.features if feature.tuneable}

    def of_kind(self, kind: str) -> list[Feature]:
        """The features of one kind, in the file's order."""
        return [feature for feature in self.features if feature.kind == kind]

    def needs_alignments(self, feature: Feature) -> bool:
        """Whether this is a phrase table whose word alignments the model reads."""
        return feature.kind == PHRASE_TABLE and bool(self.of_kind(OPERATION_SEQUENCE))

    def with_feature(self, feature: Feature, *weights: float) -> Self:
        """The same model with one more feature, after the others."""
        added = {**self.weights, feature.name: weights}
        return replace(self, features=(*self.features, feature), weights=added)

    def with_weights(self, weights: Mapping[str, Iterable[float]]) -> Self:
        """A copy in which the named features have other weights."""
        widths = {feature.name: feature.width for feature in self.features}
        changed = {name: tuple(map(float, values)) for name, values in weights.items()}
        for name, values in changed.items():
            if name not in widths:
                raise InputError(
                    f"there are weights for {name}, which is not a feature of the model",
                    remedy=f"Its features are: {', '.join(widths)}.",
                )
            if len(values) != widths[name] or not all(map(_is_in_range, values)):
                raise InputError(
                    f"{name} needs {widths[name]} finite weights{_RANGE}, not {values}"
                )
        return replace(self, weights={**self.weights, **changed})

    def with_files(self, copy: Callable[[Feature, int], Path]) -> Self:
        """The same model on other files. ``copy`` makes each, from a feature and its number."""
        features = tuple(
            replace(feature, path=copy(feature, number)) if feature.path else feature
            for number, feature in enumerate(self.features)
        )
        return replace(self, features=features)


def default_ini(
    phrase_table: StrPath,
    reordering_table: StrPath | None,
    lms: Sequence[StrPath],
    order: int,
    *,
    distortion_limit: int = 6,
    scores: int = 4,
    reordering_type: str = "wbe-mslr-bidirectional-fe-allff",
    osm: StrPath | None = None,
) -> MosesIni:
    """The configuration that Moses' training writes, with its default weights."""
    weighted = [
        (Feature(UNKNOWN_PENALTY, "UnknownWordPenalty0", tuneable=False), 1.0),
        (Feature(WORD_PENALTY, "WordPenalty0"), -1.0),
        (Feature(PHRASE_PENALTY, "PhrasePenalty0"), 0.2),
        (Feature(PHRASE_TABLE, "TranslationModel0", scores, Path(phrase_table)), 0.2),
    ]
    if reordering_table is not None:
        width, path = _reordering_width(reordering_type), Path(reordering_table)
        table = Feature(REORDERING, "LexicalReordering0", width, path, type=reordering_type)
        weighted.append((table, 0.3))
    weighted.append((Feature(DISTORTION, "Distortion0"), 0.3))
    for number, lm in enumerate(lms):
        model = Feature(LANGUAGE_MODEL, f"LM{number}", path=Path(lm), order=order)
        weighted.append((model, 0.5 / len(lms)))
    weights = {feature: (weight,) * feature.width for feature, weight in weighted}
    if osm is not None:
        model = Feature(OPERATION_SEQUENCE, "OpSequenceModel0", len(OPERATION_WEIGHTS), Path(osm))
        weights[model] = OPERATION_WEIGHTS
    return MosesIni(
        features=tuple(weights),
        weights={feature.name: values for feature, values in weights.items()},
        distortion_limit=distortion_limit,
    )


def write_ini(path: StrPath, ini: MosesIni, *, folder: StrPath | None = None) -> None:
    """Write a moses.ini whose paths are relative to it.

    ``folder`` is where the file will lie, if ``path`` is a draft.
    """
    folder = Path(folder or Path(path).parent).resolve()
    lines = ["[input-factors]", "0", "", "[mapping]"]
    for number, tables in enumerate(ini.decoding_paths):
        lines += [f"{number} T {table}" for table in tables]
    lines += ["", "[distortion-limit]", str(ini.distortion_limit), ""]
    for name, value in ini.search.items():
        lines += [f"[{name}]", f"{value:.10g}", ""]
    if ini.xml_input != "pass-through":
        lines += ["[xml-input]", ini.xml_input, ""]
    lines += ["[feature]", *(_feature_line(f, folder) for f in ini.features)]
    lines += ["", "[weight]"]
    lines += [f"{f.name}= {' '.join(map(repr, ini.weights[f.name]))}" for f in ini.features]
    write_lines(path, lines)


def _feature_line(feature: Feature, folder: Path) -> str:
    is_compact_phrases = feature.compact and feature.kind == PHRASE_TABLE
    parts = [_COMPACT_TABLE if is_compact_phrases else feature.kind, f"name={feature.name}"]
    if feature.path is not None:
        written = os.path.relpath(feature.path.parent.resolve() / feature.path.name, folder)
        if re.search(r"[ \t\n#]", written):
            raise InputError(
                "a moses.ini cannot name a path that holds a space or #",
                path=written,
                remedy="Rename it, or move it beside the moses.ini.",
            )
        if feature.compact:  # Moses adds the suffix.
            written = written.removesuffix(feature.path.suffix)
        parts.append(f"path={written}")
    if feature.kind == LANGUAGE_MODEL:
        parts += ["factor=0", *([f"order={feature.order}"] if feature.order else [])]
    elif feature.kind == OPERATION_SEQUENCE:
        parts += [f"num-features={feature.width}", *["support-features=no"] * (feature.width == 1)]
    elif feature.path is not None:
        parts += [f"num-features={feature.width}", "input-factor=0", "output-factor=0"]
        limit = f"table-limit={feature.table_limit}"
        parts.append(limit if feature.kind == PHRASE_TABLE else f"type={feature.type}")
    if not feature.tuneable and feature.kind != UNKNOWN_PENALTY:
        parts.append("tuneable=false")
    return " ".join(parts)


def read_ini(path: StrPath) -> MosesIni:
    """Read a moses.ini. Whatever would change Moses' output and is not supported stops here."""
    sections = _read_sections(path)
    features: list[Feature] = []
    for number, line in sections.get("feature", []):
        try:
            features.append(_parse_feature(line, features, Path(path).parent))
        except ValueError as error:
            raise InputError(str(error), path=path, line=number) from None
    tables = sum(feature.kind == PHRASE_TABLE for feature in features)
    if not tables:
        raise InputError(f"[feature] has no {PHRASE_TABLE} line", path=path)
    for name, meaning in _ZERO_SECTIONS.items():
        for number, line in sections.get(name, []):
            if line != "0":
                raise InputError(f"{meaning} is not supported", path=path, line=number)
    numbers = {
        name: _single_number(path, name, sections[name])
        for name in sections
        if name in _SEARCH_SECTIONS or name == "distortion-limit"
    }
    return MosesIni(
        features=tuple(features),
        weights=_parse_weights(path, sections.get("weight", []), features),
        distortion_limit=int(numbers.pop("distortion-limit", -1)),
        decoding_paths=_parse_mapping(path, sections.get("mapping", []), tables),
        search=numbers,
        xml_input=_parse_xml_input(path, sections.get("xml-input")),
    )


def _read_sections(path: StrPath) -> dict[str, _Section]:
    """Each section's lines, under its long name.

    mert-moses.pl appends the decoder's flags as sections. So ``[dl]`` is what the weights were
    tuned with, and replaces ``[distortion-limit]``.
    """
    sections: dict[str, _Section] = {}
    current: _Section | None = None
    unsupported: dict[str, int] = {}
    for number, raw in enumerate(read_whole(path, MAX_SETTINGS_BYTES, "utf-8"), 1):
        line = raw.partition("#")[0].strip(" \t")
        if line.startswith("[") and line.endswith("]"):
            name = line[1:-1]
            if _SHORT_NAMES.get(name, name) not in _SECTIONS:
                unsupported.setdefault(name, number)
            current = sections.setdefault(name, [])
        elif line and current is None:
            raise InputError("a moses.ini starts with a [section]", path=path, line=number)
        elif line and current is not None:
            current.append((number, line))
    for name, number in unsupported.items():
        default = _DEFAULT_SECTIONS.get(name)
        value = " ".join(line for _, line in sections.pop(name)).lower()
        if default is None or not _is_default(value, default):
            unless = "" if default is None else f", except with Moses' default of {default}"
            cause = f"the section [{name}] is not supported{unless}"
            raise InputError(cause, path=path, line=number, remedy="Remove it, for either engine.")
    for short, name in _SHORT_NAMES.items():
        if short in sections:
            sections[name] = sections.pop(short)
    return sections


def _is_default(value: str, default: int) -> bool:
    """To Moses, a switch without a value is on."""
    return bool(re.fullmatch(rf"{default}(?:\.0*)?", value)) or (not default and value in _OFF)


def _parse_xml_input(path: StrPath, section: _Section | None) -> XmlInput:
    mode = "pass-through" if section is None else " ".join(line for _, line in section)
    if mode not in get_args(XmlInput):
        raise InputError(
            f"[xml-input] cannot be {mode!r}",
            path=path,
            line=section[0][0] if section else None,
            remedy=f"Write one of: {', '.join(get_args(XmlInput))}.",
        )
    return cast(XmlInput, mode)


def _parse_feature(line: str, earlier: Sequence[Feature], folder: Path) -> Feature:
    written, *pairs = split_tokens(line)
    kind = _SAME_KIND.get(written, written)
    if kind not in _ARGUMENTS:
        raise ValueError(
            f"the feature {written} is not supported. "
            f"Use only these: {', '.join([*_ARGUMENTS, *_SAME_KIND])}"
        )
    given = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
    for key, value in given.items():
        at_default = (key in _FACTOR_ARGUMENTS and value == "0") or (
            key in _OFF_ARGUMENTS and value.lower() in _OFF
        )
        if not at_default and key not in _ARGUMENTS[kind] | _COMMON_ARGUMENTS:
            raise ValueError(f"{key}={value} is not supported for {written}")
    has_file = "path" in _ARGUMENTS[kind]
    if has_file and not given.get("path"):
        raise ValueError(f"{written} needs path=")
    same_kind = sum(feature.kind == kind for feature in earlier)
    name = given.get("name") or f"{written}{same_kind}"
    if any(feature.name == name for feature in earlier) or (same_kind and not has_file):
        raise ValueError(f"the feature {name} is given twice")

    def count(key: str, default: int) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", given.get(key, "0")):
            raise ValueError(f"{key} must be a whole number, not {given[key]!r}")
        return int(given.get(key, default))

    natural = _reordering_width(given.get("type", "")) if kind == REORDERING else 1
    if kind == OPERATION_SEQUENCE and given.get("support-features") != "no":
        natural = len(OPERATION_WEIGHTS)
    width = count("num-features", natural)
    if width < 1 or (kind != PHRASE_TABLE and width != natural):
        raise ValueError(f"{name} cannot have num-features={width}")
    return Feature(
        kind,
        name,
        width,
        path=_file_named(written, folder / given["path"]) if has_file else None,
        table_limit=count("table-limit", 20),
        type=given.get("type", ""),
        order=count("order", 0),
        tuneable=kind != UNKNOWN_PENALTY and given.get("tuneable") not in ("false", "no", "0"),
    )


def _file_named(written: str, path: Path) -> Path:
    """A compact table's path leaves out its suffix. A reordering table's text is preferred."""
    if written == _COMPACT_TABLE:
        suffix = COMPACT_SUFFIXES[PHRASE_TABLE]
        return Path(str(path).removesuffix(suffix) + suffix)
    if written == REORDERING:
        text, packed, compact = (f"{path}{end}" for end in ("", ".gz", COMPACT_SUFFIXES[written]))
        if next(filter(os.path.exists, (text, packed, compact)), None) == compact:
            return Path(compact)
    return path


def reordering_model(model: str) -> tuple[str, str]:
    """A reordering type's orientations and direction, such as msd and bidirectional."""
    match = _REORDERING_TYPE.fullmatch(model)
    if not match:
        raise ValueError(
            f"the reordering type {model!r} is not supported. "
            "Use a wbe, phrase or hier model that is conditioned on fe, "
            "such as wbe-msd-bidirectional-fe-allff"
        )
    return match[1], match[2]


def _reordering_width(model: str) -> int:
    orientations, direction = reordering_model(model)
    return ORIENTATION_COUNTS[orientations] * (2 if direction == "bidirectional" else 1)


def _is_in_range(value: float) -> bool:
    return abs(value) <= _LARGEST_NUMBER


def _finite_numbers(path: StrPath, number: int, name: str, text: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, split_tokens(text)))
    except ValueError:
        values = (math.nan,)
    if not all(map(_is_in_range, values)):
        cause = f"{name} needs finite numbers{_RANGE}, not {text!r}"
        raise InputError(cause, path=path, line=number)
    return values


def _single_number(path: StrPath, name: str, section: _Section) -> float:
    values = [v for number, line in section for v in _finite_numbers(path, number, name, line)]
    if len(values) != 1:
        raise InputError(f"[{name}] needs one number, and has {len(values)}", path=path)
    return values[0]


def _parse_weights(
    path: StrPath, section: _Section, features: Sequence[Feature]
) -> dict[str, tuple[float, ...]]:
    widths = {feature.name: feature.width for feature in features}
    weights: dict[str, tuple[float, ...]] = {
        feature.name: (1.0,) for feature in features if feature.kind == UNKNOWN_PENALTY
    }
    for number, line in section:
        name, _, text = line.partition("=")
        if name not in widths:
            raise InputError(f"{name} has weights but is not in [feature]", path=path, line=number)
        weights[name] = _finite_numbers(path, number, name, text.strip())
        if len(weights[name]) != widths[name]:
            cause = f"{name} needs {widths[name]} weights, and has {len(weights[name])}"
            raise InputError(cause, path=path, line=number)
    if missing := [name for name in widths if name not in weights]:
        raise InputError(f"[weight] has no line for {', '.join(missing)}", path=path)
    return weights


def _parse_mapping(path: StrPath, section: _Section, tables: int) -> tuple[tuple[int, ...], ...]:
    paths: dict[int, list[int]] = {}
    for number, line in section:
        match = re.fullmatch(r"(?:([0-9]{1,9})\s+)?T\s+([0-9]{1,9})", line)
        if not match or int(match[2]) >= tables:
            raise InputError(
                f"the mapping {line!r} is not supported",
                path=path,
                line=number,
                remedy=f"Write PATH T TABLE, with a table from 0 to {tables - 1}.",
            )
        paths.setdefault(int(match[1] or 0), []).append(int(match[2]))
    return tuple(map(tuple, paths.values())) or tuple((table,) for table in range(tables))
