"""pyproject.toml declares and bounds what the source uses. tools/test_lowest.sh tries those."""

import ast
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
CORE = SETTINGS["project"]["dependencies"]
EXTRAS = SETTINGS["project"]["optional-dependencies"]
# Modules that are not named as their distributions are.
DISTRIBUTIONS = {
    "faiss": "faiss-cpu",
    "fasttext": "fasttext-community",
    "google": "protobuf",
    "sklearn": "scikit-learn",
    "thot": "sil-thot",
    "yaml": "pyyaml",
}


def requirements(texts):
    """Those of a list, and of the extras that it names."""
    for requirement in map(Requirement, texts):
        if requirement.name == "nmtsmt":
            for extra in requirement.extras:
                yield from requirements(EXTRAS[extra])
        else:
            yield requirement


def declared(*extras):
    texts = CORE + [text for extra in extras for text in EXTRAS[extra]]
    return {canonicalize_name(requirement.name) for requirement in requirements(texts)}


def bounds(requirement):
    return [Version(part.version) for part in requirement.specifier if part.operator == ">="]


def everything():
    for group in (SETTINGS["build-system"]["requires"], CORE, *EXTRAS.values()):
        yield from requirements(group)


def imports(node):
    """The modules that a node imports, each with the extra that it tells the user to install."""
    match node:
        case ast.Import(names=names):
            return [(alias.name, None) for alias in names]
        case ast.ImportFrom(module=module, level=0):
            return [(module, None)]
        case ast.Call(func=ast.Name(id="require" | "require_installed")):
            extra = next((k.value for k in node.keywords if k.arg == "extra"), None)
            extra = extra.value if isinstance(extra, ast.Constant) else None
            return [(name.value, extra) for name in node.args if isinstance(name, ast.Constant)]
    return []


@pytest.fixture(scope="module")
def used():
    """(distribution, extra or None, file) for each use of another's package in the source."""
    found = set()
    for folder, _, names in os.walk(ROOT / "nmtsmt", followlinks=True):
        for path in (Path(folder, name) for name in names if name.endswith(".py")):
            for node in ast.walk(ast.parse(path.read_bytes())):
                for module, extra in imports(node):
                    top = module.partition(".")[0]
                    if top != "nmtsmt" and top not in sys.stdlib_module_names:
                        name = canonicalize_name(DISTRIBUTIONS.get(top, top))
                        found.add((name, extra, str(path.relative_to(ROOT))))
    return found


def test_every_requirement_has_a_lower_bound():
    assert [str(r) for r in everything() if len(bounds(r)) != 1] == []


@pytest.mark.parametrize(
    ("name", "lowest"),
    [
        ("typer", "0.26"),  # Before it, arguments lose their help.
        ("transformers", "5.27"),  # 5.0 silently drops XLM-R's normaliser.
        ("torch", "2.6"),  # Before it, weights_only can run code: CVE-2025-32434.
        ("fasttext-community", "0.11.9"),  # Before it, one thread trains on uninitialised memory.
    ],
)
def test_versions_that_are_known_to_fail_are_ruled_out(name, lowest):
    assert min(b for r in everything() if r.name == name for b in bounds(r)) >= Version(lowest)


def test_whatever_the_source_imports_is_declared(used):
    assert {"torch", "scikit-learn", "dask"} <= {name for name, _, _ in used}
    known = declared(*(EXTRAS.keys() - {"dev"}))
    assert {(name, file) for name, _, file in used if name not in known} == set()


def test_the_extra_that_a_message_advises_installs_the_missing_package(used):
    advised = {(name, extra) for name, extra, _ in used if extra}
    assert ("faiss-cpu", "wmt23") in advised
    assert {(name, extra) for name, extra in advised if name not in declared(extra)} == set()


def test_the_script_leaves_a_folder_that_it_did_not_make(tmp_path):
    (tmp_path / "pyvenv.cfg").write_text("mine\n")
    result = subprocess.run(
        [ROOT / "tools/test_lowest.sh", tmp_path],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHON": "false"},  # Even a broken guard then installs nothing.
    )
    assert result.returncode == 2
    assert "is not an environment that this script made" in result.stderr
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("pyvenv.cfg", "mine\n")]
