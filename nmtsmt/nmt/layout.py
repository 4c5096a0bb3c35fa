"""Finding the files of a model in Marian's format: ours, Marian's own, or a release of OPUS-MT."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import check_entries, require_inside
from nmtsmt.core.lines import StrPath
from nmtsmt.core.yaml_text import read_yaml

MODEL_FILE, VOCABULARY_FILE, CODES_FILE = "model.npz", "vocab.yml", "bpe.codes"
SPM = ".spm"
_SIDES = ("source", "target")
_OPUS_OPTIONS, _OPUS_SCRIPT = "decoder.yml", "preprocess.sh"
# What a copy notes among Marian's options.
LANGUAGES_OPTION, _PUNCTUATION = "nmtsmt-languages", "nmtsmt-opus-punctuation"
_WIDEST_BEAM = 100


@dataclass(frozen=True)
class Layout:
    """A model's files. The lists have the source's, then the target's."""

    weights: Path
    vocabularies: list[Path]
    piece_models: list[Path]
    """Empty, unless the model reads raw text through SentencePiece."""
    options: dict[str, Any]
    """Those that Marian writes beside a model; its .npz names no vocabulary or direction."""

    @classmethod
    def find(cls, path: StrPath) -> Self:
        """Look in a model folder, or beside an .npz file."""
        weights = find_weights(path)
        names = (_OPUS_OPTIONS, f"{weights.name}.yml", f"{weights.name}.decoder.yml")
        options = _read_options(*map(weights.with_name, names))
        vocabularies = _vocabularies(weights, options, Path(path).is_dir())
        return cls(weights, vocabularies, _piece_models(weights, vocabularies), options)

    @property
    def codes(self) -> Path:
        """Where the BPE codes are, if the model has any."""
        return self.weights.with_name(CODES_FILE)

    @property
    def right_to_left(self) -> bool:
        return bool(self.options.get("right-left"))

    @property
    def languages(self) -> str | None:
        """``SRC-TGT``, in a copy that was made for one pair."""
        return str(self.options[LANGUAGES_OPTION]) if self.options.get(LANGUAGES_OPTION) else None

    @property
    def opus_punctuation(self) -> bool:
        """Whether sources are normalised as by OPUS-MT's script, which is never read or run."""
        return bool(self.options.get(_PUNCTUATION)) or self.weights.with_name(_OPUS_SCRIPT).exists()

    @property
    def is_release(self) -> bool:
        """Whether this was packed to translate raw text, and so came with all that takes."""
        packed = self.weights.with_name(_OPUS_OPTIONS).exists()
        return packed or self.opus_punctuation or bool(self.languages)

    @property
    def beam(self) -> int | None:
        """The beam size that a SentencePiece model's options ask for."""
        beam = self.options.get("beam-size") if self.piece_models else None
        return min(beam, _WIDEST_BEAM) if type(beam) is int and beam > 0 else None

    def standing_alone(
        self, languages: str | None = None
    ) -> tuple[dict[str, Path], dict[str, Any]]:
        """For a copy: the files by their new names, and the content of its ``model.npz.yml``."""

        def by_side(paths: list[Path]) -> dict[str, Path]:
            return {side + path.suffix: path for side, path in zip(_SIDES, paths, strict=True)}

        vocabularies = by_side(self.vocabularies)
        files = {MODEL_FILE: self.weights, **vocabularies}
        options = {"vocabs": list(vocabularies), "right-left": self.right_to_left}
        if self.piece_models:
            files |= by_side(self.piece_models)
            options |= {LANGUAGES_OPTION: languages, _PUNCTUATION: self.opus_punctuation}
        elif self.codes.exists():
            files[CODES_FILE] = self.codes
        return files, options


def reads_raw_text(path: StrPath) -> bool:
    """Whether there is a model here that has SentencePiece models of its own."""
    return find_weights(path).is_file() and bool(Layout.find(path).piece_models)


