"""The Plural-Forms header of each language, for catalogues that have none yet."""

from nmtsmt.core.languages import base_language, subtags

_ENDS_IN_ONE = "n%10==1 && n%100!=11"
_ENDS_IN_FEW = "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20)"

# Where a language's catalogues commonly have fewer forms than CLDR lists, so has this.
_RULES = {
    (1, "0"): "bm bo dz id ig ja jv km ko lo ms my sg su th to vi wo yo yue zh",
    (2, "(n != 1)"): (
        "af an ast az bg ca ce ckb da de ee el en eo es et eu fi fo fur fy gl ha haw he hu ia io it"
        " ka kk ku ky lb lg ml mn mr nb ne nl nn no ny om or os ps pt rm sc sd sn so sq ss st sv sw"
        " ta te tk tn tr ts ug ur uz ve xh yi"
    ),
    (2, "(n > 1)"): "ak am as bn fa ff fr gu hi hy kab kn ln mg nso oc pa pt_br si ti wa zu",
    (2, "(n%10!=1 || n%100==11)"): "is mk",
    (2, "(n%10==4 || n%10==6 || n%10==9)"): "ceb fil tl",
    (3, f"({_ENDS_IN_ONE} ? 0 : {_ENDS_IN_FEW} ? 1 : 2)"): "be bs hr ru sr uk",
    (3, f"(n==1 ? 0 : {_ENDS_IN_FEW} ? 1 : 2)"): "pl",
    (3, "(n==1 ? 0 : n>=2 && n<=4 ? 1 : 2)"): "cs sk",
    (3, f"({_ENDS_IN_ONE} ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2)"): "lt",
    (3, f"({_ENDS_IN_ONE} ? 0 : n != 0 ? 1 : 2)"): "lv",
    (3, "(n==1 ? 0 : n==0 || (n%100>0 && n%100<20) ? 1 : 2)"): "ro",
    (3, "(n==1 ? 0 : n==2 ? 1 : 2)"): "ga iu se",
    (4, "(n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3)"): "dsb hsb sl",
    (4, "(n==1 || n==11 ? 0 : n==2 || n==12 ? 1 : n>2 && n<20 ? 2 : 3)"): "gd",
    (5, "(n==1 ? 0 : n==2 ? 1 : n==0 || n%100>2 && n%100<11 ? 2 : n%100>10 && n%100<20 ? 3 : 4)"): (
        "mt"
    ),
    (6, "(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n==3 ? 3 : n==6 ? 4 : 5)"): "cy",
    (6, "(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5)"): "ar",
}
PLURAL_FORMS = {
    language: f"nplurals={count}; plural={rule};"
    for (count, rule), languages in _RULES.items()
    for language in languages.split()
}


def plural_forms(language: str) -> str | None:
    """The header's value for a language in any spelling, if it is known."""
    base = base_language(language)
    return PLURAL_FORMS.get("_".join([base, *subtags(language)[1:2]])) or PLURAL_FORMS.get(base)
