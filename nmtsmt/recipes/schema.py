"""All the keys of a recipe. The defaults are the settings of Marie et al. (2019)."""

import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from nmtsmt.llm.settings import JUDGE
from nmtsmt.recipes.parts import smt
from nmtsmt.recipes.parts.backtranslation import BackTranslation
from nmtsmt.recipes.parts.knn import DATASTORE, Knn
from nmtsmt.recipes.parts.known import FEATURE as MEMORY
from nmtsmt.recipes.parts.llm import Judge, Llm
from nmtsmt.recipes.parts.nmt import Candidates, Nmt
from nmtsmt.recipes.parts.outside import Outside
from nmtsmt.recipes.parts.plugins import Plugin
from nmtsmt.recipes.parts.pretrained import Pretrained
from nmtsmt.recipes.parts.qe import Qe
from nmtsmt.recipes.parts.selection import (
    FEATURES,
    LINEAR,
    OWN_FEATURES,
    SELECTORS,
    TWO_STAGE,
    Rerank,
)
from nmtsmt.recipes.parts.smt_plans import ADDITIONS
from nmtsmt.recipes.parts.usmt.schema import UsmtKeys, UsmtRecipe
from nmtsmt.recipes.settings import Commas, ComponentName, Name
from nmtsmt.selection.drnmt.settings import DrnmtSettings
from nmtsmt.system.description import COMBINED

_RESERVED = re.compile(
    r"smt|nmt|combined|splice|source|reference\d*|(l2r|r2l)\d*|lex|lm|len|consensus(_.*)?", re.I
)
_PIECES = "language_filter language_model language_confidence truecase pieces pieces_of coverage"


def _text_keys(names: str) -> list[str]:
    return [f"text.{name}" for name in names.split()]


class Unused(NamedTuple):
    """Keys that have no effect in a recipe. Whoever sets one of the ``switches`` knows that."""

    keys: list[str]
    remedy: str
    switches: tuple[str, ...] = ()