def find_weights(path: StrPath) -> Path:
    """The file itself, or a folder's ``model.npz``, that of its options, or its only .npz file."""
    folder = Path(path)
    if not folder.is_dir():
        if folder.suffix == ".zip":
            raise InputError("is an archive", path=path, remedy="Unpack it, and give the folder.")
        return folder
    found = sorted(folder.glob("*.npz"))
    if not found:
        return folder / MODEL_FILE
    if folder / MODEL_FILE not in found or any(folder.glob(f"*{SPM}")):
        check_entries(folder)
    if folder / MODEL_FILE in found:
        return folder / MODEL_FILE
    match _read_options(folder / _OPUS_OPTIONS).get("models"):
        case [str(name)] if folder / Path(name).name in found:
            return folder / Path(name).name
    if len(found) > 1:
        remedy = f"Name the one that you mean, such as {found[0]}."
        raise InputError("it holds several .npz files", path=folder, remedy=remedy)
    return found[0]


def _read_options(*paths: Path) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for path in filter(Path.exists, paths):
        try:
            options |= read_yaml(path)
        except (yaml.YAMLError, TypeError, ValueError):
            raise InputError("is not a YAML map of Marian options", path=path) from None
    return options


def _vocabularies(weights: Path, options: dict[str, Any], in_folder: bool) -> list[Path]:
    """A model folder must hold its own. Marian leaves those of a bare file anywhere."""
    folder = weights.parent
    if (joint := folder / VOCABULARY_FILE).exists():
        return [joint, joint]
    match options.get("vocabs"):
        case [str(source), str(target)]:
            # A folder that was moved has its files beside the model, whatever Marian recorded.
            beside = [folder / Path(name).name for name in (source, target)]
            if all(map(Path.is_file, beside)):
                return beside
            named = [folder / source, folder / target]
            return [require_inside(folder, path, weights) for path in named] if in_folder else named
    for patterns in (["*.vocab.yml"] * 2, ["*.src.vocab", "*.trg.vocab"], [f"vocab*{SPM}"] * 2):
        found = [list(folder.glob(pattern)) for pattern in patterns]
        if all(len(paths) == 1 for paths in found):
            return [paths[0] for paths in found]
    raise InputError(
        "the model has no vocabulary",
        path=weights,
        remedy=f"Put {VOCABULARY_FILE} beside it, or Marian's {weights.name}.decoder.yml.",
    )


def _piece_models(weights: Path, vocabularies: list[Path]) -> list[Path]:
    """A vocabulary may be a SentencePiece model itself. Otherwise those lie beside the weights."""
    if all(path.suffix == SPM for path in vocabularies):
        return vocabularies
    usual = [weights.with_name(side + SPM) for side in _SIDES]
    if any(map(Path.exists, usual)) or any(path.suffix == SPM for path in vocabularies):
        models = [v if v.suffix == SPM else u for v, u in zip(vocabularies, usual, strict=True)]
        for missing in (path for path in models if not path.exists()):
            raise missing_piece_model(missing)
        return models
    if weights.with_name(CODES_FILE).exists():
        return []
    if (older := weights.with_name("source.bpe")).exists() and weights.with_name(
        _OPUS_SCRIPT
    ).exists():
        raise InputError(
            "this release of OPUS-MT needs its own scripts for tokenising and BPE",
            path=older,
            remedy="Take a release of the model that has source.spm and target.spm.",
        )
    others = sorted(weights.parent.glob(f"*{SPM}"))
    if len(others) > 1:
        raise InputError(
            f"nothing says which side {others[0].name} and {others[1].name} are for",
            path=weights,
            remedy="Call the model's own source.spm and target.spm.",
        )
    return others * 2


def missing_piece_model(path: Path) -> InputError:
    """The error for a model that has lost a SentencePiece model."""
    remedy = "Put the model's source.spm and target.spm beside its .npz file."
    return InputError("is missing, and the vocabulary needs it", path=path, remedy=remedy)
