"""Which features go together, and which belong to one generator."""

from collections.abc import Collection, Mapping, Sequence
from string import digits

from nmtsmt.core.errors import InputError
from nmtsmt.core.nbest import NBest

_CONSENSUS = "CONSENSUS"


def feature_groups(
    nbest: NBest, given: Mapping[str, Sequence[str]] | None = None
) -> dict[str, list[str]]:
    """Features that differ only in a final number are a group, as are all of CONSENSUS.

    A ``given`` group lists features or such groups, and takes them out of the others.
    """
    found: dict[str, list[str]] = {}
    for name in nbest.features:
        group = _CONSENSUS if name.startswith(f"{_CONSENSUS}_") else name.rstrip(digits) or name
        found.setdefault(group, []).append(name)
    known = found | {name: [name] for name in nbest.features if name not in found}
    chosen = {}
    for group, members in (given or {}).items():
        for member in members:
            if member not in known:
                raise InputError(
                    f"the group {group} names {member!r}, which the lists lack",
                    remedy=f"Choose from: {', '.join(known)}.",
                )
        chosen[group] = [name for member in members for name in known[member]]
    taken = {name for names in chosen.values() for name in names}
    for group, names in found.items():
        if rest := [name for name in names if name not in taken]:
            chosen[f"other {group}" if group in chosen else group] = rest
    return chosen


def owner(feature: str, generators: Collection[str]) -> str | None:
    """The generator without whose list a feature would not exist."""
    owners = [
        name
        for name in generators
        if feature.startswith(f"{name}.") or feature == f"{_CONSENSUS}_{name}"
    ]
    return max(owners, key=len, default=None)


def with_totals(features: Collection[str], generators: Collection[str]) -> set[str]:
    """The features, and the overall scores from which a tuner could work them out again."""
    owners = ((name, owner(name, generators)) for name in features)
    return {*features, *(f"{by}.total" for name, by in owners if name.startswith(f"{by}."))}