class Recipe(UsmtRecipe):
    """Everything that decides the result of a run."""

    nmt: Nmt = Nmt()
    candidates: Candidates = Candidates()
    backtranslation: BackTranslation = BackTranslation()
    knn: Knn = Knn()
    pretrained: dict[Name, Pretrained] = Field(
        default={},
        description="[Models that were trained elsewhere](recipes.md#pretrained-models).",
    )
    outside: dict[Name, Outside] = Field(
        default={}, description="[Commands, saved outputs and other runs' models](outside.md)."
    )
    llm: dict[Name, Llm] = Field(default={}, description="[LLMs that translate](outside.md).")
    judge: Judge | None = Field(
        default=None, description="[The LLM of the feature JUDGE](outside.md)."
    )
    generators: Annotated[tuple[ComponentName, ...], Commas] = Field(
        default=(), description="Plug-ins that generate."
    )
    plugins: dict[Name, Plugin] = Field(
        default={}, description="[Your own classes, with their settings and files](api.md)."
    )
    selectors: Annotated[tuple[ComponentName, ...], Commas] | None = Field(
        default=None,
        description=f"Any of {', '.join(SELECTORS)}, and plug-ins. Default: linear, as combined.",
    )
    rerank: Rerank = Rerank()
    drnmt: DrnmtSettings = DrnmtSettings()
    qe: Qe = Qe()

    @property
    def selector_names(self) -> list[str]:
        """By default one linear selector, which is itself the system ``combined``."""
        names = [*(self.selectors or ()), *(["kbmira"] if self.rerank.kbmira else [])]
        return list(dict.fromkeys(names)) or ([COMBINED] if self.selectors is None else [])

    @property
    def feature_names(self) -> list[str]:
        """The features that some selector reads."""
        read = (OWN_FEATURES.get(name, self.rerank.features) for name in self.selector_names)
        return list(dict.fromkeys(feature for features in read for feature in features))

    @property
    def smt_features(self) -> list[str]:
        """Those that read a supervised phrase-based model. USMT alone has its own LM and SMT."""
        offered = ("LEX",) if self.kind == "usmt" and not self.smt.enabled else smt.FEATURES
        return [name for name in self.feature_names if name in offered]

    @property
    def uses_smt(self) -> bool:
        """Whether any supervised phrase-based model is needed."""
        return self.smt.enabled or bool(self.smt_features)

    @property
    def uses_knn(self) -> bool:
        """Whether there is kNN-MT, as a generator or as a feature."""
        return (self.knn.enabled or "KNN" in self.feature_names) and bool(self.nmt.members)

    @property
    def uses_drnmt(self) -> bool:
        """Whether DrNMT is trained."""
        return "DRNMT" in self.feature_names

    @property
    def back_translates(self) -> bool:
        """Whether a supervised model translates the monolingual target text, if there is any."""
        return bool(self.nmt.models and self.backtranslation.lines) and not self.nmt.unsupervised

    @property
    def trains(self) -> bool:
        """Whether anything learns from parallel text."""
        fine_tunes = any(model.fine_tune for model in self.pretrained.values())
        neural = self.uses_knn or (self.nmt.models and not self.nmt.unsupervised)
        return bool(self.uses_smt or neural or self.uses_drnmt or fine_tunes)

    @property
    def reads_train(self) -> bool:
        """Whether there is a use for parallel text."""
        return self.trains or self.remember or (MEMORY in self.feature_names and not self.memory)

    @property
    def reads_mono(self) -> bool:
        """Whether a supervised recipe has a use for monolingual text."""
        for_casing = self.text.subwords == "bpe" or bool(self.text.truecase)
        return self.trains and (for_casing or self.uses_smt or self.back_translates)

    def unused(self) -> Iterator[Unused]:
        """The keys that have no effect here."""
        choosing, names = ("selectors", "rerank.features"), self.selector_names
        if self.kind != "usmt":
            yield Unused([*UsmtKeys.model_fields, "text.focus"], "It is for the kind usmt")
        switches = ("text.subwords", "smt.enabled", "nmt.enabled")
        if self.text.subwords == "bpe":
            yield Unused(_text_keys(_PIECES), "Set text.subwords=pieces", ("text.subwords",))
        if self.text.subwords == "pieces" or not self.nmt.enabled:
            keys = _text_keys("bpe_codes bpe_merges min_subword_count")
            yield Unused(keys, "It is for neural models with text.subwords=bpe", switches)
        if not self.trains:
            keys = _text_keys(f"max_ratio truecase_lines subwords {_PIECES}")
            keys += [] if self.kind == "usmt" else ["text.max_length"]
            yield Unused(keys, "It is for training on parallel text", switches[1:])
        if not self.uses_smt:
            keys = ["smt.model"] if self.kind == "usmt" else ["smt"]
            yield Unused(keys, "Set smt.enabled=true", ("smt.enabled",))
        forward = (self.smt.enabled or "SMT" in self.smt_features) and not self.smt.model
        if not forward:
            keys = [f"smt.{key}" for key in ADDITIONS]
            yield Unused(keys, "It is for the smt that a recipe trains", switches[1:])
        if not forward and not (self.back_translates and self.backtranslation.model == "smt"):
            keys = [] if self.kind == "usmt" else ["smt.training.reordering"]
            keys += ["smt.training.osm_order", "smt.count_scores", "smt.spelling"]
            yield Unused(keys, "It is for a phrase-based system that is trained on parallel text")
        if not self.nmt.enabled:
            keys = ["candidates", "backtranslation", *([] if self.pretrained else ["nmt"])]
            yield Unused(keys, "Set nmt.enabled=true", ("nmt.enabled",))
        if self.nmt.unsupervised:
            keys = ["backtranslation.model", "backtranslation.beam"]
            yield Unused(keys, "Set nmt.train_on=parallel", ("nmt.train_on",))
        if not self.backtranslation.lines:
            switch = "backtranslation.lines"
            yield Unused(["backtranslation"], f"Set {switch}", (switch,))
        if self.nmt.variants:
            yield Unused(["nmt.left_to_right"], "Set nmt.variants=null", ("nmt.variants",))
        if self.candidates.beam:
            yield Unused(["nmt.beams"], "Set candidates.beam=null", ("candidates.beam",))
        if not self.candidates.samples:
            yield Unused(["candidates.top_p"], "Set candidates.samples", ("candidates.samples",))
        if not self.knn.enabled and "KNN" not in self.feature_names:
            yield Unused(["knn"], "Set knn.enabled=true", ("knn.enabled", "rerank.features"))
        elif not self.uses_knn:
            yield Unused(["knn.enabled"], "kNN-MT needs a left-to-right model of the recipe's own")
        if not names:
            yield Unused(["rerank", "data.tuning"], "Name some selectors", ("selectors",))
        if not self.uses_drnmt:
            keys = ["drnmt", "rerank.held_out", "rerank.shards"]
            yield Unused(keys, "List the feature DRNMT, or a selector that reads it", choosing)
        if "MBR" not in self.feature_names and TWO_STAGE not in names:
            yield Unused(["rerank.utility"], "List the feature MBR, or mbr or two-stage", choosing)
        if JUDGE not in self.feature_names:
            yield Unused(["judge"], f"List the feature {JUDGE} in rerank.features")
        if "QE" not in self.feature_names:
            yield Unused(["qe"], "List the feature QE", choosing)
        if "LEX" not in self.feature_names:
            yield Unused(["rerank.lex"], "List the feature LEX", (*choosing, "smt.enabled"))
        if not {"linear", COMBINED} & set(names):
            yield Unused(["rerank.optimizer"], "List the selector linear")
        if not {*LINEAR, COMBINED} & set(names):
            keys = ["rerank.shortlist", "rerank.tolerance"]
            yield Unused(keys, "List a linear selector, such as kbmira", ("selectors",))
        if names and set(names) <= set(OWN_FEATURES):
            yield Unused(["rerank.features"], "List a selector that weighs them", ("selectors",))
        listed = {*self.generators, *self.rerank.features, *names}
        keys = [f"plugins.{name}" for name in self.plugins if name not in listed]
        yield Unused(keys, "List it in generators, rerank.features or selectors")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if other := set(self.text.truecasers) - {self.source, self.target}:
            raise ValueError(f"text.truecasers.{min(other)} is for neither source nor target.")
        if self.nmt.unsupervised and (self.kind != "usmt" or self.text.subwords == "pieces"):
            raise ValueError("nmt.train_on=synthetic needs the kind usmt, and text.subwords=bpe.")
        if self.text.subwords == "pieces" and self.nmt.models:
            self._check_pieces()
        width, subvectors = self.nmt.model.width, self.knn.index.codes
        if self.uses_knn and width % subvectors:
            given = f"{subvectors}" if self.knn.index.bits == 8 else f"{subvectors} with 4 bits"
            raise ValueError(
                f"knn.index.subvectors ({given}) must divide nmt.model.width ({width})."
            )
        if self.uses_knn and DATASTORE in self.scored_sets:
            raise ValueError("data.tests cannot hold datastore, which is the text of kNN-MT.")
        if COMBINED in (self.selectors or ()):
            raise ValueError("selectors cannot hold combined, which is the best of them.")
        if JUDGE in self.feature_names and not self.judge:
            raise ValueError(f"the feature {JUDGE} needs judge.url and judge.model.")
        self._check_names_differ()
        return self

    def _check_pieces(self) -> None:
        if self.nmt.engine not in ("torch", "auto"):
            raise ValueError("models on each language's own pieces need nmt.engine=torch.")
        if self.nmt.model.tying in ("source", "all"):
            raise ValueError("each language has its own pieces, so model.tying is target or none.")
        if self.back_translates and self.backtranslation.model == "smt":
            raise ValueError("SMT does not write pieces. Use backtranslation.model=nmt.")

    def _check_names_differ(self) -> None:
        own = [*self.nmt.models, *self.feature_names, *self.selector_names, *self.generators]
        own += [*(["knn"] if self.uses_knn else []), *(["usmt"] if self.kind == "usmt" else [])]
        taken = {name.lower() for name in own}
        for name in self.plugins:
            if _RESERVED.fullmatch(name) or name in (*FEATURES, *SELECTORS):
                raise ValueError(f"plugins.{name} has the name of a built-in part. Rename it.")
        for group in ("pretrained", "outside", "llm"):
            for name in getattr(self, group):
                if name.lower() in taken or _RESERVED.fullmatch(name):
                    raise ValueError(
                        f"{group}.{name} has the name of another system or feature. Rename it."
                    )
                taken.add(name.lower())
