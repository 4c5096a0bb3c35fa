"""Which languages share a script, a word order and many spellings."""

from nmtsmt.core.languages import subtags

_FAMILIES = (
    "es spa pt por gl glg ca cat oc oci an arg ast it ita co cos sc srd scn fr fra fre ro ron rum",
    "da dan sv swe no nor nb nob nn nno",
    "is isl ice fo fao",
    "de deu ger nl nld dut af afr lb ltz fy fry nds gsw",
    "en eng sco",
    "cs ces cze sk slk slo pl pol hsb dsb szl csb",
    "hr hrv bs bos sl slv cnr sr-latn srp-latn",
    "ru rus uk ukr be bel rue",
    "bg bul mk mkd mac sr srp",
    "fi fin et est krl",
    "ga gle gd gla",
    "tr tur az aze gag crh",
    "kk kaz ky kir tt tat ba bak",
    "hi hin mr mar ne nep npi bho mai",
    "bn ben as asm",
    "id ind ms msa may zsm",
    "zu zul xh xho ss ssw",
    "zh zho chi cmn yue",
)
_FAMILY_OF = {code: family for family in _FAMILIES for code in family.split()}
_SCRIPTS = {"latn": "latn", "latin": "latn", "cyrl": "cyrl", "arab": "arab"}


def are_close(first: str, second: str) -> bool:
    """Whether two codes name close relatives, or varieties of one language, in one script."""
    (family, script), (other_family, other_script) = map(_describe, (first, second))
    return family == other_family and not (script and other_script and script != other_script)


def _describe(code: str) -> tuple[str, str | None]:
    """The family, which for an unlisted language is itself, and the script if the code has one."""
    language, *others = subtags(code)
    script = next((_SCRIPTS[tag] for tag in others if tag in _SCRIPTS), None)
    return _FAMILY_OF.get(f"{language}-{script}", _FAMILY_OF.get(language, language)), script
