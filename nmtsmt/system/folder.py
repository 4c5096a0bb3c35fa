"""Opening a model folder, which may be damaged, of an older format, or a stranger's."""

from pathlib import Path

from pydantic import ValidationError

from nmtsmt.core.errors import InputError
from nmtsmt.core.folders import check_entries, require_inside
from nmtsmt.core.listing import check_files
from nmtsmt.smt.ini import read_ini
from nmtsmt.system.description import MANIFEST, Description
from nmtsmt.system.migrate import read_current

_REMEDY = "Copy the model folder again."


def read_description(folder: Path) -> Description:
    """The folder's description, once all that can be checked without loading it has been."""
    path = folder / MANIFEST
    check_files(folder)
    if not path.is_file():
        raise InputError(
            f"is not a model folder: it has no {MANIFEST}",
            path=folder,
            remedy="Give the folder WORK/model that `nmtsmt run` wrote, or a copy of it.",
        )
    check_paths(folder)
    description = parse_description(folder)
    for spec in (*description.generators, *description.features, *description.selectors):
        for file in (folder / place for place in spec.places):
            if file.resolve() == folder.resolve():
                raise InputError(f"{spec.name} is this very folder", path=path, remedy=_REMEDY)
            if not file.exists():
                raise InputError("is missing", path=file, remedy=_REMEDY)
            check_not_bare_model(file)
    return description


def check_not_bare_model(path: Path) -> None:
    """Stop at a file with Marian's options beside it, as those may name any vocabulary."""
    if path.is_file() and any(Path(f"{path}{end}").exists() for end in (".yml", ".decoder.yml")):
        raise InputError("is not a model's folder", path=path, remedy=_REMEDY)


def check_paths(folder: Path) -> None:
    """Stop at a link, or a path in a moses.ini, that leads out of the folder."""
    check_entries(folder)
    for ini in folder.rglob("moses.ini"):
        for feature in read_ini(ini).features:
            if feature.path is not None:
                require_inside(folder, feature.path, ini)


def parse_description(folder: Path) -> Description:
    """The content of ``system.json``, whatever the state of the other files."""
    try:
        return Description.model_validate(read_current(folder))
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda error: error["type"] != "value_error")
        cause = f"{'.'.join(map(str, error['loc']))}: {error['msg']}".removeprefix(": ")
        raise InputError(cause, path=folder / MANIFEST, remedy=_REMEDY) from None
