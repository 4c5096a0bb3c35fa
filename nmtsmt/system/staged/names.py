"""What the generators, lists, systems and folders are called."""

from collections.abc import Sequence

FORMAT = "nmtsmt-staged-system"
ENSEMBLE, KNN = "nmt", "knn"
BEAM, TOP_P = "beam", "top-p"
DRNMT, MBR, TWO_STAGE, KBMIRA = "drnmt", "mbr", "two-stage", "kbmira"
MODELS_FOLDER, DATASTORE_FOLDER, DRNMT_FOLDER = "nmt", "datastore", "drnmt"


def model_names(count: int) -> list[str]:
    """``m1``, the default model, and the others."""
    return [f"m{number + 1}" for number in range(count)]


def generator_names(models: Sequence[str], knn: bool) -> list[str]:
    """Each model, their ensemble, and that with kNN-MT. One model is its own ensemble."""
    return [*(models if len(models) > 1 else ()), ENSEMBLE, *[KNN] * knn]


def members(generator: str, models: Sequence[str]) -> list[str]:
    """The models that a generator decodes with."""
    return list(models) if generator in (ENSEMBLE, KNN) else [generator]


def list_name(generator: str, method: str) -> str:
    """The origin of a pool's rows."""
    return f"{generator}.{method}"
