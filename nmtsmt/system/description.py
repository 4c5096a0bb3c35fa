"""What a model folder holds: the content of its ``system.json``."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import check_entries, require_inside
from nmtsmt.core.listing import MODEL, check_files, listing_path
from nmtsmt.core.manifest import read_manifest, write_manifest
from nmtsmt.features.settings import LexicalSettings
from nmtsmt.nmt.vocabulary import Vocabulary, check_codes
from nmtsmt.smt.ini import read_ini
from nmtsmt.smt.search_settings import SearchSettings

MANIFEST = "system.json"
TEXT_FOLDER = "text"
WEIGHTS_FILE = "weights.txt"
COMBINED = "combined"
SPLICE = "splice"
BLOCK_LINES = 250
"""Sources are always taken in blocks of this size, so a run and ``translate`` batch alike."""

_Schema = TypeVar("_Schema", bound=BaseModel)
_FORMAT, _VERSION = "nmtsmt-system", 1


def _inside_folder(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError(f"the path {path} leaves the model folder")
    if path.endswith(".npz"):  # Loaded as a bare file, it could name any vocabulary.
        raise ValueError(f"the path {path} is not a model's folder")
    return path


ModelPath = Annotated[str, AfterValidator(_inside_folder)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class SmtSpec(_Part):
    """A phrase-based generator. ``models`` holds the folder of its compiled model."""

    kind: Literal["smt"] = "smt"
    name: str
    models: tuple[ModelPath]
    search: SearchSettings
    nbest: int = Field(ge=1)


class UsmtSpec(SmtSpec):
    """An unsupervised phrase-based generator, which tries up to ``spellings`` for each word."""

    kind: Literal["usmt"] = "usmt"  # type: ignore[assignment]
    spellings: int = Field(ge=0, le=100)


class NmtSpec(_Part):
    """One neural model or an ensemble: a list from each beam, of which the first is its own."""

    kind: Literal["nmt"] = "nmt"
    name: str
    models: tuple[ModelPath, ...] = Field(min_length=1)
    beams: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1)
    normalize: float
    ctranslate2: bool = False


class MarianSpec(NmtSpec):
    """The same, decoded by Marian."""

    kind: Literal["marian"] = "marian"  # type: ignore[assignment]


class PretrainedSpec(_Part):
    """A Hugging Face model: a list from each beam, of which the first is its own."""

    kind: Literal["pretrained"] = "pretrained"
    name: str
    models: tuple[ModelPath]
    beams: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1)
    ctranslate2: bool = False


class JoinedSpec(_Part):
    """One system of another model folder, which lies inside this one."""

    kind: Literal["joined"] = "joined"
    name: str
    models: tuple[ModelPath]
    system: str


class OutsideSpec(_Part):
    """A system whose translations are supplied. No command is stored, so none can be planted."""

    kind: Literal["outside"] = "outside"
    name: str
    models: tuple[()] = ()


GeneratorSpec = Annotated[
    SmtSpec | UsmtSpec | NmtSpec | MarianSpec | PretrainedSpec | JoinedSpec | OutsideSpec,
    Field(discriminator="kind"),
]
_MODEL_FEATURES = ("neural", "marian", "pretrained", "lex", "lm", "smt")


class FeatureSpec(_Part):
    """A reranking feature. A ``plugin`` is looked up by its name."""

    kind: Literal[
        "neural", "marian", "pretrained", "lex", "lm", "smt", "len", "consensus", "plugin"
    ]
    name: str
    models: tuple[ModelPath, ...] = Field(default=(), max_length=1)
    per_subword: bool = False
    lexical: LexicalSettings | None = None

    @model_validator(mode="after")
    def _has_its_model(self) -> Self:
        if bool(self.models) != (self.kind in _MODEL_FEATURES):
            raise ValueError(f"the feature {self.name} has the wrong number of models")
        return self


def reads_raw(spec: GeneratorSpec | FeatureSpec) -> bool:
    """Whether a generator or feature has its own text processing, and so gets no tokens."""
    return spec.kind in ("pretrained", "joined", "outside")


class Description(_Part):
    """The generators and features of a translator, and which system was best on dev."""

    generators: tuple[GeneratorSpec, ...] = Field(min_length=1)
    features: tuple[FeatureSpec, ...]
    splices: int = Field(default=0, ge=0)
    best: str = COMBINED

    @property
    def systems(self) -> list[str]:
        """The names that ``translate`` accepts. Without features nothing is combined."""
        return [generator.name for generator in self.generators] + [COMBINED] * bool(self.features)

    def save(self, folder: Path) -> None:
        """Write ``system.json`` into ``folder``."""
        write_manifest(folder / MANIFEST, _FORMAT, _VERSION, self.model_dump(mode="json"))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a folder's ``system.json``."""
        description, path = read_description(cls, folder, _FORMAT, _VERSION), folder / MANIFEST
        for spec in description.generators:
            inner = (folder / spec.models[0]).resolve() if isinstance(spec, JoinedSpec) else None
            if inner == folder.resolve():
                cause = f"the generator {spec.name} is this very folder"
                raise InputError(cause, path=path, remedy="Copy the model folder again.")
        return description


def read_description(schema: type[_Schema], folder: Path, kind: str, version: int) -> _Schema:
    """Read the ``system.json`` of a folder, which must have this format."""
    path = folder / MANIFEST
    if not path.is_file():
        check_files(folder)
        raise InputError(
            f"is not a model folder: it has no {MANIFEST}",
            path=folder,
            remedy="Give the folder WORK/model that `nmtsmt run` wrote, or a copy of it.",
        )
    _check_paths(folder)
    content = read_manifest(path, kind, version)
    del content["format"], content["version"]
    try:
        return schema.model_validate(content)
    except ValidationError as failure:
        error = failure.errors()[0]
        raise InputError(
            f"{'.'.join(map(str, error['loc']))}: {error['msg']}",
            path=path,
            remedy="Copy the model folder again.",
        ) from None


def _check_paths(folder: Path) -> None:
    """Stop at a lost or damaged file, and at a link or a moses.ini that leads out of the folder."""
    check_entries(folder)
    check_files(folder)
    if not listing_path(folder, MODEL).exists():
        for vocabulary in folder.glob("nmt/*/vocab.yml"):
            check_codes(Vocabulary.load(vocabulary), vocabulary.with_name("bpe.codes"))
    for ini in folder.rglob("moses.ini"):
        for feature in read_ini(ini).features:
            if feature.path is not None:
                require_inside(folder, feature.path, ini)
