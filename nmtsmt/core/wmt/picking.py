"""Which of a test set's texts ``FILE#NAME,...`` means."""

from nmtsmt.core.errors import InputError
from nmtsmt.core.wmt.model import Dataset, Pick, Role, Text


def pick_texts(dataset: Dataset, names: str, role: Role) -> list[Pick]:
    """The named texts in any role, or else all in this role. A name may also be a collection's."""
    collections = {document.collection for document in dataset.documents.values()}
    # The texts in this role come last, so that they win a name.
    ordered = sorted(dataset.texts.values(), key=lambda text: text.role == role)
    by_name = {name: text for text in ordered for name in (usable(text.name), text.name)}
    texts: list[Text] = []
    within = set()
    for name in [names] if names in by_name else filter(None, names.split(",")):
        if name in by_name:
            texts.append(by_name[name])
        elif name in collections:
            within.add(name)
        else:
            cause = f"it has no translator, system or collection called {name!r}"
            raise InputError(cause, path=dataset.path, remedy=f"It has {_contents(dataset)}.")
    if not (texts := list(dict.fromkeys(texts)) or dataset.having(role)):
        advice = how_to_pick(dataset, f"To use one as the {role}, write FILE#NAME.")
        remedy = f"It has {_contents(dataset)}. {advice}"
        raise InputError(f"it holds no {role}", path=dataset.path, remedy=remedy)
    return [Pick(dataset, text, frozenset(within)) for text in texts]


def how_to_pick(dataset: Dataset, advice: str) -> str:
    """``advice`` about ``FILE#NAME``, unless the test set has no file name to put it after."""
    if str(dataset.path) != "-":
        return advice
    return "Standard input cannot pick one, so give a plain file, as from `nmtsmt corpus import`."


def usable(name: str) -> str:
    """A system's name as lists and weights can hold it."""
    return "_".join(name.replace("=", " ").replace("|", " ").split()) or "hyp"


def _contents(dataset: Dataset) -> str:
    groups: dict[str, dict[str, None]] = {}
    for text in dataset.texts.values():
        groups.setdefault(text.role, {})[text.name] = None
    for document in dataset.documents.values():
        if document.collection:
            groups.setdefault("collection", {})[document.collection] = None
    return "; ".join(
        f"the {kind}{'s' if len(names) > 1 else ''} {', '.join(names)}"
        for kind, names in groups.items()
    )
